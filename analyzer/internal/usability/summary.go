package usability

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// A Summary is the usability of some conversations.
type Summary struct {
	// Layers has every layer, also those that nothing exercised.
	Layers  map[judge.Layer]*Layer `json:"layers"`
	Ledgers Ledgers                `json:"ledgers"`
	// Coverage lists what could not be judged, the most frequent first.
	Coverage []BlindSpot `json:"coverage"`
	// ReasoningByStep is empty unless some call reasoned.
	ReasoningByStep []Step `json:"reasoning_by_step"`
}

// A Layer is one layer's verdicts with their causes, the most frequent first.
type Layer struct {
	Tally              Tally
	Operators, Reasons []Cause
}

// MarshalJSON writes the tally's figures and the causes as one object.
func (l Layer) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		figures
		Operators []Cause `json:"operators"`
		Reasons   []Cause `json:"reasons"`
	}{l.Tally.figures(), l.Operators, l.Reasons})
}

// A Cause is an operator or a reason, with the first span on which it was seen.
type Cause struct {
	Name      string         `json:"name"`
	Verdict   layers.Verdict `json:"verdict"`
	Count     int64          `json:"count"`
	FirstSeen time.Time      `json:"first_seen"`
	Trace     span.TraceID   `json:"trace_id"`
	Span      span.ID        `json:"span_id"`
}

type causeKey struct {
	layer    judge.Layer
	verdict  layers.Verdict
	name     string
	operator bool
}

// A Summarizer builds a Summary one conversation at a time.
type Summarizer struct {
	tallies map[judge.Layer]*Tally
	causes  map[causeKey]*Cause
	ledgers Ledgers
	// blindSpots has the counts, which its keys leave at 0.
	blindSpots map[BlindSpot]int64
	steps      [lastStep]Step
}

// NewSummarizer returns a Summarizer that has seen nothing.
func NewSummarizer() *Summarizer {
	s := &Summarizer{tallies: map[judge.Layer]*Tally{}, causes: map[causeKey]*Cause{}, blindSpots: map[BlindSpot]int64{}}
	for _, layer := range judge.Layers {
		s.tallies[layer] = &Tally{}
	}
	return s
}

// Summarize returns the Summary of all conversations.
func Summarize(conversations iter.Seq[*tables.Conversation]) Summary {
	s := NewSummarizer()
	for c := range conversations {
		s.Add(c)
	}
	return s.Summary()
}

// Add counts a conversation.
func (s *Summarizer) Add(c *tables.Conversation) {
	for i := range c.Calls {
		s.ledgers.Add(&c.Calls[i])
	}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		if s.tallies[v.Layer] == nil {
			s.tallies[v.Layer] = &Tally{}
		}
		s.tallies[v.Layer].Add(&v.Result)
		for _, operator := range v.Operators {
			s.addCause(causeKey{v.Layer, v.Verdict, operator, true}, v)
		}
		if v.Reason != "" {
			s.addCause(causeKey{v.Layer, v.Verdict, v.Reason, false}, v)
		}
	}
	s.addBlindSpots(c)
	s.addSteps(c)
}

func (s *Summarizer) addCause(key causeKey, v *tables.Verdict) {
	cause := s.causes[key]
	if cause == nil {
		cause = &Cause{Name: key.name, Verdict: key.verdict}
		s.causes[key] = cause
	}
	if cause.Count++; cause.Count == 1 || v.Start.Before(cause.FirstSeen) {
		cause.FirstSeen, cause.Trace, cause.Span = v.Start, v.Trace, v.Span
	}
}

// Summary returns the Summary so far.
func (s *Summarizer) Summary() Summary {
	summary := Summary{Layers: map[judge.Layer]*Layer{}, Ledgers: s.ledgers, Coverage: s.coverage(), ReasoningByStep: s.reasoningByStep()}
	for name, tally := range s.tallies {
		summary.Layers[name] = &Layer{Tally: *tally, Operators: []Cause{}, Reasons: []Cause{}}
	}
	keys := slices.SortedFunc(maps.Keys(s.causes), func(a, b causeKey) int {
		return cmp.Or(cmp.Compare(s.causes[b].Count, s.causes[a].Count), cmp.Compare(a.name, b.name), cmp.Compare(a.verdict, b.verdict))
	})
	for _, key := range keys {
		if layer := summary.Layers[key.layer]; key.operator {
			layer.Operators = append(layer.Operators, *s.causes[key])
		} else {
			layer.Reasons = append(layer.Reasons, *s.causes[key])
		}
	}
	return summary
}

// Tallies returns each layer's tally.
func (s Summary) Tallies() map[judge.Layer]Tally {
	tallies := map[judge.Layer]Tally{}
	for name, layer := range s.Layers {
		tallies[name] = layer.Tally
	}
	return tallies
}
