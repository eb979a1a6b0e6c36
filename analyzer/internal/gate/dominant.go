package gate

import (
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
)

// A Dominant is the run or task that carries a change, alone or with a few Others.
type Dominant struct {
	Name   string
	Others int
	// Without is the change among the rest. It is nil if that could not be bounded.
	Without *stats.Interval
}

func (d Dominant) String() string {
	if d.Others > 0 {
		return fmt.Sprintf("%s and %d more", d.Name, d.Others)
	}
	return d.Name
}

// retestRelative decides the rule again without the units that carry the change, if any do.
func (f *Finding) retestRelative(dominant *Dominant) {
	if dominant == nil {
		return
	}
	rest, measured := *f, "has no interval"
	if rest.Status = Inconclusive; dominant.Without != nil {
		rest.decideRelative(Change{Interval: dominant.Without})
		measured = fmt.Sprintf("is %s (%s)", f.metric.Unit.Change(dominant.Without.Estimate), f.metric.Unit.Range(dominant.Without))
	}
	f.reconcile(rest.Status, *dominant, "the change "+measured)
}

// retestAbsolute decides the rule again without the runs that carry the value, if any do.
func (f *Finding) retestAbsolute(runs []*metric.Run) {
	units, ids := f.metric.Units(runs)
	sample := stats.Sample{Kind: f.metric.Unit.Kind(), Candidate: units, Alike: f.metric.Alike(runs)}
	if count, unit, others := sample.Dominant(); count > 0 {
		rest := *f
		rest.Value = new(stats.Total(others.Candidate).Value())
		rest.decideAbsolute()
		f.reconcile(rest.Status, Dominant{Name: fmt.Sprintf("conversation %.80q", ids[unit.Index]), Others: count - 1}, "it is "+f.metric.Unit.Text(*rest.Value))
	}
}

// reconcile takes back a pass that the other runs do not bear out. A failure stands, since a runaway run is a real fault.
func (f *Finding) reconcile(rest Status, dominant Dominant, measured string) {
	lead, how := "one run carries", fmt.Sprintf("without %s %s", dominant, measured)
	if dominant.Others > 0 {
		lead = "a few runs carry"
	}
	switch f.Status {
	case rest:
	case Pass:
		f.Status, f.Reasons, f.Detail = Inconclusive, []string{reasonSingleRun}, lead+" the pass: "+how
	default:
		f.Detail += "; " + lead + " this: " + how
	}
}

// doubtImplausibleFall takes back a pass where a clock or a counter is wrong in too many runs for any to stand out.
func (f *Finding) doubtImplausibleFall() {
	if unit := f.metric.Unit; f.Status == Pass && (unit == metric.Seconds || unit == metric.Tokens) && f.Change.Estimate < -0.999 {
		f.Status, f.Reasons = Inconclusive, []string{reasonImplausible}
		f.Detail = "it fell more than a thousandfold, so the times or counts of one arm are likely to be wrong"
	}
}
