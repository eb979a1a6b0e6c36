package judge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers/tool"
)

const (
	// limitSteps is the most calls of one reply that the rules over history follow.
	limitSteps = 128
	// pastSteps is how far back a digest keeps the steps of its turn, unless the storm window is longer.
	pastSteps = 8
)

// A step is one use of a tool. A hash is 0 where its content is unknown.
type step struct {
	tool *name
	// action is a hash of the arguments as a JSON value, and observation one of the result.
	action, observation uint64
	id                  uint32
	stage               stage
	failed              bool
	// inherited marks a step from before a gap.
	inherited bool
}

// A stage says how a step is known.
type stage uint8

const (
	// earlier: from the history, before its latest reply.
	earlier stage = iota
	// answered: from the history's latest reply and the results that follow it.
	answered
	// asked: from the call's own reply, so it has no result yet.
	asked
	// ran: from a tool run's span.
	ran
)

func (s *step) attempt() tool.Attempt {
	return tool.Attempt{Name: s.tool.text, Arguments: s.action, Result: s.observation}
}

// stepsAt returns the digest's steps from one stage to another.
func (d *Digest) stepsAt(from, to stage) []step {
	steps := d.steps
	for len(steps) > 0 && steps[0].stage < from {
		steps = steps[1:]
	}
	for len(steps) > 0 && steps[len(steps)-1].stage > to {
		steps = steps[:len(steps)-1]
	}
	return steps
}

// resultHash tells an empty result from an unknown one.
func resultHash(text string) uint64 { return mix(1, hashOf(text)) }

func (r *reading) readRun() {
	run := &r.record.Run
	s := step{tool: r.shared.tool(run.Name), id: shortHash(run.CallID), stage: ran, failed: r.record.Failed}
	if run.ArgumentsLoss == "" && len(run.Arguments) <= limitPayload {
		s.action = r.shared.fingerprint(run.Arguments)
	}
	switch {
	case run.ResultLoss == "" && (run.Result != "" || !s.failed):
		s.observation = resultHash(run.Result)
	case s.failed && r.record.ErrorText != "":
		s.observation = resultHash(r.record.ErrorText)
	}
	r.digest.steps, r.digest.content = []step{s}, mix(s.action, s.observation)
}

// ask records the calls that the reply asks for.
func (r *reading) ask(calls []tool.RawCall) {
	r.calls, r.digest.Call.ToolCalls = calls, int32(len(calls))
	ids := make([]uint32, 0, 8)
	for i := range r.record.Reply.Parts {
		if part := &r.record.Reply.Parts[i]; part.Type == genai.PartToolCall {
			ids = append(ids, shortHash(part.ID))
		}
	}
	for i, call := range calls[:min(len(calls), limitSteps)] {
		s := step{tool: r.shared.tool(call.Name), action: r.shared.fingerprint(call.Arguments), stage: asked}
		if i < len(ids) {
			s.id = ids[i]
		}
		r.digest.steps = append(r.digest.steps, s)
	}
}

// appendPast appends, oldest first, the steps of the history's latest reply and those just before it in the same turn.
func (r *reading) appendPast(steps []step) []step {
	messages := r.history()
	want := max(pastSteps, r.judge.config.Tool.Settings.Storm.Lookback())
	end := len(messages)
	for at := answered; end > 0 && len(steps) < want && (at == answered || end > r.human+1); at = earlier {
		start := end
		for start > 0 && messages[start-1].Role != genai.RoleAssistant {
			start--
		}
		for start > 0 && messages[start-1].Role == genai.RoleAssistant {
			start--
		}
		if at == earlier && start <= r.human {
			end = 0
			break
		}
		from := len(steps)
		steps = r.appendExchange(steps, messages[start:end], at)
		slices.Reverse(steps[from:])
		end = start
	}
	slices.Reverse(steps)
	r.digest.Call.place.set(wholeTurn, end <= r.human+1)
	return steps
}

// appendExchange appends the calls of one reply, each with its result. A result
// whose call the history does not show becomes a step with no action.
func (r *reading) appendExchange(steps []step, messages []*genai.Message, at stage) []step {
	from := len(steps)
	for _, message := range messages {
		for i := range message.Parts {
			part := &message.Parts[i]
			if part.Type != genai.PartToolCall && part.Type != genai.PartToolResult {
				continue
			}
			s := step{tool: r.shared.tool(part.Name), id: shortHash(part.ID), stage: at}
			if part.Type == genai.PartToolResult {
				s.observation, s.failed = resultHash(part.Text), part.Failed || readsAsError(part.Text)
				if call := slices.IndexFunc(steps[from:], func(c step) bool { return c.observation == 0 && c.fits(&s) }); call >= 0 {
					steps[from+call].observation, steps[from+call].failed = s.observation, s.failed
					continue
				}
			} else if len(part.Text) <= limitPayload {
				s.action = r.shared.fingerprint(part.Text)
			}
			if len(steps)-from == limitSteps {
				return steps
			}
			steps = append(steps, s)
		}
	}
	return steps
}

// fits reports whether nothing says that two records are of different steps.
func (s *step) fits(other *step) bool {
	return !differ(s.id, other.id) && !differ(s.tool.text, other.tool.text)
}

var errorOpening = regexp.MustCompile(`^\s*(?:(?:Error|ERROR|error)(?::| executing | calling )|\{\s*"error"\s*:\s*(?:"[^"]|\{\s*"|true))`)

// readsAsError reports whether a result says of itself that it is an error, since most histories have no flag for it.
func readsAsError(result string) bool {
	opening := result[:min(len(result), 32)]
	return (strings.Contains(opening, "rror") || strings.Contains(opening, "ERROR")) && errorOpening.MatchString(opening)
}
