package analyzer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/internal/judge"
)

// A command holds its options with the configuration, the judge and the prices that follow from them.
type command struct {
	Options
	config config
	// configFile is nil if the defaults are used.
	configFile *archive.File
	judge      *judge.Judge
	prices     *price.Table
	// store holds the tables of every input, and what the answers sort.
	store *overflow.Store
	// inputs has the paths of each input that was loaded.
	inputs [][]string
	// candidate is the key=value that picks the candidate's spans, where one input holds both arms.
	candidate string
}

// workerMemory is how much of the budget each worker needs, for its buffers and its batch of conversations.
const workerMemory = 32 << 20

func newCommand(ctx context.Context, options Options) (*command, error) {
	if !options.Since.IsZero() && !options.Until.IsZero() && !options.Since.Before(options.Until) {
		return nil, errors.New("--since must be before --until")
	}
	if options.Recorded && options.Rejudge {
		return nil, errors.New("--rejudge and --verdicts recorded ask for opposite things")
	}
	if options.Memory < 0 {
		return nil, errors.New("--memory cannot be negative")
	}
	options.Memory = cmp.Or(options.Memory, DefaultMemory)
	if options.Workers <= 0 {
		options.Workers = int(max(min(int64(archive.Workers(0)), options.Memory/workerMemory), 1))
	}
	r := &command{Options: options, store: overflow.New(options.Memory)}
	r.store.StopWith(ctx.Err)
	if err := r.configure(ctx); err != nil {
		return nil, fmt.Errorf("config %s: %w", options.ConfigFile, err)
	}
	if r.PricesFile != "" {
		file, data, err := readHashed(r.PricesFile)
		if err == nil {
			r.prices, err = r.prices.From(file, data)
		}
		if err != nil {
			return nil, fmt.Errorf("prices %s: %w", r.PricesFile, err)
		}
	}
	return r, nil
}

// readHashed reads a file that a report lists for its reproduction.
func readHashed(path string) (*archive.File, []byte, error) {
	data, err := os.ReadFile(path)
	return &archive.File{Name: path, Bytes: int64(len(data)), Hash: fmt.Sprintf("sha256:%x", sha256.Sum256(data))}, data, err
}

func (r *command) configure(ctx context.Context) (err error) {
	if r.ConfigFile != "" {
		var data []byte
		if r.configFile, data, err = readHashed(r.ConfigFile); err != nil {
			return err
		}
		var warning string
		if r.config, warning, err = readConfig(ctx, data); err != nil {
			return err
		}
		if warning != "" {
			r.warn("config %s %s", r.ConfigFile, warning)
		}
	}
	if r.judge, err = judge.New(r.config.Judge); err != nil {
		return err
	}
	r.prices, err = price.New(r.config.Prices)
	return err
}

// warn passes on a warning, in which text from traces has been made safe for a terminal.
func (r *command) warn(format string, args ...any) {
	if r.Warn != nil {
		r.Warn(report.Safe(report.Shorten(fmt.Sprintf(format, args...))))
	}
}

// warnAll passes on warnings and returns them, for the report to repeat.
func (r *command) warnAll(warnings []string) []string {
	for _, warning := range warnings {
		r.warn("%s", warning)
	}
	return warnings
}
