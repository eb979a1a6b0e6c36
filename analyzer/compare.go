package analyzer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/compare"
	"github.com/spanmend/spanmend/analyzer/internal/overflow"
)

// CompareOptions are the settings of Compare.
type CompareOptions struct {
	Options
	// OutcomesFile is a CSV, TSV or JUnit XML file that says which tasks succeeded.
	// After "baseline=" or "candidate=" it is for that arm alone.
	OutcomesFile string
	// OutcomesFiles are more such files.
	OutcomesFiles []string
	// PairBy names the attribute that matches tasks between the arms.
	PairBy string
	// MixBy names attributes, such as a tenant, that should be spread alike in both arms.
	MixBy []string
	// SplitBy names the attribute that tells the arms of one archive apart.
	SplitBy string
	// Baseline and Candidate are values of SplitBy. They may be left empty if it
	// has only two: the one that was seen first is then the baseline.
	Baseline, Candidate string
}

type comparison struct {
	envelope
	*compare.Result
}

// Compare tests whether a candidate release differs from a baseline, and checks the gate.
// paths are the baseline and the candidate or, with SplitBy, any number that hold both.
func Compare(ctx context.Context, paths []string, options CompareOptions) (_ *Report, err error) {
	defer overflow.Catch(&err)
	if err := options.validate(paths); err != nil {
		return nil, err
	}
	r, err := newCommand(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	source, err := r.openOutcomes(options.OutcomesFile, options.OutcomesFiles, options.PairBy)
	if err != nil {
		return nil, err
	}
	settings := compare.Options{Prices: r.prices, Outcomes: source, PairBy: options.PairBy, MixBy: options.MixBy, Gate: r.config.Gate, Divergence: r.config.Divergence}
	var result *compare.Result
	if options.SplitBy == "" {
		result, err = r.compareTwo(ctx, paths, settings)
	} else {
		result, err = r.compareParts(ctx, paths, compare.Splitter{Attribute: options.SplitBy, Baseline: options.Baseline, Candidate: options.Candidate}, settings)
	}
	if err != nil {
		return nil, err
	}
	r.warnAll(result.Warnings)
	if options.SplitBy != "" {
		r.candidate = options.SplitBy + "=" + result.Candidate.Name
	}
	before, after := result.Baseline.Input, result.Candidate.Input
	c := &comparison{Result: result, envelope: envelope{
		title: "Release comparison", subject: result.Subject(), opening: result.Opening(), body: inEveryFormat(result.Body()), files: before.Files,
		NotVerified: result.Caveats([2][]string{inputCaveats(before), inputCaveats(after)}),
	}}
	if options.SplitBy == "" {
		c.files = slices.Concat(before.Files, after.Files)
	}
	c.addGate(result.Gate)
	c.addOutcomeFiles(result.Outcomes)
	c.streamed = []streamedList{detachSlice("losses", &result.FailedRuns, func(run *compare.FailedRun) item { return item{value: run} })}
	if result.Result != nil {
		c.streamed = append(c.streamed, detach("divergences", &result.Leads))
	}
	return r.finish(ctx, &c.envelope, c)
}

func (o CompareOptions) validate(paths []string) error {
	switch {
	case o.SplitBy != "":
		return nil
	case o.Baseline+o.Candidate != "":
		return errors.New("--baseline and --candidate are values of an attribute; name it with --split-by")
	case len(paths) != 2:
		return errors.New("name a baseline and a candidate, each a file or a folder, or split one archive with --split-by service.version")
	case paths[0] == "-" && paths[1] == "-":
		return errors.New("standard input can be only one of the arms")
	}
	return nil
}

func (r *command) loadArm(ctx context.Context, paths, attributes []string, settings compare.Options) (compare.Archive, error) {
	set, err := r.load(ctx, paths, loadOptions{attributes: append(settings.Attributes(), attributes...), arguments: settings.PairBy != "", sources: true})
	if err != nil {
		return compare.Archive{}, err
	}
	return compare.Archive{Name: strings.Join(paths, " "), Set: set}, nil
}

func (r *command) compareTwo(ctx context.Context, paths []string, settings compare.Options) (*compare.Result, error) {
	before, err := r.loadArm(ctx, paths[:1], nil, settings)
	if err != nil {
		return nil, fmt.Errorf("baseline: %w", err)
	}
	after, err := r.loadArm(ctx, paths[1:], nil, settings)
	if err != nil {
		return nil, fmt.Errorf("candidate: %w", err)
	}
	return compare.Archives(before, after, settings)
}

func (r *command) compareParts(ctx context.Context, paths []string, splitter compare.Splitter, settings compare.Options) (*compare.Result, error) {
	both, err := r.loadArm(ctx, paths, splitter.Attributes(), settings)
	if err != nil {
		return nil, err
	}
	return compare.Split(both, splitter, settings)
}
