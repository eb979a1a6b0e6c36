// Package rowtest builds conversations' rows for the tests of the packages that compute from them.
package rowtest

import (
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

// Epoch is when every script starts.
var Epoch = time.Date(2026, 11, 3, 12, 0, 0, 0, time.UTC)

// A Script adds rows to a conversation, ten seconds apart and two seconds long.
type Script struct {
	*tables.Conversation
	now    time.Time
	turn   int
	spans  uint64
	latest tables.Place
	// previous is the latest call that was answered.
	previous count.Count
}

// New starts a conversation of one trace.
func New(id string) *Script {
	c := &tables.Conversation{ID: id, Service: "shop", Start: Epoch}
	c.Traces = append(c.Traces, [16]byte{})
	binary.BigEndian.PutUint64(c.Traces[0][8:], xxhash.Sum64String(id))
	return &Script{Conversation: c, now: Epoch, turn: 1}
}

// Turn starts the next turn.
func (s *Script) Turn() *Script {
	s.turn++
	return s
}

// Wait delays the next row.
func (s *Script) Wait(d time.Duration) *Script {
	s.now = s.now.Add(d)
	return s
}

func (s *Script) place() tables.Place {
	s.spans++
	s.latest = tables.Place{Trace: s.Traces[0], Start: s.now, End: s.now.Add(2 * time.Second), Turn: s.turn}
	binary.BigEndian.PutUint64(s.latest.Span[:], s.spans)
	s.now = s.now.Add(10 * time.Second)
	return s.latest
}

// Call adds a usable call with 100 tokens of output that extends the one before, then applies the edits. A negative count is unknown.
func (s *Script) Call(input, read, write int64, edits ...func(*tables.Call)) *Script {
	call := tables.Call{
		Place: s.place(), Provider: "anthropic", Model: "claude-sonnet-4-5", RequestModel: "claude-sonnet-4-5", Outcome: tables.Usable,
		Usage:  genai.Usage{Input: count.Of(input), CacheRead: count.Of(read), CacheWrite: count.Of(write), Output: count.Of(100)},
		Prefix: tables.Prefix{Thread: 1, Previous: s.previous, Messages: count.Of(int64(2*len(s.Calls) + 1))}, ToolsHash: 1,
	}
	call.RequestHash = xxhash.Sum64String(s.ID) + s.spans
	if s.previous.Known() {
		call.Prefix.Change, call.Prefix.SharedBytes, call.Flags = tables.Extends, count.Of(40790), digest.CarriesHistory
	}
	for _, edit := range edits {
		edit(&call)
	}
	if call.Outcome != tables.Errored && !call.Aggregate {
		s.previous = count.Of(int64(len(s.Calls)))
	}
	s.Calls = append(s.Calls, call)
	return s
}

// Run adds a tool run.
func (s *Script) Run(tool string, failed bool) *Script {
	s.ToolRuns = append(s.ToolRuns, tables.ToolRun{Place: s.place(), Tool: tool, Failed: failed})
	return s
}

// Judge gives the latest row a verdict. A fault in a reply makes its call unusable.
func (s *Script) Judge(layer digest.Layer, tool string, result layers.Result) *Script {
	s.Verdicts = append(s.Verdicts, tables.Verdict{Place: s.latest, Layer: layer, Tool: tool, Model: "claude-sonnet-4-5", Result: result})
	if call := &s.Calls[len(s.Calls)-1]; call.Span == s.latest.Span && result.Verdict.Faulty() && passes.JudgesReply(layer) {
		call.Outcome, call.Repairable = tables.Unusable, result.Verdict == layers.Repaired
	}
	return s
}

// Rejected returns a rejection.
func Rejected(reason string) layers.Result {
	return layers.Result{Verdict: layers.Rejected, Reason: reason}
}

// Repaired returns an exact repair.
func Repaired(operator string) layers.Result {
	return layers.Result{Verdict: layers.Repaired, Kind: layers.Exact, Operators: []string{operator}}
}

// Request is an edit that names the request.
func Request(hash uint64) func(*tables.Call) {
	return func(c *tables.Call) { c.RequestHash = hash }
}

// Refused is an edit that makes the call fail with no usage.
func Refused(failure uint64) func(*tables.Call) {
	return func(c *tables.Call) { c.Outcome, c.Failure, c.Usage = tables.Errored, failure, genai.Usage{} }
}

// Changed is an edit that says where the prompt differs from the previous one.
func Changed(change tables.Change) func(*tables.Call) {
	return func(c *tables.Call) { c.Prefix.Change = change }
}

// Model is an edit that names the route.
func Model(provider, model string) func(*tables.Call) {
	return func(c *tables.Call) { c.Provider, c.Model, c.RequestModel = provider, model, model }
}

// SetOf returns the tables of some conversations, with no call priced.
func SetOf(conversations ...*tables.Conversation) *tables.Set {
	builder := tables.NewBuilder()
	for _, c := range conversations {
		builder.Add(c)
	}
	return tables.Join(tables.Input{}, builder.Cut())
}

// Set returns the scripts' tables at the embedded prices. For a million tokens, a script's model
// costs $3 as input, $0.30 read, $3.75 written ($6 for an hour) and $15 as output.
func Set(scripts ...*Script) *tables.Set {
	var conversations []*tables.Conversation
	for _, s := range scripts {
		conversations = append(conversations, s.Conversation)
	}
	prices, _ := price.New(price.Config{}) // The zero Config is valid.
	return prices.Price(SetOf(conversations...))
}

// Priced returns a script's rows, priced as by Set.
func Priced(s *Script) *tables.Conversation { return Set(s).Lookup()(0) }
