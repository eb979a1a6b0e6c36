package compare

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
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

// distinct returns a conversation's values sorted, without empty ones and repeats.
func distinct(values []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(values))), func(value string) bool { return value == "" })
}

// A facetValue is one conversation's value of one facet, which is an index into facetKinds.
type facetValue struct {
	facet        int
	value        string
	conversation int
}

// A facetMeter counts the values of an arm's facets by sorting them, since a prompt that has a clock in it gives one for each call.
type facetMeter struct {
	addValue      func(facetValue)
	sorted        iter.Seq[facetValue]
	conversations int
	counts        []facetCounts
}

func newFacetMeter(store *overflow.Store) *facetMeter {
	m := &facetMeter{counts: make([]facetCounts, len(facetKinds))}
	m.addValue, m.sorted = overflow.Sort(store, func(v facetValue) uint64 { return uint64(v.facet) }, func(a, b facetValue) int {
		return cmp.Or(cmp.Compare(a.value, b.value), a.conversation-b.conversation)
	})
	return m
}

func (m *facetMeter) add(c *tables.Conversation) {
	for i, kind := range facetKinds {
		values := distinct(kind.values(c))
		m.counts[i].conversations += min(len(values), 1)
		for _, value := range values {
			m.addValue(facetValue{i, value, m.conversations})
		}
	}
	m.conversations++
}

// finish returns the counts in the order of facetKinds.
func (m *facetMeter) finish() []facetCounts {
	var last facetValue
	conversations := 0
	for v := range m.sorted {
		if conversations > 0 && (v.facet != last.facet || v.value != last.value) {
			m.counts[last.facet].add(Value{last.value, conversations})
			conversations = 0
		}
		last, conversations = v, conversations+1
	}
	if conversations > 0 {
		m.counts[last.facet].add(Value{last.value, conversations})
	}
	return m.counts
}

// facetCounts sums up the values of one facet in one arm.
type facetCounts struct {
	// conversations counts those that have any value, distinct the values, and own those that only one conversation has.
	conversations, distinct, own int
	top                          []Value
	// all stands for the set of values, and recurring for the set of those that several conversations share.
	all, recurring fingerprint
}

// A fingerprint is equal for equal lists of values.
type fingerprint [sha256.Size]byte

func (f *fingerprint) add(value string) { *f = sha256.Sum256(append(f[:], value...)) }

// shownValues is how many values of a facet are kept.
const shownValues = 20

// add takes each value once, in order.
func (s *facetCounts) add(v Value) {
	s.distinct++
	if s.all.add(v.Value); v.Conversations > 1 {
		s.recurring.add(v.Value)
	} else {
		s.own++
	}
	at := sort.Search(len(s.top), func(i int) bool { return s.top[i].Conversations < v.Conversations })
	s.top = slices.Insert(s.top, at, v)
	s.top = s.top[:min(len(s.top), shownValues)]
}

func (s *facetCounts) values() Values {
	// An agent may use several models or prompts by design. The arm is mixed only if no value is common to all its conversations.
	return Values{Distinct: s.distinct, Mixed: len(s.top) > 0 && s.top[0].Conversations < s.conversations, Top: append([]Value{}, s.top...)}
}

// varies reports whether many values belong to one conversation each, as with a prompt that has a date in it.
func (s *facetCounts) varies() bool { return s.conversations > 2 && 2*s.own > s.conversations }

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
		switch {
		case before.conversations == 0 || after.conversations == 0:
			facet.Standing = NotRecorded
		case before.all == after.all:
			facet.Standing = Same
		case before.varies() && after.varies() && before.recurring == after.recurring:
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
