package judge

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// A mark is what it takes to recognise another record of the same call or tool run.
type mark struct {
	span.Key
	parent     span.ID
	start, end int64
	// id is a hash of the response's id, or of a tool run's call id.
	id uint64
	// request and reply are hashes of content. For a tool run they are its arguments and its name.
	request, reply         uint64
	input, atLeast, output count.Count
	// uncached is the part of input that did not come from the cache or go to it, where there is another part.
	uncached       count.Count
	scopes         [2]uint32
	dialect, model uint32
	kind           genai.Kind
	failed         bool

	// Fold adds what it made of the span.
	delegated bool
	memo      memo
}

func markOf(d *Digest) mark {
	m := mark{Key: d.Key, parent: d.Parent, start: d.Start, end: d.End, scopes: d.scopes, kind: d.Kind, failed: d.Failed}
	if d.Origin != nil {
		m.dialect, m.model = shortHash(d.Dialect), shortHash(bareModel(d.RequestModel))
	}
	if call := d.Call; call != nil {
		m.id, m.request, m.reply = hashOf(call.ResponseID), call.place.request, call.place.reply
		m.input, m.atLeast, m.output = call.Usage.Input, call.Usage.InputAtLeast, call.Usage.Output
		if cached := call.Usage.CacheRead.Plus(call.Usage.CacheWrite).Value(); cached > 0 {
			m.uncached = count.Of(m.input.Value() - cached)
		}
		if m.input.Value() == 0 {
			m.input = count.Count{} // No prompt is empty: a partial record writes 0 for what it does not know.
		}
	}
	if d.Kind == genai.ToolRun && len(d.steps) > 0 {
		m.id, m.request, m.reply = uint64(d.steps[0].id), d.steps[0].action, hashOf(d.steps[0].tool.text)
	}
	return m
}

// bareModel returns a model's name without the route before it and the date after it, which not every instrumentation records.
func bareModel(name string) string {
	name = name[strings.LastIndexByte(name, '/')+1:]
	if at := strings.LastIndex(name, "-20"); at > 0 && strings.Trim(name[at:], "-0123456789") == "" {
		return name[:at]
	}
	return name
}

// Twins reports whether two digests record the same model call or tool run:
// copies of one span, a partial and a final record, or the work of two instrumentations.
func Twins(a, b *Digest) bool {
	first, second := markOf(a), markOf(b)
	return twins(&first, &second)
}

func twins(a, b *mark) bool {
	switch {
	case a.kind != b.kind:
		return false
	case a.Key == b.Key:
		return a.start == b.start || a.overlaps(b)
	case differ(a.id, b.id):
		return false
	case a.kind == genai.ToolRun:
		sameID, sameArguments := agree(a.id, b.id), !differ(a.request, b.request)
		return a.reply == b.reply && a.together(b) && (sameID && sameArguments || (sameID || sameArguments) && (a.nested(b) || a.otherHand(b)))
	case a.kind != genai.ModelCall:
		return false
	case agree(a.id, b.id):
		// Local servers and mocks hand out one id many times, for requests that plainly differ.
		return a.overlaps(b) || a.sameInput(b) && (a.dialect != b.dialect || !differ(a.request, b.request))
	}
	return a.together(b) && (a.sameCounts(b) && (a.nested(b) || a.otherHand(b) || a.anonymousAlike(b)) || a.shadows(b) || b.shadows(a))
}

func (a *mark) sameInput(b *mark) bool {
	return !differ(a.input, b.input) || a.lacksCacheOf(b) || b.lacksCacheOf(a)
}

// lacksCacheOf reports whether a is a partial record that counts only the uncached part of b's input.
func (a *mark) lacksCacheOf(b *mark) bool { return !a.uncached.Known() && agree(a.input, b.uncached) }

// shadows reports whether a has lost its reply and its counts, to an error on the client or to the
// attribute limit, and stands where another instrumentation recorded a call to the same model.
func (a *mark) shadows(b *mark) bool {
	if a.output.Known() || a.reply != 0 || !b.output.Known() || !agree(a.model, b.model) || differ(a.input, b.input) || !a.otherHand(b) {
		return false
	}
	// A failure that lies within another call, and was never billed, is an attempt that was made again.
	return a.covers(b) || b.covers(a) && (!a.failed || agree(a.input, b.input))
}

