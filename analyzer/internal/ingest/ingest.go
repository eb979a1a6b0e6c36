// Package ingest turns spans into tables, with each call counted once whatever the order of the input.
//
// The functions Tables and Judge (for annotate) run these stages in turn. Each
// stage works in parallel, is given what earlier ones returned, and knows no later one.
//
//  1. Read (read.go) digests every span of a Source (source.go), and stores the digests
//     by trace (spans.go). No content is kept.
//  2. Reread (reread.go) digests again the spans whose content lies elsewhere: in log
//     records (logs.go), on a parent or on later spans (replies.go). Later stages that need content reread too.
//  3. Group (group.go) takes each trace as a tree (trace.go), along with any that share a
//     response id with it (linked.go). It merges duplicate records of a call (duplicates.go),
//     leaves out the token counts that a parent only repeats (usage.go), reports the spans whose
//     keys show a use of a model (clues.go) that nothing accounts for (unaccounted.go), and gives each span its conversation, agent
//     and attributes (ancestors.go). The result is conversations, which are then sorted by their start (conversation.go).
//  4. Fold (fold.go) takes one conversation at a time and runs the rules that need
//     history, with the content of the tool runs that the code layer asks for (toolruns.go).
//  5. Write (rows.go) turns a folded conversation into rows, with each call's outcome
//     (outcome.go) and, on request, its input by source (segments.go) and the byte at which a prompt missed the cache (offsets.go).
//     Evaluation results then go to the conversations that they judge (evaluations.go).
//     For annotate, the folded digests are kept in place of rows (verdicts.go).
//
// An Excerpt (excerpt.go) runs the same stages on a few traces, and keeps their content at hand.
//
// Whatever grows with the input is in a spill.Map, which has a share of the memory (memory.go), and content that has to wait
// is in a temporary file (spool.go). So the stages return no errors: any failure ends their spill.Space, and they stop short.
package ingest

import (
	"context"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// Tables reads the source into tables.
func Tables(ctx context.Context, source Source, options Options) (*tables.Set, error) {
	w := workspace{spill.NewSpace(ctx), options}
	defer w.Close()
	return prepare(w, source, nil).tables()
}

// prepared is what the stages before the fold leave behind.
type prepared struct {
	rereader
	input         tables.Input
	conversations sortedConversations
	roots         map[string]rootTally
	runs          toolRunSpool
	evaluations   *evaluationSet
}

// prepare runs the stages before the fold. If seeRecords is set, spans have their records, and it is shown each conversation.
func prepare(w workspace, source Source, seeRecords func([]countedSpan)) *prepared {
	read := readSpans(w, source)
	p := &prepared{
		rereader: rereader{w, source, read.input.Spans, logSpool{newSpool[logEntry](w)}, replySpool{newSpool[replyCopy](w)}},
		input:    read.input, runs: toolRunSpool{newSpool[toolRunEntry](w)}, evaluations: read.evaluations,
	}
	if !w.options.Recorded {
		if read.hasContentLogs.Load() {
			p.input.JoinedLogRecords = p.logs.fill(source, read.spans)
		}
		p.replies.fill(read.stripped, p.rereader)
		digestAgain(read, p.rereader)
	}
	conversations, counts := groupSpans(w, read.spans, linkTraces(w, read.responses), seeRecords != nil)
	counts.addCountsTo(&p.input)
	neededRuns := newSpanMap[struct{}](w)
	p.roots, p.conversations = counts.roots, sortConversations(w, conversations, func(spans []countedSpan) {
		if addNeededRuns(neededRuns, spans, w.options.Judge); seeRecords != nil {
			seeRecords(spans)
		}
	})
	p.runs.fill(neededRuns, p.rereader)
	return p
}

// tables runs the remaining stages.
func (p *prepared) tables() (*tables.Set, error) {
	misses := newMissList(p.workspace)
	parts := writeRows(p, misses)
	if err := p.Err(); err != nil {
		return nil, err
	}
	set := withEvaluations(p.workspace, withOffsets(tables.Join(p.input, parts...), misses, p.rereader), p.evaluations)
	if err := p.Err(); err != nil {
		return nil, err
	}
	return set, nil
}
