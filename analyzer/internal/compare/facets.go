package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// A facetKind is a property in which releases can differ, such as the model.
type facetKind struct {
	name, title string
	// values returns those of one conversation. Empty ones and repeats are allowed.
	values func(*tables.Conversation) []string
}

var facetKinds = []facetKind{
	{"version", "version", func(c *tables.Conversation) []string { return c.Versions }},
	{"model", "model", ofCalls(func(c *tables.Call) string { return c.Model })},
	{"provider", "provider", ofCalls(func(c *tables.Call) string { return c.Provider })},
	{"system_prompt", "system prompt", ofCalls(func(c *tables.Call) string { return hashText(c.SystemHash) })},
	{"tools", "tool list", ofCalls(func(c *tables.Call) string { return hashText(c.ToolsHash) })},
}

func ofCalls(value func(*tables.Call) string) func(*tables.Conversation) []string {
	return func(c *tables.Conversation) []string {
		values := make([]string, len(c.Calls))
		for i := range c.Calls {
			values[i] = value(&c.Calls[i])
		}
		return values
	}
}

func hashText(hash uint64) string {
	if hash == 0 {
		return ""
	}
	return fmt.Sprintf("%016x", hash)
}

// A valueCounts counts the conversations that have each value.
type valueCounts struct {
	counts map[string]int
	// conversations counts those that have any.
	conversations int
}

func (s *valueCounts) add(values []string) {
	values = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(values))), func(value string) bool { return value == "" })
	if len(values) == 0 {
		return
	}
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	s.conversations++
	for _, value := range values {
		s.counts[value]++
	}
}

// shownValues is how many values of a facet are kept.
const shownValues = 20

func (s *valueCounts) values() Values {
	values := Values{Distinct: len(s.counts), Top: []Value{}}
	for value, n := range s.counts {
		values.Top = append(values.Top, Value{value, n})
	}
	slices.SortFunc(values.Top, func(a, b Value) int {
		return cmp.Or(b.Conversations-a.Conversations, cmp.Compare(a.Value, b.Value))
	})
	values.Top = values.Top[:min(len(values.Top), shownValues)]
	// An agent may use several models or prompts by design. The arm is mixed only if no value is common to all its conversations.
	values.Mixed = len(values.Top) > 0 && values.Top[0].Conversations < s.conversations
	return values
}

// recurring returns the values that several conversations share, sorted. It also
// reports whether many values belong to one conversation each, as with a prompt that has a date in it.
func (s *valueCounts) recurring() (values []string, varies bool) {
	for value, n := range s.counts {
		if n > 1 {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	own := len(s.counts) - len(values)
	return values, s.conversations > 2 && 2*own > s.conversations
}

// A Standing says whether a facet is the same in both arms.
type Standing string

// The standings.
const (
	Same    Standing = "same"
	Differs Standing = "differs"
	// Varies means that the arms differ only in values that single conversations have.
	Varies Standing = "varies"
	// NotRecorded means that at least one arm has no value.
	NotRecorded Standing = "not_recorded"
)

// A Facet compares the arms' versions, models, providers, system prompts or tool lists.
type Facet struct {
	Name      string   `json:"name"`
	Standing  Standing `json:"standing"`
	Baseline  Values   `json:"baseline"`
	Candidate Values   `json:"candidate"`

	title string
}

func (f Facet) sides() [2]Values { return [2]Values{f.Baseline, f.Candidate} }

// Values are those of one facet in one arm.
type Values struct {
	Distinct int  `json:"distinct"`
	Mixed    bool `json:"mixed"`
	// Top has the most frequent.
	Top []Value `json:"values"`
}

// A Value is a name or a hash, with the number of conversations that have it.
type Value struct {
	Value         string `json:"value"`
	Conversations int    `json:"conversations"`
}

func describeFacets(arms [2]*Arm) []Facet {
	var facets []Facet
	for i, kind := range facetKinds {
		before, after := &arms[baseline].facets[i], &arms[candidate].facets[i]
		facet := Facet{Name: kind.name, title: kind.title, Standing: Differs, Baseline: before.values(), Candidate: after.values()}
		sharedBefore, variesBefore := before.recurring()
		sharedAfter, variesAfter := after.recurring()
		switch {
		case before.conversations == 0 || after.conversations == 0:
			facet.Standing = NotRecorded
		case maps.EqualFunc(before.counts, after.counts, func(int, int) bool { return true }):
			facet.Standing = Same
		case variesBefore && variesAfter && slices.Equal(sharedBefore, sharedAfter):
			facet.Standing = Varies
		}
		facets = append(facets, facet)
	}
	return facets
}

// facetTitles returns the titles of the facets of that standing.
func (r *Result) facetTitles(standing Standing) (titles []string) {
	for _, facet := range r.Facets {
		if facet.Standing == standing {
			titles = append(titles, facet.title)
		}
	}
	return titles
}