// coverSlack allows for SDKs that round a span's start to the millisecond.
const coverSlack = int64(2 * time.Millisecond)

func (a *mark) covers(b *mark) bool {
	return a.start-b.start <= coverSlack && b.end-a.end <= coverSlack
}

func (a *mark) overlaps(b *mark) bool {
	return a.start < b.end && b.start < a.end || a.start == b.start && a.end == b.end
}

func (a *mark) nested(b *mark) bool { return agree(a.parent, b.Span) || agree(b.parent, a.Span) }

func (a *mark) together(b *mark) bool { return a.Trace == b.Trace && (a.overlaps(b) || a.nested(b)) }

// otherHand reports whether different instrumentations made the records. One
// instrumentation records a request once, so its overlapping spans are parallel calls.
func (a *mark) otherHand(b *mark) bool {
	for _, scope := range a.scopes {
		if agree(scope, b.scopes[0]) || agree(scope, b.scopes[1]) {
			return a.dialect != b.dialect && a.scopes[1] == 0 && b.scopes[1] == 0
		}
	}
	return a.scopes != b.scopes || a.dialect != b.dialect
}

// anonymousAlike reports whether neither record names its instrumentation, and nothing tells the two apart.
func (a *mark) anonymousAlike(b *mark) bool {
	return a.scopes[0] == 0 && b.scopes[0] == 0 && a.output.Known() && b.output.Known() &&
		!differ(a.request, b.request) && !differ(a.reply, b.reply) && !differ(a.model, b.model)
}

// sameCounts reports whether input and output are equal: as tokens or, where one side has none, as content.
func (a *mark) sameCounts(b *mark) bool {
	if a.failed != b.failed && a.output.Value() != b.output.Value() || differ(a.input, b.input) || differ(a.output, b.output) {
		return false
	}
	if !a.output.Known() || !b.output.Known() {
		return agree(a.reply, b.reply) || a.failed && b.failed
	}
	within := func(part, whole count.Count) bool { return part.Known() && whole.Value() >= part.Value() }
	return agree(a.input, b.input) || agree(a.atLeast, b.atLeast) || within(a.atLeast, b.input) || within(b.atLeast, a.input)
}

func bothScopes(a, b [2]uint32) [2]uint32 {
	all := []uint32{a[0], a[1], b[0], b[1], 0}
	slices.SortFunc(all, func(x, y uint32) int { return cmp.Compare(y, x) })
	all = append(slices.Compact(all), 0)
	return [2]uint32(all)
}

// knowledge ranks a digest by how much its span recorded.
func (d *Digest) knowledge() (score int) {
	var facts []bool
	if call := d.Call; call != nil {
		facts = []bool{
			call.ReplyLoss == "", call.place.is(recorded), call.place.is(showsCalls), d.notes != nil,
			call.place.is(showsSignatures), call.offered != nil, call.Prompt != nil,
		}
	} else if len(d.steps) > 0 {
		facts = []bool{d.steps[0].observation != 0, d.steps[0].action != 0}
	}
	for _, known := range facts {
		score *= 2
		if known {
			score++
		}
	}
	return score
}

// Merge makes d the one record of a call that twin records too. It keeps what
// either knows, the larger of each counter and, for each layer, the verdict that
// checked most. The ids are those of the span that recorded more, so the result
// is the same whichever is merged into which. Merge before folding.
func (d *Digest) Merge(twin *Digest) {
	main, other := *d, *twin
	if cmp.Or(
		cmp.Compare(main.knowledge(), other.knowledge()), cmp.Compare(main.End, other.End), compareKeys(other.Key, main.Key),
		cmp.Compare(main.content, other.content), cmp.Compare(other.Start, main.Start),
	) < 0 {
		main, other = other, main
	}
	*d = main
	if main.Parent == other.Span || main.Parent == (span.ID{}) && other.Parent != main.Span {
		d.Parent = other.Parent
	}
	d.Start, d.End = min(main.Start, other.Start), max(main.End, other.End)
	d.Origin = mergeOrigins(main.Origin, other.Origin)
	d.Conversation, d.SampleRate = cmp.Or(main.Conversation, other.Conversation), cmp.Or(main.SampleRate, other.SampleRate)
	d.scopes = bothScopes(main.scopes, other.scopes)
	// A record that ended before the other began is an attempt that was made again.
	if other.End > main.Start {
		d.Failed, d.Cancelled = main.Failed || other.Failed, main.Cancelled || other.Cancelled
		d.Failure = cmp.Or(main.Failure, other.Failure)
	}
	d.failStep()
	d.Call = mergeCalls(main.Call, other.Call)
	for _, finding := range other.Findings {
		own := main.Finding(finding.Layer)
		// A record that read the reply and found no call knows better than one that could not read it.
		prose := own == nil && finding.Layer == Tool && !finding.Verdict.Judged() && main.Call != nil && main.Call.ReplyLoss == ""
		if !prose && (own == nil || finding.checkedMore(own)) {
			d.put(finding)
		}
	}
	for n := other.notes; n != nil; n = n.next {
		if !main.hasNoteLike(n.value) {
			addNote(d, n.value)
		}
	}
}

