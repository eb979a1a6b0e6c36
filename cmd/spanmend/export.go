package main

import (
	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
)

func exportCommand() *cobra.Command {
	var options analyzer.ExportOptions
	var dir string
	cmd := &cobra.Command{
		Use:     "export PATH... --out DIR",
		Short:   "Write the tables, without message bodies, as Parquet or Arrow IPC",
		Example: "  spanmend export traces/ --out baseline --attribute task.id",
		Args:    somePaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			defer attach(cmd, &options.Options).clear()
			return analyzer.Export(cmd.Context(), dir, paths, options)
		},
	}
	tableFlags(cmd, &options.Options)
	cmd.Flags().StringVar(&dir, "out", "", "the `folder` to write: new, empty, or an earlier export")
	cmd.Flags().StringVar(&options.Encoding, "format", "parquet", "parquet or arrow")
	cmd.Flags().StringSliceVar(&options.Attributes, "attribute", nil, "keep these `attributes`, to split, filter or pair by them later")
	complete(cmd, "format", "parquet", "arrow")
	_ = cmd.MarkFlagRequired("out") // Fails only for a flag that does not exist.
	return cmd
}
