package judge

import (
	"sync/atomic"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
)

// reasonImpossibleTimes is that of a rule that needs history, in a conversation whose order is unknown.
const reasonImpossibleTimes = "impossible-times"

// A layer runs one pass, and keeps its panics from the other layers and from the caller.
type layer struct {
	info digest.LayerInfo
	pass pass.Pass
	// withHistory is nil if the pass needs no history.
	withHistory pass.HistoryPass
	// plainOK has recent findings that say only ok and a tool's name, by a hash of that name.
	// Nearly every tool run gets one, so digests share them.
	plainOK [256]atomic.Pointer[digest.Finding]
}

func newLayer(info digest.LayerInfo, p pass.Pass) *layer {
	withHistory, _ := p.(pass.HistoryPass)
	return &layer{info: info, pass: p, withHistory: withHistory}
}

// check gives the span's digest the layer's finding, if the layer applies.
func (l *layer) check(s *pass.Span) {
	defer func() {
		if recover() != nil {
			s.Add(internalError())
		}
	}()
	s.Layer = l.info
	if finding := l.pass.Check(s); finding.Verdict != "" {
		s.Add(&finding)
	}
}

// fold returns the finding that needs history, as a digest holds it, or nil.
func (l *layer) fold(e *timeline.Event) (kept *digest.Finding) {
	defer func() {
		if recover() != nil {
			kept = l.keep(internalError())
		}
	}()
	finding := l.withHistory.Fold(e)
	if finding.Verdict == "" {
		return nil
	}
	if own := e.Digest.Finding(l.info.Layer); e.Unordered && finding.Verdict.Judged() && (own == nil || !own.Verdict.Faulty()) {
		finding.Result = digest.Unchecked(reasonImpossibleTimes)
	}
	return l.keep(&finding)
}

func internalError() *digest.Finding {
	return &digest.Finding{Result: digest.Unchecked(digest.ReasonInternalError)}
}

// keep returns a copy of a finding, which may be shared.
func (l *layer) keep(f *digest.Finding) *digest.Finding {
	f.LayerInfo = l.info
	if f.Verdict != layers.OK || f.Reason != "" || f.Skipped != nil || f.Operators != nil || f.Evidence != nil {
		return new(*f)
	}
	slot := &l.plainOK[digest.Hash(f.Tool)%uint64(len(l.plainOK))]
	kept := slot.Load()
	if kept == nil || kept.Tool != f.Tool {
		kept = new(*f)
		slot.Store(kept)
	}
	return kept
}
