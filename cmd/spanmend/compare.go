package main

import (
	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
)

func compareCommand() *cobra.Command {
	var options analyzer.CompareOptions
	cmd := &cobra.Command{
		Use:   "compare {BASELINE CANDIDATE | PATH... --split-by ATTRIBUTE}",
		Short: "Test whether a release is better or worse than the last, and check the gate",
		Example: "  spanmend compare v1/ v2/ --outcomes outcomes.csv --pair-by task.id\n" +
			"  spanmend compare traces/ --split-by service.version --format html > release.html",
		Args: somePaths,
	}
	flags := cmd.Flags()
	outcomesFlag(cmd, &options.OutcomesFile)
	flags.StringVar(&options.PairBy, "pair-by", "", "match tasks between the arms by this `attribute`")
	flags.StringSliceVar(&options.MixBy, "mix-by", nil, "warn if the arms' traffic differs in these `attributes`")
	flags.StringVar(&options.SplitBy, "split-by", "", "tell the arms of one archive apart by this `attribute`")
	flags.StringVar(&options.Baseline, "baseline", "", "the baseline's `value` of --split-by (default: the first seen of two)")
	flags.StringVar(&options.Candidate, "candidate", "", "the candidate's `value` of --split-by")
	complete(cmd, "split-by", "service.version")
	return reporting(cmd, &options, &options.Options, analyzer.Compare)
}
