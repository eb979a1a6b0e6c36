package gate

import (
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
)

// A Dominant is the one run or task that carries a change.
type Dominant struct {
	Name string
	// Without is the change among the others. It is nil if that could not be bounded.
	Without *stats.Interval
}

// retestRelative decides the rule again without the unit that carries the change, if there is one.
func (f *Finding) retestRelative(dominant *Dominant) {
	if dominant == nil {
		return
	}
	rest, measured := *f, "has no interval"
	if rest.Status = Inconclusive; dominant.Without != nil {
		rest.decideRelative(Change{Interval: dominant.Without})
		measured = fmt.Sprintf("is %s (%s)", f.metric.Unit.Change(dominant.Without.Estimate), f.metric.Unit.Range(dominant.Without))
	}
	f.reconcile(rest.Status, fmt.Sprintf("without %s the change %s", dominant.Name, measured))
}

// retestAbsolute decides the rule again without the run that carries the value, if there is one.
func (f *Finding) retestAbsolute(runs []*metric.Run) {
	units, ids := f.metric.Units(runs)
	sample := stats.Sample{Kind: f.metric.Unit.Kind(), Candidate: units}
	if unit, found := sample.Dominant(); found {
		rest := *f
		rest.Value = new(stats.Total(sample.Without(unit).Candidate).Value())
		rest.decideAbsolute()
		f.reconcile(rest.Status, fmt.Sprintf("without conversation %.80q it is %s", ids[unit.Index], f.metric.Unit.Text(*rest.Value)))
	}
}

// reconcile takes back a pass that the other runs do not bear out. A failure stands, since a runaway run is a real fault.
func (f *Finding) reconcile(rest Status, how string) {
	switch f.Status {
	case rest:
	case Pass:
		f.Status, f.Reasons, f.Detail = Inconclusive, []string{reasonSingleRun}, "one run carries the pass: "+how
	default:
		f.Detail += "; one run carries this: " + how
	}
}
