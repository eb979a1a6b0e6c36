package main

import (
	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
)

func checkCommand() *cobra.Command {
	var options analyzer.Options
	cmd := &cobra.Command{
		Use:     "check [FILE]",
		Short:   "Judge payloads that have no trace: JSON lines in, one answer a line out",
		Example: `  echo '{"id": 1, "layer": "retrieval", "query": "how do I rotate the key", "results": 0}' | spanmend check`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Stdin = cmd.InOrStdin()
			return analyzer.Check(cmd.Context(), cmd.OutOrStdout(), append(args, "-")[0], options)
		},
	}
	configFlag(cmd, &options)
	return cmd
}
