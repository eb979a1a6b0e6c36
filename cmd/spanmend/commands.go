package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
	"github.com/spanmend/spanmend/cmd/spanmend/internal/record"
)

func analyzeCommand() *cobra.Command {
	var options analyzer.AnalyzeOptions
	cmd := &cobra.Command{
		Use:     "analyze PATH...",
		Short:   "Report usability by layer, the two ledgers, tokens and dollars",
		Example: "  spanmend analyze traces/ --by model --since 7d",
		Args:    somePaths,
		PreRun:  collectOftenForDatabase,
	}
	cmd.Flags().StringSliceVar(&options.By, "by", nil, "split by these `keys`: model, service, version, tool, agent, hour, day, local-day, project or any attribute")
	outcomesFlag(cmd, &options.OutcomesFiles)
	cmd.Flags().StringVar(&options.PairBy, "pair-by", "", "match JUnit test cases to runs by this `attribute`")
	complete(cmd, "by", "model", "service", "version", "tool", "agent", "hour", "day", "local-day", "project")
	return reporting(cmd, &options, &options.Options, analyzer.Analyze)
}

func costCommand() *cobra.Command {
	var options analyzer.CostOptions
	cmd := &cobra.Command{
		Use:     "cost PATH...",
		Short:   "Report where tokens and dollars go, and what each change would save",
		Example: "  spanmend cost traces/\n  spanmend cost traces/ --what-if cache,model=claude-haiku-4-5\n  spanmend cost traces/ --conversation c1\n  spanmend cost ~/.claude/projects --by day",
		Args:    somePaths,
	}
	cmd.Flags().StringVar(&options.Conversation, "conversation", "", "show each turn of the conversation with this `id`, or with this trace")
	cmd.Flags().StringSliceVar(&options.By, "by", nil, "split by these `keys`: day, local-day, hour, project, model, service, version, agent or any attribute")
	complete(cmd, "by", "day", "local-day", "hour", "project", "model", "service", "version", "agent")
	cmd.Flags().StringArrayVar(&options.WhatIf, "what-if", nil,
		"price the calls again under a `change`: cache, stable-prefix, model=NAME, cap-results=TOKENS, compact-at=TOKENS or drop-unused-tools; commas combine them")
	complete(cmd, "what-if", "cache", "cache=5m", "cache=1h", "stable-prefix", "model=", "cap-results=", "compact-at=", "drop-unused-tools")
	return reporting(cmd, &options, &options.Options, analyzer.Cost)
}

func diagnoseCommand() *cobra.Command {
	var options analyzer.DiagnoseOptions
	cmd := &cobra.Command{
		Use:     "diagnose PATH...",
		Short:   "Find where failed runs first went wrong, and what to change in the harness",
		Example: "  spanmend diagnose traces/ --outcomes results.csv\n  spanmend diagnose traces/ --conversation c1",
		Args:    somePaths,
	}
	outcomesFlag(cmd, &options.OutcomesFiles)
	cmd.Flags().StringVar(&options.PairBy, "pair-by", "", "compare each failed run with the passing runs that have its value of this `attribute`")
	cmd.Flags().StringVar(&options.Conversation, "conversation", "", "show the timeline of the conversation with this `id`, or with this trace")
	return reporting(cmd, &options, &options.Options, analyzer.Diagnose)
}

func showCommand() *cobra.Command {
	var options analyzer.ShowOptions
	cmd := &cobra.Command{
		Use:   "show PATH...",
		Short: "Print a conversation with its content, and each fault beside its repair",
		Example: "  spanmend show traces/ --conversation c1\n  spanmend show traces/ --layer tool --reason truncated\n" +
			"  spanmend show traces/ --conversation c1 --against c2 --out runs.html",
		Args: somePaths,
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Conversation, "conversation", "", "show the conversation that has this `id`, or a trace or span with it; its first characters are enough")
	flags.StringVar(&options.Trace, "trace", "", "show the steps of the trace with this `id`")
	flags.StringVar(&options.Span, "span", "", "show the step with this span `id`, and those around it")
	flags.StringVar(&options.Layer, "layer", "", "show examples of the faults of the layer with this `name`, or of cache for misses")
	flags.StringVar(&options.Reason, "reason", "", "show examples of the reason, operator or cause with this `name`")
	flags.IntVar(&options.Limit, "limit", 0, "the `number` of examples (default 3)")
	flags.StringVar(&options.Against, "against", "", "set the run with this `id` beside it, and mark where their actions differ")
	flags.StringVar(&options.Baseline, "baseline", "", "look for the run of --against in this `path`")
	flags.BoolVar(&options.Full, "full", false, "fold no text")
	return reporting(cmd, &options, &options.Options, analyzer.Show)
}

