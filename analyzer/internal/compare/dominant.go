package compare

import (
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
)

// A Dominant is the one conversation, or with pairing the one task, that carries a metric's effect.
type Dominant struct {
	Arm          string `json:"arm,omitempty"`
	Conversation string `json:"conversation_id,omitempty"`
	Task         string `json:"task,omitempty"`
	// Without is the change among the others: relative for an amount, absolute for a share. It is nil if that has no interval.
	Without *stats.Interval `json:"change_without_it"`
}

func (d *Difference) findDominant(resamples int) {
	unit, found := d.sample.Dominant()
	if !found {
		return
	}
	side := baseline
	if unit.Candidate {
		side = candidate
	}
	d.Dominant = &Dominant{Arm: sideNames[side], Conversation: d.names[side][unit.Index]}
	if d.sample.Paired {
		d.Dominant = &Dominant{Task: d.names[side][unit.Index]}
	}
	rest := stats.Compare(d.sample.Without(unit), resamples)
	if d.Dominant.Without = rest.Effect; d.Unit.IsAmount() {
		d.Dominant.Without = rest.Relative
	}
}

func (d *Dominant) String() string {
	if d.Arm == "" {
		return fmt.Sprintf("task %.80q", d.Task)
	}
	return fmt.Sprintf("the %s's conversation %.80q", d.Arm, d.Conversation)
}

func (d *Dominant) forGate() *gate.Dominant {
	if d == nil {
		return nil
	}
	return &gate.Dominant{Name: d.String(), Without: d.Without}
}

// warnOfDominant gives one warning for each run or task that carries some metrics.
func (r *Result) warnOfDominant() {
	var names []string
	changes := map[string][]string{}
	for _, m := range metric.All() {
		d := r.Metrics[m.Name]
		if d.Dominant == nil || d.SameAs != "" {
			continue
		}
		name, without := d.Dominant.String(), report.Unknown.Text
		if d.Dominant.Without != nil {
			without = d.Unit.Change(d.Dominant.Without.Estimate)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		changes[name] = append(changes[name], fmt.Sprintf("%s from %s to %s", m.Title, d.changeText(), without))
	}
	for _, name := range names {
		r.addWarning("One run carries a result. Leaving out %s moves the change in %s.", name, report.Join(changes[name]))
	}
}
