package judge

import (
	"sync/atomic"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
)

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

func (l *layer) check(s *pass.Span) (finding digest.Finding) {
	defer uncheckedOnPanic(&finding)
	s.Layer = l.info
	return l.pass.Check(s)
}

func (l *layer) fold(e *timeline.Event) (finding digest.Finding) {
	defer uncheckedOnPanic(&finding)
	return l.withHistory.Fold(e)
}

func uncheckedOnPanic(finding *digest.Finding) {
	if recover() != nil {
		*finding = digest.Finding{Result: digest.Unchecked(digest.ReasonInternalError)}
	}
}

// keep returns a finding from fold as a digest holds it.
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