// TakeOutcome makes a tool run fail if child is its execution, and failed, and says so. Call it before folding.
func (d *Digest) TakeOutcome(child *Digest) (taken bool) {
	if taken = d.Kind == genai.ToolRun && child.Failed && child.Operation == genai.OperationExecution; taken {
		d.Failed, d.Failure = true, cmp.Or(d.Failure, child.Failure)
		d.failStep()
	}
	return taken
}

// failStep passes a tool run's failure on to its step.
func (d *Digest) failStep() {
	if d.Kind == genai.ToolRun && d.Failed && len(d.steps) > 0 {
		d.steps = slices.Clone(d.steps)
		d.steps[0].failed = true
	}
}

func (d *Digest) hasNoteLike(value any) bool {
	for n := d.notes; n != nil; n = n.next {
		if reflect.TypeOf(n.value) == reflect.TypeOf(value) {
			return true
		}
	}
	return false
}

// checkedMore reports whether f rests on more evidence than g or, on as much, found worse.
func (f *Finding) checkedMore(g *Finding) bool {
	if f.Verdict.Judged() && g.Verdict.Judged() && len(f.Skipped) != len(g.Skipped) {
		return len(f.Skipped) < len(g.Skipped)
	}
	return f.Verdict.Worse(g.Verdict)
}

func mergeOrigins(main, other *Origin) *Origin {
	if main == nil || other == nil {
		return cmp.Or(main, other)
	}
	merged := *main
	theirs := other.fields()
	for i, field := range merged.fields() {
		*field = cmp.Or(*field, *theirs[i])
	}
	if merged == *main {
		return main
	}
	return &merged
}

func (o *Origin) fields() [11]*string {
	return [...]*string{
		&o.Service, &o.Version, &o.Dialect, &o.Operation, &o.Agent, &o.Provider,
		&o.Server, &o.RequestModel, &o.ResponseModel, &o.Tool, &o.Rules,
	}
}

func mergeCalls(main, other *Call) *Call {
	if main == nil || other == nil {
		return cmp.Or(main, other)
	}
	merged := *main
	merged.ResponseID, merged.Finish = cmp.Or(main.ResponseID, other.ResponseID), cmp.Or(main.Finish, other.Finish)
	merged.Prompt, merged.offered = cmp.Or(main.Prompt, other.Prompt), cmp.Or(main.offered, other.offered)
	merged.MaxTokens, merged.ToolCalls = main.MaxTokens.Larger(other.MaxTokens), max(main.ToolCalls, other.ToolCalls)
	merged.Signs |= other.Signs &^ (EmptyReply | AnnouncedStep)
	if merged.ToolCalls > 0 {
		merged.Signs &^= EmptyReply | AnnouncedStep
	}
	theirs := counters(&other.Usage)
	for i, counter := range counters(&merged.Usage) {
		*counter = counter.Larger(*theirs[i])
	}
	if merged.Usage.Input.Known() {
		merged.Usage.InputAtLeast = count.Count{}
	}
	if other.Usage.Input.Value() > main.Usage.Input.Value() {
		merged.Usage.Basis = other.Usage.Basis
	}
	return &merged
}

// counters lists a usage's counters in the order of usageAttributes.
func counters(u *genai.Usage) [7]*count.Count {
	return [...]*count.Count{&u.Input, &u.InputAtLeast, &u.Output, &u.CacheRead, &u.CacheWrite, &u.CacheWrite1h, &u.Reasoning}
}
