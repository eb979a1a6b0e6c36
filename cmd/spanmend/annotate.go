package main

import (
	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
)

func annotateCommand() *cobra.Command {
	var options analyzer.Options
	cmd := &cobra.Command{
		Use:     "annotate PATH...",
		Short:   "Write every span again as OTLP/JSON lines, with repair.* attributes",
		Example: "  spanmend annotate traces/ > annotated.jsonl",
		Args:    somePaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			defer attach(cmd, &options).clear()
			return analyzer.Annotate(cmd.Context(), cmd.OutOrStdout(), paths, options)
		},
	}
	readFlags(cmd, &options)
	return cmd
}
