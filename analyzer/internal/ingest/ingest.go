// Package ingest turns spans into tables, with each call counted once whatever the order of the input.
//
// It digests every span in one parallel pass and keeps no content. It then
// merges copies and twins, settles each trace's conversation and whose usage
// counts, and folds each conversation in time order. What needs content a
// second time, such as joining log records, reads the source again.
package ingest

import (
	"context"
	"errors"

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
}

type loader struct {
	source  Source
	options Options
	input   tables.Input
	// nodes has every span read, in the order of compareNodes.
	nodes          []node
	hasContentLogs bool
	logs           *logSpool
	// mergedInto leads from a twin to the digest that took in what it knew.
	mergedInto map[*judge.Digest]*judge.Digest
	roots      map[string]rootTally
}

func newLoader(source Source, options Options) *loader {
	options.Judge = options.Judge.Offline()
	return &loader{
		source: source, options: options,
		input:      tables.Input{Recorded: options.Recorded, Rules: map[string]int64{}, Attributes: append([]string{}, options.Attributes...)},
		mergedInto: map[*judge.Digest]*judge.Digest{},
		roots:      map[string]rootTally{},
	}
}

// Tables reads the source into tables.
func Tables(ctx context.Context, source Source, options Options) (set *tables.Set, err error) {
	l := newLoader(source, options)
	defer func() { err = errors.Join(err, l.logs.close()) }()
	conversations, err := l.judge(ctx)
	if err != nil {
		return nil, err
	}
	// From here on each digest is let go as soon as its rows are written.
	l.nodes, l.mergedInto = nil, nil
	builder := tables.NewBuilder()
	var misses []miss
	for i, c := range conversations {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rows := l.rows(c)
		if options.Offsets && !options.Recorded {
			misses = appendMisses(misses, rows)
		}
		builder.Add(rows)
		conversations[i] = nil
	}
	return l.withOffsets(ctx, builder.Finish(l.input), misses)
}

// Verdicts are the verdicts on a source's spans.
type Verdicts struct {
	Input  tables.Input
	loader *loader
}

// Judge reads the source and judges its spans.
func Judge(ctx context.Context, source Source, options Options) (*Verdicts, error) {
	l := newLoader(source, options)
	_, err := l.judge(ctx)
	return &Verdicts{l.input, l}, errors.Join(err, l.logs.close())
}

// Attributes returns the repair.* attributes of one of the source's spans. Copies and twins get the same.
func (v *Verdicts) Attributes(s *span.Span) span.Attributes {
	if n := v.loader.nodeOf(s); n != nil {
		return v.loader.original(n.digest).Attributes()
	}
	return nil
}

// judge returns the source's conversations with every verdict in place.
func (l *loader) judge(ctx context.Context) ([]*conversation, error) {
	if err := l.collect(ctx); err != nil {
		return nil, err
	}
	if !l.options.Recorded {
		if err := l.digestAgain(ctx); err != nil {
			return nil, err
		}
	}
	l.mergeCopies()
	conversations := l.assemble()
	runs, err := l.spoolRuns(ctx, conversations)
	defer runs.close()
	if err != nil {
		return nil, err
	}
	for _, c := range conversations {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		history := l.options.Judge.NewHistory(judge.HistoryOptions{Window: l.options.Window, Sampled: l.sampleRate(c) > 0})
		for _, m := range c.members {
			if err := runs.fold(history, m.Digest); err != nil {
				return nil, err
			}
		}
	}
	return conversations, nil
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