func compareCommand() *cobra.Command {
	var options analyzer.CompareOptions
	cmd := &cobra.Command{
		Use:   "compare {BASELINE CANDIDATE | PATH... --split-by ATTRIBUTE}",
		Short: "Test whether a release is better or worse than the last, and check the gate",
		Example: "  spanmend compare v1/ v2/ --outcomes outcomes.csv --pair-by task.id\n" +
			"  spanmend compare v1/ v2/ --outcomes baseline=v1.xml --outcomes candidate=v2.xml --pair-by task.id --out release.html\n" +
			"  spanmend compare traces/ --split-by service.version --format html > release.html",
		Args: somePaths,
	}
	flags := cmd.Flags()
	outcomesFlag(cmd, &options.OutcomesFiles)
	flags.StringVar(&options.PairBy, "pair-by", "", "match tasks between the arms by this `attribute`")
	flags.StringSliceVar(&options.MixBy, "mix-by", nil, "warn if the arms' traffic differs in these `attributes`")
	flags.StringVar(&options.SplitBy, "split-by", "", "tell the arms of one archive apart by this `attribute`")
	flags.StringVar(&options.Baseline, "baseline", "", "the baseline's `value` of --split-by (default: the first seen of two)")
	flags.StringVar(&options.Candidate, "candidate", "", "the candidate's `value` of --split-by")
	complete(cmd, "split-by", "service.version")
	return reporting(cmd, &options, &options.Options, analyzer.Compare)
}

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
			ctx, stop := cmd.Context(), func() {}
			if !signal.Ignored(syscall.SIGHUP) { // It is ignored under nohup. Only export has files to clear away after it.
				ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
			}
			defer stop()
			return analyzer.Export(ctx, dir, paths, options)
		},
	}
	tableFlags(cmd, &options.Options)
	cmd.Flags().StringVar(&dir, "out", "", "the `folder` to write into; an earlier export there is replaced")
	cmd.Flags().StringVar(&options.Encoding, "format", "parquet", "parquet or arrow")
	cmd.Flags().StringSliceVar(&options.Attributes, "attribute", nil, "keep these `attributes`, to split, filter or pair by them later")
	outcomesFlag(cmd, &options.OutcomesFiles)
	cmd.Flags().StringVar(&options.PairBy, "pair-by", "", "match JUnit test cases to runs by this `attribute`, and keep it")
	complete(cmd, "format", "parquet", "arrow")
	_ = cmd.MarkFlagRequired("out") // Fails only for a flag that does not exist.
	return cmd
}

func recordCommand() *cobra.Command {
	var options record.Options
	cmd := &cobra.Command{
		Use:   "record --out FILE [-- COMMAND...]",
		Short: "Run a program, and keep the traces and logs that it exports",
		Long: "Run a program with its OpenTelemetry exporters pointed at a receiver on loopback and content turned on,\n" +
			"keep its traces and logs, and exit with its status. With no program, listen until interrupted.",
		Example: "  spanmend record --out run.jsonl -- opentelemetry-instrument python agent.py\n" +
			"  spanmend record --out run.jsonl -- node --require @opentelemetry/auto-instrumentations-node/register agent.js\n" +
			"  spanmend record --out run.jsonl --listen 127.0.0.1:4318",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, command []string) error {
			options.Command, options.Stdin, options.Stdout, options.Stderr = command, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
			status, err := record.Run(cmd.Context(), options)
			if status == exitDone && err != nil {
				status = exitUnusable
			}
			return exit{status, err}
		},
	}
	cmd.Flags().SetInterspersed(false) // Flags after the program's name are the program's.
	cmd.Flags().StringVar(&options.File, "out", "", "the `file` to write, as OTLP/JSON lines; an earlier recording there is added to")
	cmd.Flags().StringVar(&options.Listen, "listen", "", "the `address` to listen on (default a free loopback port, or 127.0.0.1:4318 with no program)")
	_ = cmd.MarkFlagRequired("out") // Fails only for a flag that does not exist.
	return cmd
}
