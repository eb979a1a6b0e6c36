package analyzer

import (
	"context"

	"github.com/spanmend/spanmend/analyzer/internal/diagnose"
	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// DiagnoseOptions are the settings of Diagnose.
type DiagnoseOptions struct {
	Options
	// OutcomesFile is a CSV, TSV or JUnit XML file that says which runs succeeded. Without it, the configured attribute says so.
	OutcomesFile string
	// OutcomesFiles are more such files.
	OutcomesFiles []string
	// PairBy names the attribute that says which task a run is of.
	PairBy string
	// Conversation gives one conversation's timeline. It is its id, or that of one of its traces.
	Conversation string
}

type diagnosis struct {
	envelope
	Input tables.Input `json:"input"`
	*diagnose.Diagnosis
}

// Diagnose names the first step that went wrong in each failed or flagged run, and the change to the harness for each cause.
func Diagnose(ctx context.Context, paths []string, options DiagnoseOptions) (_ *Report, err error) {
	defer overflow.Catch(&err)
	r, err := newCommand(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	results, err := r.openOutcomes(options.OutcomesFile, options.OutcomesFiles, options.PairBy)
	if err != nil {
		return nil, err
	}
	need := loadOptions{attributes: results.Attributes(), purposes: true}
	if options.PairBy != "" {
		need.attributes, need.arguments = append(need.attributes, options.PairBy), true
	}
	set, err := r.load(ctx, paths, need)
	if err != nil {
		return nil, err
	}
	set, account, err := r.applyOutcomes(results, set)
	if err != nil {
		return nil, err
	}
	wanted, err := conversationWithID(set, options.Conversation)
	if err != nil {
		return nil, err
	}
	d := &diagnosis{
		envelope: newEnvelope("Diagnosis", set.Input), Input: set.Input,
		Diagnosis: diagnose.Build(set, diagnose.Options{Cache: r.config.Cache, Outcomes: results, Wanted: wanted, PairBy: options.PairBy, Divergence: r.config.Divergence}),
	}
	d.addOutcomes(account)
	if results.Expected(set) && d.Counts.WithOutcome == 0 && wanted == nil {
		r.warn("no conversation has an outcome; check that the ids or the attribute are those of these traces")
	}
	d.opening = []report.Section{d.Conclusion()}
	// The copy keeps the lists that are detached below.
	whole := *d.Diagnosis
	d.body = func(terminal bool) []report.Section { return whole.Sections(!terminal) }
	d.streamed = []streamedList{detach("conversations", &d.Runs)}
	if d.Result != nil {
		d.Result = new(*d.Result)
		d.streamed = append(d.streamed, detach("divergences", &d.Leads))
	}
	d.NotVerified = append(d.NotVerified, d.Caveats()...)
	return r.finish(ctx, &d.envelope, d)
}
