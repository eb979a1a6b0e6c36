package main

import (
	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
)

func diagnoseCommand() *cobra.Command {
	var options analyzer.DiagnoseOptions
	cmd := &cobra.Command{
		Use:     "diagnose PATH...",
		Short:   "Find where failed runs first went wrong, and what to change in the harness",
		Example: "  spanmend diagnose traces/ --outcomes results.csv\n  spanmend diagnose traces/ --conversation c1",
		Args:    somePaths,
	}
	outcomesFlag(cmd, &options.OutcomesFile)
	cmd.Flags().StringVar(&options.Conversation, "conversation", "", "show the timeline of the conversation with this `id`, or with this trace")
	return reporting(cmd, &options, &options.Options, analyzer.Diagnose)
}
