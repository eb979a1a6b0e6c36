package compare

import (
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
)

// A Dominant is the conversation, or with pairing the task, that carries a metric's effect.
type Dominant struct {
	Arm          string `json:"arm,omitempty"`
	Conversation string `json:"conversation_id,omitempty"`
	Task         string `json:"task,omitempty"`
	// Others counts those that carry the effect with it, and are left out too.
	Others int `json:"others,omitempty"`
	// Without is the change among the rest: relative for an amount, absolute for a share. It is nil if that has no interval.
	Without *stats.Interval `json:"change_without_it"`
}

func (d *Difference) findDominant(resamples int) {
	count, unit, sample := d.sample.Dominant()
	if count == 0 {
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
	d.Dominant.Others = count - 1
	rest := stats.Compare(sample, resamples)
	if d.Dominant.Without = rest.Effect; d.Unit.IsAmount() {
		d.Dominant.Without = rest.Relative
	}
}

func (d *Dominant) forGate() *gate.Dominant {
	if d == nil {
		return nil
	}
	name := fmt.Sprintf("the %s's conversation %.80q", d.Arm, d.Conversation)
	if d.Arm == "" {
		name = fmt.Sprintf("task %.80q", d.Task)
	}
	return &gate.Dominant{Name: name, Others: d.Others, Without: d.Without}
}

// warnOfDominant gives one warning for each run or task that carries some metrics.
func (r *Result) warnOfDominant() {
	var carriers []gate.Dominant
	changes := map[gate.Dominant][]string{}
	for _, m := range metric.All() {
		d := r.Metrics[m.Name]
		if d.Dominant == nil || d.SameAs != "" {
			continue
		}
		carrier, without := *d.Dominant.forGate(), report.Unknown.Text
		carrier.Without = nil
		if d.Dominant.Without != nil {
			without = d.Unit.Change(d.Dominant.Without.Estimate)
		}
		if !slices.Contains(carriers, carrier) {
			carriers = append(carriers, carrier)
		}
		changes[carrier] = append(changes[carrier], fmt.Sprintf("%s from %s to %s", m.Title, d.changeText(), without))
	}
	for _, carrier := range carriers {
		lead := "One run carries"
		if carrier.Others > 0 {
			lead = "A few runs carry"
		}
		r.addWarning("%s a result. Leaving out %s moves the change in %s.", lead, carrier, report.Join(changes[carrier]))
	}
}
