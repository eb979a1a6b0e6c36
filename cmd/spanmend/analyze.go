package main

import (
	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
)

func analyzeCommand() *cobra.Command {
	var options analyzer.AnalyzeOptions
	cmd := &cobra.Command{
		Use:     "analyze PATH...",
		Short:   "Report usability by layer, the two ledgers, tokens and dollars",
		Example: "  spanmend analyze traces/ --by model --since 7d",
		Args:    somePaths,
	}
	cmd.Flags().StringSliceVar(&options.By, "by", nil, "split by these `keys`: model, service, version, tool, agent, hour, day or any attribute")
	outcomesFlag(cmd, &options.OutcomesFile)
	complete(cmd, "by", "model", "service", "version", "tool", "agent", "hour", "day")
	return reporting(cmd, &options, &options.Options, analyzer.Analyze)
}
