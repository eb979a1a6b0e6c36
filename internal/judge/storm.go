package judge

import (
	"slices"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// storm judges each of the calls that a reply asks for against the steps of its turn before it.
func (c *toolCheck) storm(past, asks []step) *Finding {
	attempts := make([]tool.Attempt, 0, 2*pastSteps)
	for i := range past {
		attempts = append(attempts, past[i].attempt())
	}
	for i := range asks {
		next := asks[i].attempt()
		if result := tool.Storm(attempts, next, c.config.Storm); result.Verdict == layers.Rejected {
			return &Finding{Tool: next.Name, Result: result}
		}
		attempts = append(attempts, next)
	}
	return nil
}

// stormInHistory looks for a storm in what the call itself records, which no late or lost span can change.
func (c *toolCheck) stormInHistory(d *Digest) *Finding {
	var past []step
	if p := &d.Call.place; p.is(showsCalls) && !p.is(opens) {
		past = d.stepsAt(earlier, answered)
	}
	return c.storm(past, d.stepsAt(asked, asked))
}

// fold looks for a storm among the spans that came before, where the call's own history cannot show one.
func (c *toolCheck) fold(f *folding) *Finding {
	d, t := f.digest, f.thread
	own := d.Finding(Tool)
	if f.twin != nil || own == nil || own.Verdict != layers.OK && own.Verdict != layers.Repaired {
		return nil
	}
	if p := &d.Call.place; p.is(showsCalls) && !p.is(opens) && len(d.stepsAt(earlier, answered)) >= min(len(t.steps), c.config.Storm.Lookback()) {
		return nil
	}
	storm := c.storm(t.steps, d.stepsAt(asked, asked))
	if storm == nil && (!t.unsure || d.Call.place.is(showsCalls)) {
		return nil
	}
	// Polling is no storm, and it takes the results to tell. In-line they may only be late.
	resultless := slices.ContainsFunc(t.steps, func(s step) bool {
		return storm != nil && s.tool.text == storm.Tool && s.observation == 0 && (s.stage == ran || !f.history.complete())
	})
	if storm != nil {
		storm = c.storm(t.unbroken(), d.stepsAt(asked, asked))
	}
	if storm != nil && !t.unsure && !resultless {
		return storm.over(own)
	}
	partial := *own
	partial.Skipped = append(slices.Clip(own.Skipped), tool.ReasonStorm)
	return &partial
}
