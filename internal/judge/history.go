package judge

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

const (
	// limitThreads is the most agents' threads of one conversation that are followed at once.
	limitThreads = 256
	// limitRemembered is how many spans back a re-sent one is recognised.
	limitRemembered = 1024
	// limitTwinDistance is how many spans back a second record of one call is recognised.
	limitTwinDistance = 16
	// limitTraces is how many of a conversation's latest traces keep their turn.
	limitTraces = 32
)

// HistoryOptions says what a History can rely on.
type HistoryOptions struct {
	// MaxBytes caps Size. Zero means no cap.
	MaxBytes int
	// Inline says that spans are folded as they arrive, so any may be late, lost or sent again.
	// Otherwise they are all that there is, in the order of Order.
	Inline bool
	// Sampled says that some of the conversation's spans are known to have been left out.
	Sampled bool
	// Forgotten says that an earlier History of this conversation may have been let go.
	Forgotten bool
	// Window returns a model's context window in tokens, or 0 if it is unknown. It may be nil.
	Window func(provider, model string) int64
}

// A History folds the digests of one conversation. It is for one goroutine at a time.
type History struct {
	judge   *Judge
	options HistoryOptions
	turns   turns
	// threads, memos and marks each have the latest last.
	threads []*thread
	memos   []memo
	marks   []mark
	// states has what the layers keep of the whole conversation.
	states []state
	// memoBytes is the size of the findings that memos alone hold.
	memoBytes int
	// latest is the latest end of a span so far.
	latest int64
	// folding is reused from span to span.
	folding folding
}

// A state is what one layer keeps of a conversation.
type state interface{ Size() int }

// stateOf returns the history's state of type T, from start if there is none.
// A state may be let go at any time, and options.Forgotten then says so.
func stateOf[T state](h *History, start func() T) T {
	for _, kept := range h.states {
		if found, ok := kept.(T); ok {
			return found
		}
	}
	started := start()
	h.states = append(h.states, started)
	return started
}

// A memo is what Fold made of one span, to be given again if it is sent again.
type memo struct {
	sum, first uint64
	// findings has only those that Fold gave.
	findings []*Finding
	turn     int32
	gap      bool
}

// A folding is one digest while it is being folded.
type folding struct {
	history *History
	digest  *Digest
	// twin is the earlier record of the same call, if there is one. Then there is no thread.
	twin *mark
	// thread is set for a call or a tool run. For a call it still stands as it did before that call's reply.
	thread *thread
	link   link
	// steps has the steps that ended with this span, or that only this call's history shows.
	steps []step
	// replayed names the reply that the call's history goes on from, if it was seen, and reply the call's own.
	replayed, reply uint64
}

// NewHistory returns the history of a conversation of which nothing has been seen.
func (j *Judge) NewHistory(options HistoryOptions) *History {
	return &History{judge: j, options: options}
}

// complete reports whether every span before the one being folded has been seen.
func (h *History) complete() bool { return !h.options.Inline && !h.options.Sampled }

// Order compares two digests by the order in which to fold them. A model call
// takes its place when it starts, since a tool may run before its stream ends,
// and any other span when it ends, as it would arrive.
func Order(a, b *Digest) int {
	moment := func(d *Digest) int64 {
		if d.Kind == genai.ModelCall {
			return d.Start
		}
		return d.End
	}
	if order := cmp.Compare(moment(a), moment(b)); order != 0 {
		return order
	}
	rank := func(d *Digest) int {
		switch {
		case d.Kind == genai.ModelCall && d.Start == d.End:
			return 1
		case d.Kind == genai.ModelCall:
			return 4
		case d.Kind == genai.Container:
			return 3
		case d.Start == d.End:
			return 2
		}
		return 0
	}
	// Where the clock is too coarse to tell, the call with the longer history is the later.
	replies := func(d *Digest) int32 {
		if d.Call == nil {
			return 0
		}
		return d.Call.place.replies
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.End, b.End), cmp.Compare(a.Start, b.Start), cmp.Compare(replies(a), replies(b)), compareKeys(a.Key, b.Key))
}

func compareKeys(a, b span.Key) int {
	return cmp.Or(bytes.Compare(a.Trace[:], b.Trace[:]), bytes.Compare(a.Span[:], b.Span[:]))
}

