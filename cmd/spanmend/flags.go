package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spanmend/spanmend/analyzer"
)

// A funcFlag is a flag whose text is parsed by a function.
type funcFlag struct {
	kind  string
	texts []string
	parse func(string) error
}

func (p *funcFlag) String() string { return strings.Join(p.texts, ",") }
func (p *funcFlag) Type() string   { return p.kind }

func (p *funcFlag) Set(text string) error {
	p.texts = append(p.texts, text)
	return p.parse(text)
}

// GetSlice returns the texts that were given, one for each use of the flag.
func (p *funcFlag) GetSlice() []string { return p.texts }

func configFlag(cmd *cobra.Command, options *analyzer.Options) {
	cmd.Flags().StringVar(&options.ConfigFile, "config", "", "YAML `file` of settings, or a collector's configuration")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml") // Fails only for a flag that does not exist.
}

func outcomesFlag(cmd *cobra.Command, paths *[]string) {
	cmd.Flags().StringArrayVar(paths, "outcomes", nil, "`file` that says which tasks succeeded: JUnit XML, or CSV with trace_id and success columns (may be repeated)")
}

// readFlags adds the flags of every command that reads traces.
func readFlags(cmd *cobra.Command, options *analyzer.Options) {
	configFlag(cmd, options)
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "exit 2 if any input is damaged, or may hold spans and cannot be read")
	cmd.Flags().IntVar(&options.Workers, "workers", 0, "`number` of readers (default one a core, up to 8 and one for each 32MiB of --memory)")
	cmd.Flags().Var(memoryFlag(&options.Memory), "memory", "work in this much memory, and keep what does not fit in the temporary folder (default 256MiB)")
}

// tableFlags adds the flags of every command that loads traces into tables.
func tableFlags(cmd *cobra.Command, options *analyzer.Options) {
	readFlags(cmd, options)
	flags := cmd.Flags()
	flags.StringVar(&options.PricesFile, "prices", "", "`file` to use in place of the embedded price table: the JSON data of genai-prices")
	flags.Var(timeFlag(&options.Since), "since", "keep spans that start at or after this time (2026-11-03, 2026-11-03T12:00Z, or 24h ago as 24h)")
	flags.Var(timeFlag(&options.Until), "until", "keep spans that start before this time")
	flags.Var(&funcFlag{kind: "key=value", parse: func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if _, twice := options.Where[key]; !ok || key == "" || twice {
			return errors.New("want key=value, and each key once")
		}
		if options.Where == nil {
			options.Where = map[string]string{}
		}
		options.Where[key] = value
		return nil
	}}, "where", "keep spans with this attribute value (may be repeated)")
	flags.Var(&funcFlag{kind: "source", parse: func(text string) error {
		if options.Recorded = text == "recorded"; !options.Recorded && text != "fresh" {
			return errors.New("want fresh or recorded")
		}
		return nil
	}}, "verdicts", "fresh judges the content; recorded counts what the processor wrote (default fresh)")
	flags.BoolVar(&options.Rejudge, "rejudge", false, "stream whole spans from ClickHouse and judge them, in place of the recorded verdicts")
	complete(cmd, "verdicts", "fresh", "recorded")
}

func complete(cmd *cobra.Command, flag string, choices ...string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// timeLayouts are read in UTC where they name no zone.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

func timeFlag(into *time.Time) pflag.Value {
	flag := &funcFlag{kind: "time"}
	flag.parse = func(text string) (err error) {
		*into, err = parseTime(text, time.Now())
		// A report's command must give the same span of time when it is run again.
		flag.texts = []string{into.Format(time.RFC3339Nano)}
		return err
	}
	return flag
}

func parseTime(text string, now time.Time) (time.Time, error) {
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1)); err == nil {
			return t.UTC(), nil
		}
	}
	hours, unit := text, time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		hours, unit = days+"h", 24
	}
	if ago, err := time.ParseDuration(hours); err == nil && ago > 0 {
		return now.Add(-ago * unit).UTC().Truncate(time.Second), nil
	}
	return time.Time{}, errors.New("want a date such as 2026-11-03, a time such as 2026-11-03T12:00Z, or an age such as 24h or 7d")
}

// commandLine rebuilds the command from its arguments and the flags that decide its result.
func commandLine(cmd *cobra.Command, args []string) []string {
	words := append(strings.Fields(cmd.CommandPath()), args...)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name == "workers" || flag.Name == "memory" || flag.Name == "out" {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(interface{ GetSlice() []string }); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			words = append(words, fmt.Sprintf("--%s=%s", flag.Name, value))
		}
	})
	return words
}

// somePaths checks that a command was given at least one PATH.
func somePaths(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name a file, a folder, or - for standard input; see %s --help", cmd.CommandPath())
	}
	return nil
}
