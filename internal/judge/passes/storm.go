package passes

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// storm judges each of the calls that a reply asks for against the steps of its turn before it.
func (c *toolPass) storm(past, asks []digest.Step) *digest.Finding {
	attempts := make([]tool.Attempt, 0, 16)
	for i := range past {
		attempts = append(attempts, attemptOf(&past[i]))
	}
	for i := range asks {
		next := attemptOf(&asks[i])
		if result := tool.Storm(attempts, next, c.config.Storm); result.Verdict == layers.Rejected {
			return &digest.Finding{Tool: next.Name, Result: result}
		}
		attempts = append(attempts, next)
	}
	return nil
}

// stormInHistory looks for a storm in what the call itself records, which no late or lost span can change.
func (c *toolPass) stormInHistory(d *digest.Digest) *digest.Finding {
	var past []digest.Step
	if p := &d.Call.Position; p.Has(digest.ShowsCalls) && !p.Has(digest.OpensTurn) {
		past = d.StepsFrom(digest.Earlier, digest.Answered)
	}
	return c.storm(past, d.StepsFrom(digest.Asked, digest.Asked))
}

// Fold looks for a storm among the spans that came before, where the call's own history cannot show one.
func (c *toolPass) Fold(e *timeline.Event) digest.Finding {
	d, t := e.Digest, e.Thread
	if d.Kind == genai.ToolRun && !e.Duplicate {
		return settleCall(e, Tool, refusalOf(d, Tool))
	}
	own := d.Finding(Tool)
	if e.Duplicate || own == nil || own.Verdict != layers.OK && own.Verdict != layers.Repaired {
		return digest.Finding{}
	}
	if p := &d.Call.Position; p.Has(digest.ShowsCalls) && !p.Has(digest.OpensTurn) && len(d.StepsFrom(digest.Earlier, digest.Answered)) >= min(len(t.Steps), c.config.Storm.Lookback()) {
		return digest.Finding{}
	}
	storm := c.storm(t.Steps, d.StepsFrom(digest.Asked, digest.Asked))
	if storm == nil && (!t.TurnIncomplete || d.Call.Position.Has(digest.ShowsCalls)) {
		return digest.Finding{}
	}
	// Polling is no storm, and it takes the results to tell. In-line they may only be late.
	resultless := slices.ContainsFunc(t.Steps, func(s digest.Step) bool {
		return storm != nil && s.Tool() == storm.Tool && s.Result == 0 && (s.Source == digest.Ran || !e.Complete())
	})
	if storm != nil {
		storm = c.storm(t.StepsSinceGap(), d.StepsFrom(digest.Asked, digest.Asked))
	}
	if storm != nil && !t.TurnIncomplete && !resultless {
		return withStorm(own, storm)
	}
	partial := *own
	partial.Skipped = append(slices.Clip(own.Skipped), tool.ReasonStorm)
	return partial
}

// withStorm returns a storm in place of the call's own finding, unless that is a rejection already.
func withStorm(own, storm *digest.Finding) digest.Finding {
	if own.Verdict == layers.Rejected {
		return *own
	}
	storm.Skipped = own.Skipped
	return *storm
}

func attemptOf(s *digest.Step) tool.Attempt {
	return tool.Attempt{Name: s.Tool(), Arguments: s.Arguments, Result: s.Result}
}
