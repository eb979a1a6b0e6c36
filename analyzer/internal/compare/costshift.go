package compare

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/sources"
)

const costMetric = "cost_per_conversation"

// shiftCost says which sources the change in cost per conversation comes from.
// It weighs the runs as that metric does, so that the shifts add up to its change.
func (r *Result) shiftCost(tasks []task) sources.Shifts {
	d := r.Metrics[costMetric]
	if d.P == nil {
		return sources.Shifts{}
	}
	if len(tasks) == 0 {
		tasks = []task{{r.Baseline.entries, r.Candidate.entries}}
	}
	weights, units := map[*entry]float64{}, 0.0
	for _, task := range tasks {
		for side, trials := range task {
			task[side] = slices.DeleteFunc(slices.Clone(trials), func(e *entry) bool { return d.metric.Read(e.run).AllMissing() })
		}
		if len(task[baseline]) == 0 || len(task[candidate]) == 0 {
			continue
		}
		units++
		for _, trials := range task {
			for _, e := range trials {
				weights[e] = 1 / float64(len(trials))
			}
		}
	}
	var means [2]sources.Means
	for side, arm := range r.arms() {
		own := make([]float64, len(arm.entries))
		for i, e := range arm.entries {
			own[i] = weights[e] / units
		}
		means[side] = sources.MeansOf(arm.set, own)
	}
	return sources.Compare(means[baseline], means[candidate])
}
