package genai

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/count"
)

// A PassKind says what a Pass was for.
type PassKind string

// The kinds of pass.
const (
	// PassMessage wrote the reply, or a part of it.
	PassMessage PassKind = "message"
	// PassSum stands for passes of the kind PassMessage that were not recorded one by one.
	PassSum PassKind = "sum"
	// PassCompaction summarised the history.
	PassCompaction PassKind = "compaction"
	// PassSide is another model's work, such as an advisor's, or an attempt that a fallback model replaced.
	PassSide PassKind = "side"
	// PassDeclined is an attempt that was refused before any output. Most such are not billed, and it is in no count.
	PassDeclined PassKind = "declined"
)

// A Pass is one run of a model within a call. A provider makes several when it runs tools or compacts
// the history, and bills each by its own cache counts and size. The counts mean what those of Usage do.
// Its JSON is stored in attributes and exports.
type Pass struct {
	Kind PassKind `json:"kind"`
	// Model is set where it is not the call's. A PassSide without one is of an unknown model.
	Model        string      `json:"model,omitempty"`
	Input        count.Count `json:"input_tokens,omitzero"`
	Output       count.Count `json:"output_tokens,omitzero"`
	CacheRead    count.Count `json:"cache_read_tokens,omitzero"`
	CacheWrite   count.Count `json:"cache_write_tokens,omitzero"`
	CacheWrite1h count.Count `json:"cache_write_1h_tokens,omitzero"`
}

// Passes lists a call's passes in the order in which they ran.
type Passes []Pass

// Counters lists the token counts, for work that treats them all alike.
func (p *Pass) Counters() [5]*count.Count {
	return [...]*count.Count{&p.Input, &p.Output, &p.CacheRead, &p.CacheWrite, &p.CacheWrite1h}
}

func (p Pass) plus(other Pass) Pass {
	theirs := other.Counters()
	for i, counter := range p.Counters() {
		*counter = counter.Plus(*theirs[i])
	}
	return p
}

// beyond returns what p has more than part, and whether that is any input or output.
func (p Pass) beyond(part Pass) (rest Pass, some bool) {
	theirs := part.Counters()
	for i, counter := range p.Counters() {
		if counter.Known() {
			*counter = count.Of(max(counter.Value()-theirs[i].Value(), 0))
		}
	}
	return p, p.Input.Value() > 0 || p.Output.Value() > 0
}

// is reports whether the pass is of a kind, where a PassSum is of the kind that it sums.
func (p *Pass) is(kind PassKind) bool {
	return p.Kind == kind || p.Kind == PassSum && kind == PassMessage
}

// sum adds up the passes of the given kinds.
func (list Passes) sum(kinds ...PassKind) (sum Pass) {
	for i := range list {
		if slices.ContainsFunc(kinds, list[i].is) {
			sum = sum.plus(list[i])
		}
	}
	return sum
}

var billedKinds = []PassKind{PassMessage, PassCompaction, PassSide}

// tellMore reports whether list accounts for more of a call than other does or, for as much, in more detail. Either may be nil.
func (list *Passes) tellMore(other *Passes) bool {
	if list == nil || other == nil {
		return list != nil
	}
	a, b := list.sum(billedKinds...), other.sum(billedKinds...)
	return cmp.Or(cmp.Compare(a.Input.Value(), b.Input.Value()), cmp.Compare(len(*list), len(*other)),
		cmp.Compare(a.CacheRead.Plus(a.CacheWrite).Value(), b.CacheRead.Plus(b.CacheWrite).Value())) > 0
}

// Whole returns the call's counts as those of one pass.
func (u *Usage) Whole() Pass {
	return Pass{
		Kind: PassMessage, Input: u.LeastInput(), Output: u.Output,
		CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, CacheWrite1h: u.CacheWrite1h,
	}
}

// AllPasses returns passes that add up to the call's counts: those that were recorded, and a PassSum for any rest.
func (u *Usage) AllPasses() Passes {
	if u.Passes == nil {
		return Passes{u.Whole()}
	}
	all := slices.Clone(*u.Passes)
	rest, _ := u.Whole().beyond(all.sum(billedKinds...))
	// Another record of the call may know more of its output or its cache use than the one that listed the passes.
	if last := len(all) - 1; rest.Input.Value() == 0 && last >= 0 && all[last].is(PassMessage) {
		all[last] = all[last].plus(rest)
	} else if rest.Kind = PassSum; rest.Input.Value()+rest.Output.Value() > 0 {
		all = append(all, rest)
	}
	return all
}

