// Package ingest turns spans into tables, with each call counted once whatever the order of the input.
//
// It digests every span in one pass, and keeps the digests packed in an index
// and no content. It then unpacks one group of traces at a time, to merge copies
// and twins and to settle each span's conversation and whose usage counts, and
// last one conversation at a time, to fold it in time order. Every stage runs in
// parallel. What needs content a second time, such as joining log records, reads the source again.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A Source gives the same spans each time that it is read, and perhaps more.
// Spans that its summary counts but that it does not hand on are copies.
type Source interface {
	// Read hands the spans to one visitor for each worker.
	Read(context.Context, func() archive.Visitor) (archive.Summary, error)
	// ReadInOrder hands them to one visitor, in the order of the input.
	ReadInOrder(context.Context, archive.Visitor) (archive.Summary, error)
}

// Options says how to judge spans and what to keep of them.
type Options struct {
	Judge *judge.Judge
	// Recorded takes verdicts from repair.* attributes instead of judging.
	Recorded bool
	// Attributes lists the attributes that rows keep.
	Attributes []string
	// Offsets finds the byte at which a prompt that missed the cache first differs.
	Offsets bool
	// Window returns a model's context window, or 0.
	Window func(provider, model string) int64
	// SampleRate is the share of traces that the source keeps, or 0 if that is not known.
	SampleRate float64
	// Workers is the number of goroutines for the work that follows reading. It never changes a result.
	Workers int
}

type loader struct {
	source  Source
	options Options
	input   tables.Input
	index   index
	// responses and bequeathing are those of all collectors.
	responses      []response
	bequeathing    []span.TraceID
	hasContentLogs bool
	logs           *logSpool
	runs           *runSpool
	roots          map[string]rootTally
	// successors is that of all settlements, or nil if it is not wanted.
	successors map[*record]*record
}

func newLoader(source Source, options Options) *loader {
	options.Judge = options.Judge.Offline()
	return &loader{
		source: identified{source}, options: options,
		input: tables.Input{Recorded: options.Recorded, Rules: map[string]int64{}, Attributes: append([]string{}, options.Attributes...)},
		roots: map[string]rootTally{},
	}
}

// Tables reads the source into tables.
func Tables(ctx context.Context, source Source, options Options) (set *tables.Set, err error) {
	l := newLoader(source, options)
	defer func() { err = errors.Join(err, l.close()) }()
	shares, err := l.prepare(ctx)
	if err != nil {
		return nil, err
	}
	// From here on each digest is let go as soon as its rows are written.
	l.index = index{}
	for _, s := range shares {
		s.ownRecords()
	}
	parts, misses := make([]tables.Part, len(shares)), make([][]miss, len(shares))
	err = inParallel(ctx, options.Workers, len(shares), func(w *rowWriter, i int) error {
		if w.builder == nil {
			w.builder = tables.NewBuilder()
		}
		w.builder.Start(shares[i].first)
		for at, c := range shares[i].conversations {
			members, err := l.fold(&w.desk, c)
			if err != nil {
				return err
			}
			rows := w.write(l, c, members)
			if options.Offsets && !options.Recorded {
				misses[i] = appendMisses(misses[i], rows)
			}
			w.builder.Add(rows)
			shares[i].conversations[at] = nil
		}
		parts[i] = w.builder.Cut()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l.withOffsets(ctx, tables.Join(l.input, parts...), slices.Concat(misses...))
}

// Verdicts are the verdicts on a source's spans.
type Verdicts struct {
	Input      tables.Input
	index      *index
	successors map[*record]*record
}

// Judge reads the source and judges its spans.
func Judge(ctx context.Context, source Source, options Options) (verdicts *Verdicts, err error) {
	l := newLoader(source, options)
	defer func() { err = errors.Join(err, l.close()) }()
	l.successors = map[*record]*record{}
	shares, err := l.prepare(ctx)
	if err != nil {
		return nil, err
	}
	type repacker struct {
		desk
		judge.Packer
	}
	err = inParallel(ctx, options.Workers, len(shares), func(r *repacker, i int) error {
		for _, c := range shares[i].conversations {
			members, err := l.fold(&r.desk, c)
			if err != nil {
				return err
			}
			for at, e := range c.entries {
				e.record.Packed = r.Pack(members[at].Digest)
			}
		}
		return nil
	})
	return &Verdicts{l.input, &l.index, l.successors}, err
}

// Attributes returns the repair.* attributes of one of the source's spans. Copies and twins get the same.
func (v *Verdicts) Attributes(s *span.Span) span.Attributes {
	found := v.index.find(withID(s).Key, s.Start)
	if found == nil {
		return nil
	}
	var unpacker judge.Unpacker
	return unpacker.Unpack(&cmp.Or(v.successors[found], found).Packed).Attributes()
}

// prepare reads the source, and returns its conversations in order and ready to be folded.
func (l *loader) prepare(ctx context.Context) ([]share, error) {
	if err := l.collect(ctx); err != nil {
		return nil, err
	}
	if !l.options.Recorded {
		if err := l.digestAgain(ctx); err != nil {
			return nil, err
		}
	}
	// No more digests are made, so the table by which they share their links can go.
	l.options.Judge = l.options.Judge.Offline()
	conversations, err := l.assemble(ctx)
	if err != nil {
		return nil, err
	}
	sortConversations(conversations)
	shares := l.shares(conversations)
	runs, err := l.runsToReread(ctx, shares)
	if err != nil {
		return nil, err
	}
	l.runs, err = l.spoolRuns(ctx, runs)
	return shares, err
}

// close removes the temporary files.
func (l *loader) close() error {
	l.runs.close()
	return l.logs.close()
}

func (l *loader) noteSummary(summary archive.Summary) {
	in := &l.input
	in.Spans, in.LogRecords, in.MetricRecords = summary.Spans, summary.LogRecords, summary.MetricRecords
	in.Files, in.Damaged, in.Skipped = []tables.File{}, []tables.Damage{}, []tables.Skipped{}
	for _, file := range summary.Files {
		in.Files = append(in.Files, tables.File(file))
	}
	for _, damage := range summary.Damaged {
		in.Damaged = append(in.Damaged, tables.Damage(damage))
	}
	for _, skipped := range summary.Skipped {
		in.Skipped = append(in.Skipped, tables.Skipped(skipped))
	}
}
