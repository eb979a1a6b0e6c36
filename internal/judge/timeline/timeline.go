// Package timeline puts the digests of one conversation in order. For each it
// decides whether it is a duplicate, which agent's thread and which turn it
// belongs to (a turn starts at each human message), and whether steps before it are
// missing (a gap). A step is one use of a tool. duplicate.go is the one rule for two records of
// a call, and duplicate_offline.go adds the cases that need the whole input.
//
// Timeline.Fold does that and then hands an Event to its caller, which runs the
// layers. The timeline knows no layer: it keeps their states without looking
// inside, tells them of gaps, and drops them if it must to stay within its bytes (size.go).
package timeline

import (
	"encoding/binary"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

const (
	// limitRemembered is how many spans back a re-sent one is recognised.
	limitRemembered = 1024
	// limitDuplicateDistance is how many spans back a second record of one call is recognised.
	limitDuplicateDistance = 16
)

// A Timeline follows one conversation. It is for one goroutine at a time.
type Timeline struct {
	conversation Conversation
	// pastSteps is how many of its turn's steps a thread keeps.
	pastSteps int
	turns     turns
	// results and calls each have the latest last.
	results []result
	calls   []*recentCall
	// resultBytes is the size of the findings that results hold.
	resultBytes int
	// event is reused from span to span.
	event Event
}

// A result is what Fold made of one span, to be given again if the span is sent again.
type result struct {
	spanHash, first uint64
	// findings has only those that needed history.
	findings []*digest.Finding
	turn     int32
	gap      bool
}

// A recentCall is a model call or a tool run of which a duplicate record may still come.
type recentCall struct {
	callIdentity
	delegated bool
	result    result
}

// New returns the timeline of a conversation of which nothing has been seen.
func New(options Options, pastSteps int) *Timeline {
	return &Timeline{conversation: Conversation{Options: options}, pastSteps: pastSteps}
}

// Restart makes it the timeline of another conversation, and keeps only its buffers.
func (tl *Timeline) Restart(options Options) {
	*tl = Timeline{conversation: Conversation{Options: options}, pastSteps: tl.pastSteps, results: tl.results[:0], calls: tl.calls[:0]}
}

// SetHabits says what is known of the application, for the spans to come.
func (tl *Timeline) SetHabits(habits Habits) { tl.conversation.Habits = habits }

// Fold sets the digest's Turn, Gap, Repeat and First, and calls judge, which puts the
// findings that need history into the digest and appends them to those that it is given.
// A span that was sent again gets the same findings as before, without a call of judge.
func (tl *Timeline) Fold(d *digest.Digest, judge func(*Event, []*digest.Finding) []*digest.Finding) {
	hash, c := spanHash(d), &tl.conversation
	if earlier := tl.resultOf(hash, d.End); earlier != nil {
		earlier.applyTo(d)
		return
	}
	e := &tl.event
	*e = Event{Conversation: c, Digest: d}
	d.First = hash
	current := recentCall{callIdentity: identityOf(d)}
	var findings []*digest.Finding
	if original := tl.originalOf(&current.callIdentity); original != nil {
		original.result.applyTo(d)
		original.scopes = digest.MergeScopes(original.scopes, d.Scopes)
		e.Duplicate, e.Delegated, findings = true, original.delegated, original.result.findings
		if d.Kind == genai.ModelCall {
			p := &d.Call.Position
			e.PreviousReplyKey, e.ReplyKey = digest.Mix(p.PreviousRequest, p.PreviousReply), replyKey(d)
		}
	} else {
		tl.place(e)
		e.findGaps()
		e.Delegated = e.Thread != nil && e.Thread.Delegated
	}
	findings = judge(e, findings)
	current.result, current.delegated = result{hash, d.First, findings, d.Turn, d.Gap}, e.Delegated
	if !e.Duplicate {
		tl.advance(e)
		if d.Kind == genai.ModelCall || d.Kind == genai.ToolRun {
			tl.rememberCall(&current)
		}
	}
	tl.remember(current.result)
	c.LatestEnd, c.latestStart, *e = max(c.LatestEnd, d.End), max(c.latestStart, d.Start), Event{}
	tl.shrink()
}

// place finds the span's thread and turn, and whether its own history shows a gap before it.
func (tl *Timeline) place(e *Event) {
	switch d := e.Digest; {
	case d.Kind == genai.ModelCall:
		tl.placeCall(e)
	case d.Kind == genai.ToolRun && len(d.Steps) > 0:
		tl.placeRun(e)
	default:
		tl.turns.enter(d, tl.turns.of(d.Trace))
		for _, t := range e.Threads {
			t.parentEnded = t.parentEnded || t.askedForTools && t.parent == d.Span && t.Trace == d.Trace
		}
	}
}

// advance moves the thread past the span, once the layers have seen it, and makes it the latest thread.
func (tl *Timeline) advance(e *Event) {
	c, d, t := &tl.conversation, e.Digest, e.Thread
	if t == nil {
		return
	}
	if d.Kind == genai.ModelCall {
		t.recordCall(d, e.ReplyKey)
		if !c.Inline {
			t.LastCall = d
		}
	}
	if !t.HasCall {
		t.Trace = d.Trace
	}
	t.end, t.Turn = max(t.end, d.End), d.Turn
	t.measure()
	if last := len(c.Threads) - 1; last >= 0 && c.Threads[last] == t {
		return
	}
	if at := slices.Index(c.Threads, t); at >= 0 {
		c.Threads = slices.Delete(c.Threads, at, at+1)
	}
	if len(c.Threads) == limitThreads && c.Threads[0].askedForTools {
		c.Forgotten = true
	}
	c.Threads = appendLatest(c.Threads, t, limitThreads)
}

// spanHash is equal for a span and its copy, and differs for another span under the same ids.
func spanHash(d *digest.Digest) uint64 {
	hash := digest.Mix(d.ContentHash, uint64(d.End))
	for _, id := range [][]byte{d.Trace[:8], d.Trace[8:], d.Span[:]} {
		hash = digest.Mix(hash, binary.LittleEndian.Uint64(id))
	}
	if d.Call != nil {
		hash = digest.Mix(hash, d.Call.Position.Request)
	}
	return hash
}

// resultOf returns the result of an earlier copy of a span, or nil.
func (tl *Timeline) resultOf(hash uint64, end int64) *result {
	for i := len(tl.results) - 1; i >= 0 && end <= tl.conversation.LatestEnd; i-- {
		if tl.results[i].spanHash == hash {
			return &tl.results[i]
		}
	}
	return nil
}

// originalOf returns the earlier record of the same call, or nil.
func (tl *Timeline) originalOf(identity *callIdentity) *recentCall {
	for _, call := range slices.Backward(tl.calls) {
		if call.duplicates(identity) {
			return call
		}
	}
	return nil
}

// rememberCall keeps a copy of a call, in the memory of the one that it pushes out or that Restart left.
func (tl *Timeline) rememberCall(call *recentCall) {
	var kept *recentCall
	if n := len(tl.calls); n == limitDuplicateDistance {
		kept = tl.calls[0]
	} else if n < cap(tl.calls) {
		kept = tl.calls[:n+1][n]
	}
	if kept == nil {
		kept = new(recentCall)
	}
	*kept, tl.calls = *call, appendLatest(tl.calls, kept, limitDuplicateDistance)
}

func (r *result) applyTo(d *digest.Digest) {
	d.Turn, d.Gap, d.Repeat, d.First = r.turn, r.gap, true, r.first
	for _, finding := range r.findings {
		if own := d.Finding(finding.Layer); !d.Recorded && (own == nil || !own.Verdict.Worse(finding.Verdict) || !finding.Verdict.Judged()) {
			d.Put(finding)
		}
	}
}

func (tl *Timeline) remember(r result) {
	keep := limitRemembered
	if !tl.conversation.Inline {
		keep = limitDuplicateDistance // Copies are sorted next to each other.
	}
	if len(tl.results) >= keep {
		tl.forgetResults(1)
	}
	tl.results = append(tl.results, r)
	tl.resultBytes += r.size()
}

func (tl *Timeline) forgetResults(n int) {
	for i := range n {
		tl.resultBytes -= tl.results[i].size()
	}
	if !tl.conversation.Inline {
		tl.results = slices.Delete(tl.results, 0, n) // They are few, and this keeps their memory.
		return
	}
	clear(tl.results[:n])
	tl.results = tl.results[n:]
}

// appendLatest appends to a list that keeps only its latest items.
func appendLatest[T any](list []T, item T, keep int) []T {
	if len(list) >= keep {
		list = slices.Delete(list, 0, len(list)-keep+1)
	}
	return append(list, item)
}
