package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
)

// reporting makes cmd a command that writes a report: it adds the shared flags,
// which fill the options within all, and runs answer on the arguments.
func reporting[O any](cmd *cobra.Command, all *O, options *analyzer.Options, answer func(context.Context, []string, O) (*analyzer.Report, error)) *cobra.Command {
	tableFlags(cmd, options)
	format := analyzer.Table
	cmd.Flags().Var(&funcFlag{kind: "name", parse: func(name string) (err error) {
		format, err = analyzer.ParseFormat(name)
		return err
	}}, "format", "table, json, markdown, csv or html (default table)")
	complete(cmd, "format", "table", "json", "markdown", "csv", "html")
	cmd.Flags().StringVar(&options.GitRange, "git-range", "", "list the commits of this `range`, such as v1.2..v1.3")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		console := attach(cmd, options)
		options.Command = commandLine(cmd, args)
		report, err := answer(cmd.Context(), args, *all)
		console.clear()
		if err != nil {
			return err
		}
		if err := report.Write(cmd.OutOrStdout(), format); err != nil {
			return err
		}
		if !report.Passed() {
			return errGate
		}
		return nil
	}
	return cmd
}
