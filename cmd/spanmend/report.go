package main

import (
	"context"
	"errors"
	"io"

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
	var files []outFile
	cmd.Flags().Var(&funcFlag{kind: "[format=]file", parse: func(text string) error {
		file, err := parseOut(text)
		files = append(files, file)
		return err
	}}, "out", "also write the report to this file, in the format of its extension (may be repeated)")
	cmd.Flags().StringVar(&options.GitRange, "git-range", "", "list the commits of this `range`, such as v1.2..v1.3")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkOut(cmd, args, files); err != nil {
			return err
		}
		console := attach(cmd, options)
		options.Command = commandLine(cmd, args)
		report, err := answer(cmd.Context(), args, *all)
		console.clear()
		if err != nil {
			return err
		}
		// The files come first, since a closed pipe on standard output ends the program.
		for _, file := range files {
			err = errors.Join(err, file.write(cmd.Context(), report))
		}
		if err := errors.Join(err, report.Write(untilDone{cmd.Context(), cmd.OutOrStdout()}, format)); err != nil {
			return err
		}
		if !report.Passed() {
			return errGate
		}
		return nil
	}
	return cmd
}

// untilDone is a writer that fails once its context has ended, so that a signal stops a long report.
type untilDone struct {
	ctx context.Context
	to  io.Writer
}

func (w untilDone) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}
