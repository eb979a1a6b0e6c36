package main

import (
	"context"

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
	cmd.Flags().StringVar(&options.OutcomesFile, "outcomes", "", "CSV or TSV `file` with trace_id (or conversation_id) and success columns")
	cmd.Flags().StringVar(&options.Conversation, "conversation", "", "show the timeline of the conversation with this `id`, or with this trace")
	return reporting(cmd, &options.Options, func(ctx context.Context, paths []string) (*analyzer.Report, error) {
		return analyzer.Diagnose(ctx, paths, options)
	})
}
