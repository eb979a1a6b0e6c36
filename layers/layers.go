// Package layers holds what every layer answers with: a Result, whose Verdict says whether a value is usable
// as it is (OK), can be Repaired, must be Rejected, or could not be judged (Unchecked). A layer is the check for
// one way in which an agent's step can go wrong, often with no error. No layer calls a model.
//
// Each layer is a package below this one, made of pure functions over plain Go values, so an agent can call it
// at run time. A layer that has a repair applies it, checks the result again, and only then answers Repaired, with
// the names of the repairs (its operators). A repair invents nothing, and its evidence counts what it dropped.
package layers

import "slices"

// A Verdict is a layer's answer. The zero Verdict means that the layer does not apply.
type Verdict string

// The verdicts.
const (
	// OK means usable as it is.
	OK Verdict = "ok"
	// Repaired means that a deterministic repair exists and its result passed the layer's check.
	Repaired Verdict = "repaired"
	// Rejected means that there is no repair, or none that can be trusted.
	Rejected Verdict = "rejected"
	// Unchecked means that the layer applies but the evidence is missing. It is neither good nor bad.
	Unchecked Verdict = "unchecked"
)

// Judged reports whether v is OK, Repaired or Rejected.
func (v Verdict) Judged() bool { return v == OK || v.Faulty() }

// Faulty reports whether v is Repaired or Rejected.
func (v Verdict) Faulty() bool { return v == Repaired || v == Rejected }

// Worse reports whether v outranks w in the order Rejected, Repaired, OK, Unchecked, none.
func (v Verdict) Worse(w Verdict) bool {
	order := []Verdict{Unchecked, OK, Repaired, Rejected}
	return slices.Index(order, v) > slices.Index(order, w)
}

// A Kind says what a repair is worth.
type Kind string

// The kinds of repair.
const (
	// Exact means that nothing was lost.
	Exact Kind = "exact"
	// Lossy means that the valid part was kept, so the result is degraded.
	Lossy Kind = "lossy"
	// Advice is a well-formed next step whose effect cannot be checked here.
	Advice Kind = "advice"
)

// A Result is a verdict with its grounds. Each layer embeds it beside the repaired value.
type Result struct {
	Verdict Verdict
	// Kind is set when the verdict is Repaired.
	Kind Kind
	// Reason is a short code. Rejected and Unchecked always have one.
	Reason string
	// Operators names the repairs that acted, in order.
	Operators []string
	// Skipped names the checks that could not run, such as "schema".
	Skipped  []string
	Evidence []Fact
}

// Fact returns the evidence with the given name.
func (r *Result) Fact(name string) (Fact, bool) {
	for _, fact := range r.Evidence {
		if fact.Name == name {
			return fact, true
		}
	}
	return Fact{}, false
}

// A Fact is one named piece of evidence: a list if List is not nil, else a
// text if Text is not empty, else a count.
type Fact struct {
	Name  string   `json:"name"`
	Count int64    `json:"count,omitempty"`
	Text  string   `json:"text,omitempty"`
	List  []string `json:"list,omitempty"`
	// Content marks a fact that quotes the judged payload. All others hold
	// only codes, counts, ids and schema paths.
	Content bool `json:"content,omitempty"`
}
