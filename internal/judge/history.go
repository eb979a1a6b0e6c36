package judge

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
)

// A History folds the digests of one conversation. It is for one goroutine at a time.
type History struct {
	judge    *Judge
	timeline *timeline.Timeline
}

// NewHistory returns the history of a conversation of which nothing has been seen.
func (j *Judge) NewHistory(options timeline.Options) *History {
	return &History{j, timeline.New(options, j.reading.PastSteps)}
}

// Restart makes it the history of another conversation, which is quicker than a new one.
func (h *History) Restart(options timeline.Options) { h.timeline.Restart(options) }

// Size returns about how many bytes the history holds. It stays within MaxBytes, if that is at least 2 KiB.
func (h *History) Size() int { return h.timeline.Size() }

// SetHabits tells an in-line history what is known of the application, for the spans to come.
func (h *History) SetHabits(habits timeline.Habits) { h.timeline.SetHabits(habits) }

// Fold sets the digest's Turn, Gap, Repeat and First, and adds the verdicts that need
// history. It leaves the findings of a recorded digest as they stand. Offline it
// may also settle an unchecked verdict of the call before, so read findings after the last Fold.
func (h *History) Fold(d *digest.Digest) {
	h.timeline.Fold(d, h.judge.fold)
	if content, noted := digest.NoteOf[*digest.RunContent](d); noted {
		content.Run = nil
	}
}

func (j *Judge) fold(e *timeline.Event, findings []*digest.Finding) []*digest.Finding {
	for _, l := range j.layers {
		if l.withHistory == nil || e.Digest.Recorded {
			continue
		}
		if finding := l.fold(e); finding != nil {
			e.Digest.Put(finding)
			findings = append(slices.Clip(findings), finding)
		}
	}
	return findings
}

// RunsToReread returns the tool runs of one conversation whose content an offline
// History needs, through FoldRun. The digests must be in the order of timeline.Order.
func (j *Judge) RunsToReread(conversation []*digest.Digest) []*digest.Digest {
	for _, l := range j.layers {
		if reader, reads := l.pass.(pass.RunReader); reads && reader.NeedsRuns(conversation) {
			return slices.DeleteFunc(slices.Clone(conversation), func(d *digest.Digest) bool { return !d.MayBeReread() })
		}
	}
	return nil
}

// FoldRun is Fold for one of the RunsToReread, with what a reader from NewReader makes of its span.
func (h *History) FoldRun(d *digest.Digest, run *genai.Run) {
	if content, noted := digest.NoteOf[*digest.RunContent](d); noted {
		content.Run = pass.Bounded(run)
	}
	h.Fold(d)
}
