// Package tool judges the tool calls in a model's reply.
//
// Make a Set of the tools on offer once, and give each reply to Check. It recovers calls that were left in the
// text, and for each call (call.go) matches its name to a tool (set.go), reads its arguments leniently
// (arguments.go), and checks and repairs them against the tool's schema. The reply takes its worst call's verdict.
//
// Storm (storm.go) is a separate check for a model that keeps repeating one call: it judges a call against the
// earlier calls of its turn, by the Fingerprint of their arguments. All are safe for concurrent use.
package tool

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/internal/leak"
	"github.com/spanmend/spanmend/layers/internal/lenient"
)

const (
	// OperatorScavenge names the repair of a call that was left in the text or the reasoning.
	OperatorScavenge       = "scavenge"
	operatorMatchName      = "match_name"
	operatorEmptyArguments = "empty_arguments"

	// ReasonMalformed is the reason of a Reply that is Malformed.
	ReasonMalformed = "malformed-call"
	// ReasonUnknownFormat is the reason of a call in the text that is in no known format.
	ReasonUnknownFormat = "unknown-format"
	// ReasonSwallowed is the reason of a call with a string argument that ends in the markup of the next one.
	ReasonSwallowed   = "swallowed-parameter"
	reasonUnknownTool = "unknown-tool"

	factCalls       = "calls"
	factFaultyCalls = "faulty_calls"
	factFaulty      = "faulty"
	factFormat      = "format"
	factFoundIn     = "found_in"
)

// A Reply is what a model answered.
type Reply struct {
	// Calls are the calls that the provider parsed.
	Calls           []RawCall
	Text, Reasoning string
	// Cut is true if the reply ended at the token limit.
	Cut bool
	// Malformed is true if the provider reports that the model attempted an invalid call, as with Gemini's
	// MALFORMED_FUNCTION_CALL. Such a reply is rejected whatever it holds, since that call is withheld or in doubt.
	Malformed bool
}

// A RawCall is a call with its arguments as the model wrote them.
type RawCall struct{ Name, Arguments string }

// A Call is a call that can be run. Its Arguments are an object or, for a tool that takes free text, a string.
type Call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// A Result is the worst verdict among a reply's calls. Its Verdict is zero if
// the reply has no call. It shares no memory with the reply.
type Result struct {
	layers.Result
	// Calls holds every call as it should be run: the reply's Calls in order,
	// then those recovered from its text. It is nil unless the verdict is OK or Repaired.
	Calls []Call
	// Asked is the number of calls that the reply asks for, rejected and recovered ones included.
	Asked int
	// Tool names the tool that the verdict is about. It is "" if the name is not
	// in the Set or, without a Set, does not look like a name.
	Tool string
	// Violations says how that call failed its schema.
	Violations []layers.Violation
}

// Check judges the calls in reply against the tools on offer.
func Check(reply Reply, tools *Set, config Config) Result {
	if reply.Malformed {
		return Result{Result: layers.Result{Verdict: layers.Rejected, Reason: ReasonMalformed}, Asked: len(reply.Calls)}
	}
	var all summary
	if len(reply.Calls) > leak.LimitCalls {
		all.add(refused(lenient.TooLarge))
		all.Asked = len(reply.Calls)
		return all.result()
	}
	for i, call := range reply.Calls {
		j := judgeParsed(call, reply.Cut && i == len(reply.Calls)-1, tools, config)
		if len(reply.Calls) > 1 && j.Verdict.Faulty() {
			all.list(i+1, &j)
		}
		all.add(j)
	}
	parsedCalls := len(all.Calls)
	for _, call := range scavenge(reply, tools) {
		// Where the provider parsed calls, one in the reasoning or without call tokens only describes those.
		if len(reply.Calls) > 0 && (call.InReasoning || !call.Marked) {
			continue
		}
		if j := judgeLeaked(&call, tools, config); !j.Usable() || !slices.ContainsFunc(all.Calls[:parsedCalls], j.call.same) {
			all.add(j)
		}
	}
	return all.result()
}

func scavenge(reply Reply, tools *Set) []leak.Call {
	if len(reply.Calls) > 0 {
		reply.Reasoning = ""
	}
	if tools == nil {
		return leak.Find(reply.Text, reply.Reasoning, nil)
	}
	return leak.Find(reply.Text, reply.Reasoning, onOffer{tools})
}

func (c Call) same(other Call) bool {
	return c.Name == other.Name && Fingerprint(string(c.Arguments)) == Fingerprint(string(other.Arguments))
}

// A summary gathers the judgements of a reply's calls.
type summary struct {
	Result
	worst  judgement
	faulty int
	// listed has the first faulty calls that the provider parsed, each as its number and, if it has one, its repair.
	listed []string
}

// outranks orders the judgements of one reply. A call that could not be checked
// outranks the usable ones, since they alone do not make the reply usable.
func (j *judgement) outranks(other *judgement) bool {
	if j.Verdict == other.Verdict {
		return j.Kind == layers.Lossy && other.Kind != layers.Lossy
	}
	order := []layers.Verdict{layers.OK, layers.Repaired, layers.Unchecked, layers.Rejected}
	return slices.Index(order, j.Verdict) > slices.Index(order, other.Verdict)
}

// Evidence lists so many faulty calls of one reply, with repairs of up to so many bytes.
const (
	limitListed      = 16
	limitListedBytes = 32 << 10
)

// list notes a faulty call before it is added, the worst first.
func (s *summary) list(number int, j *judgement) {
	item, at := strconv.Itoa(number), len(s.listed)
	if j.Usable() && len(j.call.Arguments) <= limitListedBytes {
		item += " " + j.call.Name + " " + string(j.call.Arguments)
	}
	if j.outranks(&s.worst) {
		at = 0
	}
	s.listed = slices.Insert(s.listed, at, item)
	s.listed = s.listed[:min(len(s.listed), limitListed)]
}

func (s *summary) add(j judgement) {
	s.Asked++
	if j.Usable() {
		s.Calls = append(s.Calls, j.call)
	}
	if j.Verdict.Faulty() {
		s.faulty++
	}
	s.Operators = appendMissing(s.Operators, j.Operators)
	s.Skipped = appendMissing(s.Skipped, j.Skipped)
	if j.outranks(&s.worst) {
		s.worst = j
	}
}

func appendMissing(list, more []string) []string {
	for _, name := range more {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

func (s *summary) result() Result {
	worst := &s.worst
	if !worst.Usable() {
		s.Calls = nil
	}
	if worst.Verdict.Faulty() {
		worst.AddCount(factCalls, s.Asked)
		worst.AddCount(factFaultyCalls, s.faulty)
		worst.AddRawAndRepaired(worst.raw, worst.call.Arguments)
		if _, leaked := worst.Fact(factFoundIn); s.listed != nil && !leaked {
			worst.Evidence = append(worst.Evidence, layers.Fact{Name: factFaulty, List: s.listed, Content: true})
		}
	}
	s.Verdict, s.Kind, s.Reason, s.Evidence = worst.Verdict, worst.Kind, worst.Reason, worst.Evidence
	s.Tool, s.Violations = worst.tool, worst.Violations
	return s.Result
}