// Fold sets the digest's Turn, Gap, Repeat and First, and adds the verdicts that need
// history. It leaves the findings of a recorded digest as they stand. Offline it
// may also settle an unchecked verdict of the call before, so read findings after the last Fold.
func (h *History) Fold(d *Digest) {
	sum := d.sum()
	if m := h.recall(sum, d.End); m != nil {
		m.apply(d)
		return
	}
	f := &h.folding
	*f = folding{history: h, digest: d}
	current := markOf(d)
	d.First = sum
	var findings []*Finding
	if f.twin = h.twinOf(&current); f.twin != nil {
		f.twin.memo.apply(d)
		findings = f.twin.memo.findings
		if d.Kind == genai.ModelCall {
			p := &d.Call.place
			f.replayed, f.reply = mix(p.before, p.prior), d.replyKey()
		}
		f.twin.scopes = bothScopes(f.twin.scopes, d.scopes)
	} else {
		f.join()
		f.noticeHoles()
	}
	if !d.asRecorded() {
		for _, c := range h.judge.checks {
			if finding := f.run(c); finding != nil {
				d.put(finding)
				findings = append(slices.Clip(findings), finding)
			}
		}
	}
	current.memo, current.delegated = memo{sum, d.First, findings, d.Turn, d.Gap}, f.thread != nil && f.thread.delegated
	if f.twin == nil {
		f.advance()
		if d.Kind == genai.ModelCall || d.Kind == genai.ToolRun {
			h.marks = appendLatest(h.marks, current, limitTwinDistance)
		}
	}
	h.remember(current.memo)
	h.latest, *f = max(h.latest, d.End), folding{}
	h.shrink()
}

// run keeps a layer's panic from the other layers and from the caller.
func (f *folding) run(c layerCheck) (finding *Finding) {
	defer func() {
		if recover() != nil {
			finding = &Finding{Layer: c.layer, Result: unchecked(ReasonInternalError)}
		}
	}()
	if folder, ok := c.check.(historyCheck); ok {
		finding = folder.fold(f)
	}
	if finding != nil && finding.Layer == "" {
		finding.Layer = c.layer
	}
	return finding
}

// sum is equal for a span and its copy, and differs for another span under the same ids.
func (d *Digest) sum() uint64 {
	sum := mix(d.content, uint64(d.End))
	for _, id := range [][]byte{d.Trace[:8], d.Trace[8:], d.Span[:]} {
		sum = mix(sum, binary.LittleEndian.Uint64(id))
	}
	if d.Call != nil {
		sum = mix(sum, d.Call.place.request)
	}
	return sum
}

func (h *History) recall(sum uint64, end int64) *memo {
	for i := len(h.memos) - 1; i >= 0 && end <= h.latest; i-- {
		if h.memos[i].sum == sum {
			return &h.memos[i]
		}
	}
	return nil
}

func (m *memo) apply(d *Digest) {
	d.Turn, d.Gap, d.Repeat, d.First = m.turn, m.gap, true, m.first
	for _, finding := range m.findings {
		if own := d.Finding(finding.Layer); !d.asRecorded() && (own == nil || !own.Verdict.Worse(finding.Verdict) || !finding.Verdict.Judged()) {
			d.put(finding)
		}
	}
}

func (h *History) remember(m memo) {
	keep := limitRemembered
	if !h.options.Inline {
		keep = limitTwinDistance // Copies are sorted next to each other.
	}
	if len(h.memos) >= keep {
		h.forgetMemos(1)
	}
	h.memos = append(h.memos, m)
	h.memoBytes += m.size()
}

func (h *History) forgetMemos(n int) {
	for i := range n {
		h.memoBytes -= h.memos[i].size()
	}
	clear(h.memos[:n])
	h.memos = h.memos[n:]
}

func (h *History) twinOf(current *mark) *mark {
	for i := len(h.marks) - 1; i >= 0; i-- {
		if twins(&h.marks[i], current) {
			return &h.marks[i]
		}
	}
	return nil
}

// appendLatest appends to a list that keeps only its latest items.
func appendLatest[T any](list []T, item T, keep int) []T {
	if len(list) >= keep {
		list = slices.Delete(list, 0, len(list)-keep+1)
	}
	return append(list, item)
}
