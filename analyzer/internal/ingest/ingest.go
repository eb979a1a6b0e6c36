// Package ingest turns spans into tables, with each call counted once whatever the order of the input.
//
// The functions Tables and Judge (for annotate) run these stages in turn. Each
// stage works in parallel, is given what earlier ones returned, and knows no later one.
//
//  1. Read (read.go) digests every span of a Source (source.go), and stores the digests
//     packed in an index (index.go). No content is kept.
//  2. Reread (reread.go) digests again the spans whose content lies elsewhere: in log
//     records (logs.go), on a parent or on later spans (replies.go). Later stages that need content reread too.
//  3. Group (group.go) unpacks each trace as a tree (trace.go), along with any that share a
//     response id with it (linked.go). It merges duplicate records of a call (duplicates.go),
//     leaves out the token counts that a parent only repeats (usage.go), reports the spans whose
//     keys show a use of a model (clues.go) that nothing accounts for (unaccounted.go), and gives each span its conversation, agent
//     and attributes (ancestors.go). The result is conversations, packed again (conversation.go).
//  4. Fold (fold.go) unpacks one conversation at a time and runs the rules that need
//     history, with the content of the tool runs that the code layer asks for (toolruns.go).
//  5. Write (rows.go) turns a folded conversation into rows, with each call's outcome
//     (outcome.go) and, on request, its input by source (segments.go) and the byte at which a prompt missed the cache (offsets.go).
//     Evaluation results then go to the conversations that they judge (evaluations.go).
//
// An Excerpt (excerpt.go) runs the same stages on a few traces, and keeps their content at hand.
//
// Memory grows with the number of spans. Content that has to wait does so in temporary files (spool.go).
package ingest

import (
	"cmp"
	"context"
	"errors"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/span"
)

// Tables reads the source into tables.
func Tables(ctx context.Context, source Source, options Options) (set *tables.Set, err error) {
	var p prepared
	defer func() { err = errors.Join(err, p.close()) }()
	return p.tables(ctx, source, options, false)
}

func (p *prepared) tables(ctx context.Context, source Source, options Options, trackReplaced bool) (*tables.Set, error) {
	if err := p.prepare(ctx, source, options, trackReplaced); err != nil {
		return nil, err
	}
	// From here on each digest is freed as soon as its rows are written.
	p.index = nil
	for _, b := range p.batches {
		b.detach()
	}
	parts, misses, err := writeRows(ctx, p.batches, &p.runs, p.roots, options)
	if err != nil {
		return nil, err
	}
	set := tables.Join(p.input, parts...)
	if err := addOffsets(ctx, set, misses, p.rereader); err != nil {
		return nil, err
	}
	return addEvaluations(set, p.evaluations), nil
}

// Verdicts are the verdicts on a source's spans.
type Verdicts struct {
	Input      tables.Input
	judge      *judge.Judge
	index      *index
	replacedBy map[*storedSpan]*storedSpan
}

// Judge reads the source and judges its spans.
func Judge(ctx context.Context, source Source, options Options) (verdicts *Verdicts, err error) {
	var p prepared
	defer func() { err = errors.Join(err, p.close()) }()
	if err := p.prepare(ctx, source, options, true); err != nil {
		return nil, err
	}
	return &Verdicts{p.input, options.Judge, p.index, p.replacedBy}, foldInPlace(ctx, p.batches, &p.runs, options)
}

// Attributes returns the repair.* attributes of one of the source's spans. Copies and duplicates get the same.
func (v *Verdicts) Attributes(s *span.Span) span.Attributes {
	found := v.index.find(withID(s).Key, s.Start)
	if found == nil {
		return nil
	}
	const usualAttributes = 22
	var unpacker packed.Unpacker
	return v.judge.AppendAttributes(make(span.Attributes, 0, usualAttributes), unpacker.Unpack(&cmp.Or(v.replacedBy[found], found).Packed))
}

// prepared is what the stages before the fold leave behind.
type prepared struct {
	input      tables.Input
	index      *index
	logs       logSpool
	replies    replySpool
	rereader   rereader
	batches    []batch
	roots      map[string]rootTally
	replacedBy map[*storedSpan]*storedSpan
	runs       toolRunSpool

	evaluations []evaluation
}

// prepare runs the stages before the fold. It fills replacedBy only if trackReplaced is true.
func (p *prepared) prepare(ctx context.Context, source Source, options Options, trackReplaced bool) error {
	read, err := readSpans(ctx, source, options)
	if err != nil {
		return err
	}
	p.input, p.index, p.evaluations = read.input, read.index, read.evaluations
	p.rereader = rereader{source, read.input.Spans, &p.logs, &p.replies, options}
	if !options.Recorded {
		if read.hasContentLogs {
			if p.input.JoinedLogRecords, err = p.logs.fill(ctx, source, p.index); err != nil {
				return err
			}
		}
		if err := p.replies.fill(ctx, read.stripped, p.rereader); err != nil {
			return err
		}
		if err := digestAgain(ctx, read, p.rereader); err != nil {
			return err
		}
	}
	grouped, err := groupSpans(ctx, p.index, linkTraces(read.responses), options.Workers, trackReplaced)
	if err != nil {
		return err
	}
	grouped.addCountsTo(&p.input)
	p.batches, p.roots, p.replacedBy = inBatches(grouped.conversations, p.input.GenAISpans), grouped.roots, grouped.replacedBy
	return p.runs.fill(ctx, p.batches, p.rereader)
}

// close removes the temporary files.
func (p *prepared) close() error {
	_ = p.runs.close() // The verdicts stand even if the file cannot be removed.
	return errors.Join(p.logs.close(), p.replies.close())
}
