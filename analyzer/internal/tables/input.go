package tables

import (
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/internal/judge"
)

// Input says what was read to fill the tables, and what was left out.
type Input struct {
	// Spans counts all spans read, copies too.
	Spans      int64 `json:"spans"`
	GenAISpans int64 `json:"genai_spans"`
	// Files lists what was read, by name.
	Files   []archive.File   `json:"files"`
	Damaged []archive.Damage `json:"damaged"`
	// Skipped lists the files of a folder or an archive from which no telemetry was read.
	Skipped []archive.Skipped `json:"skipped"`
	// MetricRecords counts batches of metrics, which are not read.
	MetricRecords int64 `json:"metric_records"`
	// LogRecords counts log records, of which JoinedLogRecords gave content to a span.
	LogRecords       int64   `json:"log_records"`
	JoinedLogRecords int64   `json:"joined_log_records"`
	LeftOut          LeftOut `json:"left_out"`
	// EmbeddingSpans counts those of LeftOut.OtherOperations whose tokens are in the conversations' Embeddings.
	EmbeddingSpans int64 `json:"embedding_spans,omitempty"`
	// Contradictions counts those of LeftOut.Copies that name another model or response than the span whose ids and start they have.
	Contradictions int64 `json:"contradicting_copies,omitempty"`
	// Untimed and OldCounts are set on loading. OldCounts lists the corrections that stored counts may lack.
	Untimed   Untimed      `json:"impossible_times,omitzero"`
	OldCounts []Correction `json:"old_counts,omitempty"`
	// Unaccounted lists the spans that may be model calls which no figure includes. It is nil in an export that did not look for them.
	Unaccounted []Unaccounted `json:"unaccounted"`
	Unreadable  Unreadable    `json:"unreadable"`
	// Logs is set if any call is from a coding agent's log.
	Logs Logs `json:"session_logs,omitzero"`
	// Recorded is true if verdicts were taken from repair.* attributes as they stood.
	Recorded bool `json:"verdicts_recorded"`
	// RedactedAfterJudging counts spans that carry verdicts but have lost the content to judge again.
	RedactedAfterJudging int64 `json:"redacted_after_judging"`
	// Rules counts the GenAI spans under each repair.rules.
	Rules map[string]int64 `json:"rules"`
	// Attributes lists the attributes that the rows keep.
	Attributes []string `json:"kept_attributes"`
	// OutcomeFiles lists the files from which the conversations have their Outcome.
	OutcomeFiles []archive.File `json:"outcome_files,omitempty"`
	// FailedTestsWithoutRun counts the failed tests in those files that match no conversation.
	FailedTestsWithoutRun int64 `json:"failed_tests_without_run,omitempty"`
	// Evaluations counts the distinct gen_ai.evaluation.result events.
	Evaluations Evaluations `json:"evaluations,omitzero"`
	// Database is set if the spans are from one.
	Database *Database `json:"database,omitempty"`
}

// Database says how much work a database did.
type Database struct {
	// Rows counts those that all its queries returned.
	Rows int64 `json:"rows_returned"`
	// CheckedTraces is how many traces were looked for on more than one shard, if that was not all of them.
	CheckedTraces int64 `json:"traces_checked_for_sharding,omitempty"`
	// Counted is the conversations that its servers added up. If there are any, the others were
	// read span by span: a Sample of all, and some for each reason why the servers Left them.
	Counted int64            `json:"conversations_counted"`
	Sample  int64            `json:"conversations_in_sample,omitempty"`
	Left    map[string]int64 `json:"conversations_left,omitempty"`
}

// Evaluations counts evaluation results by whether the conversation that they judge was found.
type Evaluations struct {
	Matched   int64 `json:"matched"`
	Unmatched int64 `json:"unmatched"`
}

// A Correction is a change in how usage is counted.
type Correction struct {
	Of string `json:"correction"`
	// DollarsOnly is true if it leaves the numbers of tokens and calls alone.
	DollarsOnly bool `json:"dollars_only"`
}

// AddCounts adds the spans of another part of the same input, which has no files, damage or unaccounted spans of its own.
func (in *Input) AddCounts(part Input) {
	in.Spans, in.GenAISpans, in.EmbeddingSpans = in.Spans+part.Spans, in.GenAISpans+part.GenAISpans, in.EmbeddingSpans+part.EmbeddingSpans
	in.LeftOut.Add(part.LeftOut)
	in.Unreadable.Replies += part.Unreadable.Replies
	in.Unreadable.Histories += part.Unreadable.Histories
	in.Evaluations.Matched += part.Evaluations.Matched
	for rules, spans := range part.Rules {
		in.Rules[rules] += spans
	}
}

// Unread lists the skipped files that may hold spans. Like damage, they leave every figure in doubt.
func (in Input) Unread() []archive.Skipped {
	return slices.DeleteFunc(slices.Clone(in.Skipped), func(s archive.Skipped) bool { return !s.MayHoldSpans })
}

// RulesNames lists, sorted, the repair.rules under which verdicts were made.
func (in Input) RulesNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(in.Rules)), func(name string) bool { return name == "" })
}

// MixesRulesVersions reports whether the verdicts come from more than one version of the rules.
func (in Input) MixesRulesVersions() bool {
	names := in.RulesNames()
	return slices.ContainsFunc(names, func(name string) bool { return judge.RulesVersion(name) != judge.RulesVersion(names[0]) })
}

// Unreadable counts the calls whose content was recorded in a shape that is not known.
type Unreadable struct {
	Replies   int64 `json:"replies"`
	Histories int64 `json:"histories"`
}

// Logs counts what was read from coding agents' logs.
type Logs struct {
	Calls int64 `json:"calls"`
	// Errors counts the API's errors, which are no calls: a log has neither their requests nor all of them.
	Errors int64 `json:"api_errors"`
}

// LeftOut counts what would have been counted twice, and what was not asked for.
type LeftOut struct {
	// Copies are spans that were sent again.
	Copies int64 `json:"copies"`
	// Duplicates are second records of one call: another instrumentation's, or a partial one.
	Duplicates int64 `json:"twins"`
	// RepeatingParents are spans whose usage repeats that of the calls below them.
	RepeatingParents int64 `json:"repeating_parents"`
	// Passes are spans of one pass of a model within a call, whose usage is in that call's.
	Passes int64 `json:"passes"`
	// OtherOperations are spans with usage that are neither a model call nor an agent, such as embeddings.
	OtherOperations int64 `json:"other_operations"`
	// Filtered are calls and tool runs outside the time or the attribute values asked for.
	Filtered int64 `json:"filtered"`
}

// Add adds what was left out of another part of the input.
func (l *LeftOut) Add(part LeftOut) {
	l.Copies += part.Copies
	l.Duplicates += part.Duplicates
	l.RepeatingParents += part.RepeatingParents
	l.Passes += part.Passes
	l.OtherOperations += part.OtherOperations
	l.Filtered += part.Filtered
}
