package analyzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/clickhouse"
	"github.com/spanmend/spanmend/analyzer/internal/ingest"
	"github.com/spanmend/spanmend/analyzer/internal/oldcounts"
	"github.com/spanmend/spanmend/analyzer/internal/segments"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
)

// loadOptions says what a command wants of the tables beyond their usual columns.
type loadOptions struct {
	// attributes are kept on every row.
	attributes []string
	// columns, if set, are all that the command reads of the tables that they name.
	columns []tables.Selection
	// offsets asks for the byte at which a prompt that missed the cache first differs, which takes a second read.
	offsets bool
	// purposes asks what each tool run is for: an action, a look-up or a test.
	purposes bool
	// arguments asks for that too, and for the hashes of each tool run's arguments, by which runs are compared.
	arguments bool
	// sources asks for each call's input as segments that have one source.
	sources bool
	// ids, if set, lets a database return only the conversations that have one of them, or a trace or span that has.
	ids []string
	// sums, if set, lets a database count what it can.
	sums *sums
	// keep, if set, is given the source of the spans in place of closing it. An export has none.
	keep func(spanSource)
}

// A spanSource is an archive or a database.
type spanSource interface {
	ingest.Source
	Close() error
}

// release closes a source that has been read, or hands it on.
func (need loadOptions) release(source spanSource) {
	if need.keep != nil {
		need.keep(source)
		return
	}
	_ = source.Close() // Nothing was written to it.
}

// load fills the tables from archives, an export or ClickHouse, filters them, prices their calls, and warns of what it could not use.
func (r *command) load(ctx context.Context, paths []string, need loadOptions) (*tables.Set, error) {
	need.attributes = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(need.attributes), maps.Keys(r.Where)))))
	r.inputs = append(r.inputs, paths)
	read := r.ingest
	switch {
	case len(paths) > 1 && slices.ContainsFunc(paths, isExportOrDatabase):
		return nil, errors.New("an export or a database must be the only input, since a call that is also in another would count twice")
	case slices.ContainsFunc(paths, clickhouse.IsAddress):
		read = r.query
	case slices.ContainsFunc(paths, tables.IsExport):
		read = r.importExport
	}
	set, err := read(ctx, paths, need)
	if err != nil {
		return nil, err
	}
	set.Input.Untimed, set.Input.OldCounts = set.Untimed(), oldcounts.Corrections(set)
	if err := r.checkInput(set.Input); err != nil {
		return nil, err
	}
	return r.prices.Price(r.narrow(set)), nil
}

// isExportOrDatabase reports whether path names an export or a database, and not an archive.
func isExportOrDatabase(path string) bool { return clickhouse.IsAddress(path) || tables.IsExport(path) }

func (r *command) open(paths []string) (*archive.Archive, error) {
	return archive.Open(paths, archive.Options{Stdin: r.Stdin, Progress: r.Progress, Memory: r.Memory})
}

func (r *command) ingestOptions(need loadOptions) ingest.Options {
	options := ingest.Options{
		Judge: r.judge, Recorded: r.Recorded, Attributes: need.attributes, Offsets: need.offsets,
		Window: r.prices.Window, SampleRate: r.config.Sampling.Rate, Workers: r.Workers, Memory: r.Memory, Store: r.store,
	}
	if need.purposes || need.arguments {
		options.Tools = tooluse.NewCatalog(need.arguments)
		options.Judge = r.judge.ShowingTools(options.Tools)
	}
	if need.sources {
		options.Labels = segments.NewLabels()
		options.Judge = options.Judge.Labeling(options.Labels)
	}
	return options
}

func (r *command) ingest(ctx context.Context, paths []string, need loadOptions) (*tables.Set, error) {
	source, err := r.open(paths)
	if err != nil {
		return nil, err
	}
	defer need.release(source)
	options := r.ingestOptions(need)
	if !r.Recorded { // Only recorded counts can be an earlier version's, and package oldcounts reads all their columns.
		options.Columns = need.columns
	}
	return ingest.Tables(ctx, source, options)
}

func (r *command) importExport(ctx context.Context, paths []string, need loadOptions) (*tables.Set, error) {
	if r.Rejudge {
		return nil, errors.New("an export holds no content to judge again; name the archive that it was made from")
	}
	set, err := tables.Import(paths[0], r.store)
	if err != nil {
		return nil, err
	}
	if beside, err := r.open(paths); err == nil {
		if name := beside.FirstTelemetry(ctx); name != "" {
			r.warn("%s is read as an export, so archives in it, such as %s, are not read; name them to read them", paths[0], name)
		}
	}
	for _, key := range need.attributes {
		if !slices.Contains(set.Input.Attributes, key) {
			return nil, fmt.Errorf("export %s did not keep the attribute %s; export again with --attribute %[2]s", paths[0], key)
		}
	}
	if rules := set.Input.RulesNames(); !set.Input.Recorded && len(rules) > 0 && !slices.Contains(rules, r.judge.Rules()) {
		r.warn("export %s keeps the verdicts of rules %s; the present rules and settings (%s) cannot be applied to it",
			paths[0], strings.Join(rules, ", "), r.judge.Rules())
	}
	if rate := r.config.Sampling.Rate; tables.ShowsSampling(rate) {
		set = tables.Replace(set, tables.Conversations, tables.SampleRateColumn, func(b tables.Batch) func(int) float64 {
			stored := tables.SampleRateColumn.In(b)
			return func(row int) float64 { return min(rate, cmp.Or(stored(row), 1)) }
		})
	}
	return set, nil
}

func (r *command) filter() tables.Filter {
	return tables.Filter{Since: r.Since, Until: r.Until, Attributes: r.Where}
}

// narrow applies --since, --until and --where.
func (r *command) narrow(set *tables.Set) *tables.Set {
	if r.filter().KeepsAll() {
		return set
	}
	set, matched := set.Narrow(r.filter())
	if !matched && set.Input.GenAISpans > 0 {
		r.warn("no GenAI span is left after --since, --until and --where")
	}
	return set
}