// Own returns the sum of the passes that wrote the reply.
func (u *Usage) Own() Pass { return u.sumOf(PassMessage) }

func (u *Usage) sumOf(kinds ...PassKind) Pass {
	if u.Passes == nil {
		return Passes{u.Whole()}.sum(kinds...)
	}
	return u.AllPasses().sum(kinds...)
}

// Reported returns input and output without other models' passes, which most records of a call leave out.
func (u *Usage) Reported() (input, output count.Count) {
	if u.Passes == nil {
		return u.Input, u.Output
	}
	own := u.sumOf(PassMessage, PassCompaction)
	return own.Input, own.Output
}

// Sent returns the pass that read the prompt as the application sent it. Its counts are unknown if only a sum was recorded.
func (u *Usage) Sent() Pass { return u.end(false) }

// Context returns the pass that ended the reply. Its input is the context that the next call goes on from.
// Its counts are unknown if only a sum was recorded.
func (u *Usage) Context() Pass { return u.end(true) }

// end returns the first or the last of the model's own passes.
func (u *Usage) end(last bool) Pass {
	if u.Passes == nil {
		p := u.Whole()
		p.Input = u.Prompt.Or(u.Input)
		return p
	}
	all := u.AllPasses()
	if slices.ContainsFunc(all, func(p Pass) bool { return p.Kind == PassSum && p.Input.Value() > 0 }) {
		return Pass{}
	}
	for i, p := range all {
		if last {
			p = all[len(all)-1-i]
		}
		if p.Kind == PassMessage || p.Kind == PassCompaction {
			return p
		}
	}
	return Pass{}
}

// WithPasses returns the usage of a call of which these passes are known. They replace its counts
// as far as they account for them, so some may be missing, and no token counts twice.
func (u Usage) WithPasses(listed Passes) Usage {
	before, all := u.AllPasses(), slices.Clone(listed)
	for _, kind := range []PassKind{PassMessage, PassCompaction, PassSide, PassDeclined} {
		ofKind := func(p Pass) bool { return p.is(kind) }
		rest, some := before.sum(kind).beyond(listed.sum(kind))
		switch {
		case !some:
		case kind == PassMessage && slices.ContainsFunc(listed, ofKind):
			rest.Kind = PassSum
			all = append(all, rest)
		default:
			// What was known of this kind is more than was listed. Only the reply's passes come last.
			kept := slices.DeleteFunc(slices.Clone(before), func(p Pass) bool { return !ofKind(p) })
			if all = slices.DeleteFunc(all, ofKind); kind == PassMessage {
				all = append(all, kept...)
			} else {
				all = append(kept, all...)
			}
		}
	}
	sum := all.sum(billedKinds...)
	u.Input, u.Output, u.Passes = sum.Input.Or(u.Input), sum.Output.Or(u.Output), &all
	u.CacheRead, u.CacheWrite = sum.CacheRead.Larger(u.CacheRead), sum.CacheWrite.Larger(u.CacheWrite)
	u.CacheWrite1h = sum.CacheWrite1h.Larger(u.CacheWrite1h)
	if u.Input.Known() {
		u.InputAtLeast = count.Count{}
	}
	if len(all) == 1 && all[0].Kind == PassMessage && all[0].Model == "" {
		u.Passes = nil
	}
	return u
}

// withCompaction adds a compaction that the call's counters leave out.
func (u Usage) withCompaction(input, output count.Count) Usage {
	if input.Value()+output.Value() == 0 || !u.Input.Known() {
		return u
	}
	return u.WithPasses(Passes{{Kind: PassCompaction, Input: input, Output: output}})
}

// summed marks the counts of the reply's pass as a sum over several.
func (u Usage) summed() Usage {
	if !u.Input.Known() {
		return u
	}
	all := u.AllPasses()
	for i := range all {
		if all[i].Kind == PassMessage {
			all[i].Kind = PassSum
		}
	}
	u.Passes = &all
	return u
}
