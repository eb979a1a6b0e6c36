package passes

import (
	"slices"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/plan"
)

// unseenSteps is what is known of the steps before a gap, which a later step may repeat.
type unseenSteps struct {
	// certain is true if steps are known to be missing, and not only feared to be. since counts the steps after them.
	certain bool
	since   int
	// turn is the one in which the thread went on, or 0 until it does. If anyInTurn is false, inTurn has the actions of its earlier steps.
	turn      int32
	anyInTurn bool
	inTurn    []uint64
}

// resume notes the turn in which a thread goes on after a gap, and what it knows of that turn's earlier steps.
func (u *unseenSteps) resume(t *timeline.Thread, turn int32) {
	u.turn = turn
	for i := range t.Steps {
		if s := &t.Steps[i]; s.BeforeGap {
			u.inTurn = append(u.inTurn, actionOf(s))
		}
	}
}

// mayHold reports whether a step of the given turn may repeat unseen ones that are still in the window.
func (u *unseenSteps) mayHold(t *timeline.Thread, s *digest.Step, turn int32, window int) bool {
	switch {
	case s.Arguments == 0 || s.Result == 0 || u.since >= window:
		return false
	case s.Failed:
		return u.certain
	}
	return t.TurnIncomplete || turn <= u.turn && (u.anyInTurn || slices.Contains(u.inTurn, actionOf(s)))
}

func actionOf(s *digest.Step) uint64 { return digest.Mix(digest.Hash(s.Tool()), s.Arguments) }

// allowForUnseen returns a call's finding, given that of the steps which were seen, and whether those of the reply before it were lost.
func (c *planPass) allowForUnseen(e *timeline.Event, seen digest.Finding, lost bool) digest.Finding {
	if lost && e.Thread.ReplyRead && e.Complete() {
		return digest.Finding{Result: digest.Unchecked(pass.ReasonGap)}
	}
	alone := e.Relation == timeline.Orphan && len(e.Threads) == 0 && e.Digest.Conversation == ""
	if alone || seen.Verdict == layers.Unchecked && e.Complete() {
		if shown := c.judgeHistory(e.Digest); shown.Verdict.Judged() || seen.Verdict == "" {
			return shown
		}
	}
	return seen
}

// judgeHistory judges the steps that a call answers by its own history alone, for when the spans before it do not show them.
// That history has only the turn's steps, so it can prove a loop, but not that a failure is new. A success
// that is no loop gets no verdict here, since its tool span may have one in another conversation.
func (c *planPass) judgeHistory(d *digest.Digest) (found digest.Finding) {
	p, tracker := &d.Call.Position, plan.NewTracker(c.config)
	for _, s := range d.StepsFrom(digest.Earlier, digest.Answered) {
		if tracker.Add(markOf(&s)); s.Source != digest.Answered {
			continue
		}
		result := tracker.Check(nil).Result
		if result.Reason == planLoop {
			return digest.Finding{Tool: s.Tool(), Result: result}
		}
		if s.Failed || result.Skipped != nil || !p.Has(digest.ShowsCalls) || !p.Has(digest.ShowsWholeTurn) {
			found = digest.Finding{Tool: s.Tool(), Result: digest.Unchecked(pass.ReasonGap)}
		}
	}
	return found
}
