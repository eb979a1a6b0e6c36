package main

import (
	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
)

func costCommand() *cobra.Command {
	var options analyzer.CostOptions
	cmd := &cobra.Command{
		Use:     "cost PATH...",
		Short:   "Report tokens and dollars by turn and route, cache misses and waste",
		Example: "  spanmend cost traces/\n  spanmend cost traces/ --conversation c1",
		Args:    somePaths,
	}
	cmd.Flags().StringVar(&options.Conversation, "conversation", "", "show each turn of the conversation with this `id`, or with this trace")
	return reporting(cmd, &options, &options.Options, analyzer.Cost)
}
