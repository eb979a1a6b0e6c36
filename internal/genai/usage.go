package genai

import (
	"cmp"

	"github.com/spanmend/spanmend/internal/count"
)

// A Basis names the test that decided whether the recorded input included cached tokens, and the output reasoning tokens.
type Basis string

// The tests, in the order in which they are tried. The zero Basis means that nothing was in doubt.
const (
	BasisPart    Basis = "part-exceeds-whole"
	BasisTotal   Basis = "total"
	BasisScope   Basis = "scope"
	BasisAssumed Basis = "assumed"
)

// BasisEstimated stands in place of a test where the counts are a tracing tool's estimates, and not the provider's.
const BasisEstimated Basis = "estimated"

// BasisStreamStart stands in place of a test where the output count is from the start of a stream, and so a lower bound.
const BasisStreamStart Basis = "stream-start"

// EstimatedKey is the span attribute that, if true, gives the span's counts BasisEstimated. A file format sets it where it can tell.
const EstimatedKey = "spanmend.usage.estimated"

// Usage is a call's token counts with one meaning, whatever the dialect.
type Usage struct {
	// Input is all that is billed as input, cached tokens included. For most calls that is the prompt: see Sent and Context.
	Input count.Count
	// InputAtLeast is set in place of Input where the dialect leaves cached tokens out of input and records them nowhere.
	InputAtLeast count.Count
	// Output includes reasoning.
	Output                count.Count
	CacheRead, CacheWrite count.Count
	// CacheWrite1h is the part of CacheWrite that lives for an hour.
	CacheWrite1h count.Count
	Reasoning    count.Count
	// AudioInput, AudioCacheRead and AudioOutput are the parts of Input, CacheRead and Output that are audio.
	AudioInput, AudioCacheRead, AudioOutput count.Count
	// Prompt is the size of the prompt, where a call of one pass is billed for more or less than that.
	Prompt count.Count
	// Passes is nil for a call of one pass. It may be shared, and must not be changed.
	Passes *Passes
	// Extras is nil if the span names no service tier, image, video or server tool. It too may be shared.
	Extras *Extras
	Basis  Basis

	// StatedTotal and StatedUSD are the tokens and dollars that the span itself gives for the call. StatedUSD is 0 if it gives none.
	StatedTotal count.Count
	StatedUSD   float64
	// Unexplained is the part of Input or Output that only StatedTotal shows: no counter says what those tokens are.
	Unexplained count.Count
}

// Counters lists the token counts, for work that treats them all alike.
func (u *Usage) Counters() [13]*count.Count {
	return [...]*count.Count{
		&u.Input, &u.InputAtLeast, &u.Output, &u.CacheRead, &u.CacheWrite, &u.CacheWrite1h, &u.Reasoning,
		&u.AudioInput, &u.AudioCacheRead, &u.AudioOutput, &u.Prompt, &u.StatedTotal, &u.Unexplained,
	}
}

// LeastInput is Input or, where that is unknown, its lower bound.
func (u *Usage) LeastInput() count.Count { return u.Input.Or(u.InputAtLeast) }

// Total is input and output together, as far as they are known.
func (u *Usage) Total() int64 { return u.LeastInput().Value() + u.Output.Value() }

// Estimated reports whether the counts are a tracing tool's estimates.
func (u *Usage) Estimated() bool { return u.Basis == BasisEstimated }

// Merged returns the usage of a call that both u and other record. The larger of each counter wins,
// since one record may be partial, as a stream's first chunk is. Estimates give way to the provider's counts.
func (u Usage) Merged(other Usage) Usage {
	u.Extras = u.Extras.merged(other.Extras)
	other.Extras = u.Extras
	if u.Estimated() {
		u, other = other, u
	}
	if other.Estimated() && !u.Estimated() {
		if u.Total() > 0 {
			return u
		}
		return other
	}
	u.yieldTo(&other)
	other.yieldTo(&u)
	if u.Basis == BasisStreamStart || other.Basis == BasisStreamStart {
		if other.Output.Value() > u.Output.Value() {
			u.Basis = other.Basis
		}
	} else if other.Input.Known() && (!u.Input.Known() || other.Input.Value() > u.Input.Value() || u.Basis == "") {
		u.Basis = other.Basis
	}
	if other.Passes.tellMore(u.Passes) {
		u.Passes = other.Passes
	}
	u.StatedUSD = cmp.Or(u.StatedUSD, other.StatedUSD)
	theirs := other.Counters()
	for i, counter := range u.Counters() {
		*counter = counter.Larger(*theirs[i])
	}
	if u.Input.Known() {
		u.InputAtLeast = count.Count{}
	}
	return u
}

// yieldTo drops from a record what another record of the call knows better.
func (u *Usage) yieldTo(other *Usage) {
	if u.Unexplained.Known() && !other.Unexplained.Known() && other.Input.Known() && other.Output.Known() && other.Total() == u.Total() {
		u.Input, u.Output, u.Basis, u.Unexplained = other.Input, other.Output, other.Basis, count.Count{}
		u.Reasoning = other.Reasoning
	}
	if u.Output.Known() && u.Output.Value() < other.Output.Value() && other.Passes == nil && u.MatchesStatedTotal() {
		u.StatedTotal, u.StatedUSD = count.Count{}, 0 // They are those of a reply that was not yet whole.
	}
}

// MatchesStatedTotal reports whether StatedTotal, if there is one, is the sum of the counts under some convention.
// Totals are written with and without cached tokens, reasoning, the input of server tools, and other passes than the model's own.
func (u *Usage) MatchesStatedTotal() bool {
	if !u.StatedTotal.Known() {
		return true
	}
	own := u.Own()
	whole, withCompaction := u.Whole(), own.plus(u.sumOf(PassCompaction))
	for _, p := range [...]*Pass{&whole, &withCompaction, &own} {
		excess := p.Input.Value() + p.Output.Value() - u.StatedTotal.Value()
		for _, cached := range [...]count.Count{{}, p.CacheRead, p.CacheWrite, p.CacheRead.Plus(p.CacheWrite)} {
			for _, reasoning := range [...]count.Count{{}, u.Reasoning} {
				if rest := excess - cached.Value() - reasoning.Value(); rest == 0 || u.Prompt.Known() && rest == p.Input.Value()-u.Prompt.Value() {
					return true
				}
			}
		}
	}
	return false
}
