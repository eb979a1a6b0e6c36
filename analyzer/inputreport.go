package analyzer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
)

// shownProblems is how many damaged places and skipped files get a warning each. JSON lists them all.
const shownProblems = 10

// checkInput warns of what could not be used, and refuses input that gives no result.
func (r *command) checkInput(input tables.Input) error {
	for _, damage := range input.Damaged[:min(len(input.Damaged), shownProblems)] {
		r.warn("%s", describeDamage(damage))
	}
	unread, others := input.Unread(), otherSkipped(input)
	if input.Logs.Calls > 0 {
		// A coding agent's folder is full of notes, saved results and sessions that made no call.
		others = slices.DeleteFunc(others, func(s archive.Skipped) bool { return !strings.Contains(s.File, ".jsonl") || s.HoldsNothing() })
	}
	skipped := slices.Concat(unread, others)
	for _, s := range skipped[:min(len(skipped), shownProblems)] {
		r.warn("%s was skipped: %s", s.File, s.Reason)
	}
	if more := max(len(input.Damaged)-shownProblems, 0) + max(len(skipped)-shownProblems, 0); more > 0 {
		r.warn("and %d more like these, which --format json lists under input", more)
	}
	switch {
	case input.Spans == 0 && input.LogRecords+input.MetricRecords > 0:
		return errors.New("the input holds logs or metrics but no spans; name the trace files too")
	case input.Spans == 0:
		return errors.New("the input holds no spans")
	case r.Strict && len(input.Damaged) > 0:
		return fmt.Errorf("the input is damaged in %s, and --strict is set", report.Plural(len(input.Damaged), "place"))
	case r.Strict && len(unread) > 0:
		return fmt.Errorf("%s may hold spans and went unread, and --strict is set", report.Plural(len(unread), "file"))
	}
	r.warnAll(inputWarnings(input))
	return nil
}

// otherSkipped lists the skipped files that are not among Input.Unread.
func otherSkipped(input tables.Input) []archive.Skipped {
	return slices.DeleteFunc(slices.Clone(input.Skipped), func(s archive.Skipped) bool { return s.MayHoldSpans })
}

func describeDamage(d archive.Damage) string {
	place := fmt.Sprintf("%s: byte %d", d.File, d.Offset)
	if d.Line > 0 {
		place = fmt.Sprintf("%s:%d", d.File, d.Line)
	}
	text := place + ": " + d.Problem
	if d.BytesLost > 0 {
		text += "; " + report.Plural(d.BytesLost, "byte") + " lost"
	}
	if d.Spans > 0 {
		text += "; kept " + describeKept(d.Kept)
	}
	return text
}

// describeKept names the spans of cut records, with what they lack.
func describeKept(k archive.Kept) string {
	text := report.Plural(k.Spans, "complete span")
	if k.NoResource > 0 {
		text += fmt.Sprintf(", %s with no resource (so no service or version)", report.Number(k.NoResource))
	}
	if k.NoScope > 0 {
		text += fmt.Sprintf(", %s with no scope (so the dialect may be misread)", report.Number(k.NoScope))
	}
	return text
}

// unaccountedTexts completes "N spans of scope S", for each reason.
var unaccountedTexts = map[tables.UnaccountedReason]string{
	tables.TokensWithoutCall: "with token counts that no counted call accounts for",
	tables.ModelWithoutCall:  "with a model's name but no counted call",
	tables.UnreadTokens:      "counted as calls, but with a token count under an unknown key",
}

func lacksSpans(group tables.Unaccounted) bool { return group.Reason == tables.TraceWithoutSpans }

func describeUnaccounted(group tables.Unaccounted) string {
	if lacksSpans(group) {
		return fmt.Sprintf("The input lists %s, such as %s, without their observations, which hold the calls. Add those: from Langfuse's /api/public/observations or /api/public/traces/ID, or an export of its observations table.",
			report.Plural(group.Spans, "trace"), group.Example.Trace)
	}
	scope, example := "no scope", group.Example
	if group.Reason == tables.OverwrittenCalls {
		return fmt.Sprintf("The figures may be incomplete: on %s of the application, such as %s in trace %s, LiteLLM wrote each call over the one before, and only the last is known. To record them all, %s.",
			report.Plural(group.Spans, "span"), example.Span, example.Trace, genai.RemedyForOverwriting)
	}
	if group.Reason == tables.SplitReplies {
		return fmt.Sprintf("The number of calls may be too high: it includes %s such as %q (span %s in trace %s), of which earlier versions of LangSmith's integration for the Claude Agent SDK write one for each block of a reply. Upgrade langsmith.",
			report.Plural(group.Spans, "span"), example.Name, example.Span, example.Trace)
	}
	if group.Scope != "" {
		scope = fmt.Sprintf("scope %q", group.Scope)
	}
	return fmt.Sprintf("The figures may be incomplete: %s of %s %s, such as %q (span %s in trace %s, attribute %q). docs/dialects.md says which keys are read.",
		report.Plural(group.Spans, "span"), scope, unaccountedTexts[group.Reason], example.Name, example.Span, example.Trace, example.Attribute)
}

// inputWarnings returns the warnings that concern the input as a whole.
func inputWarnings(input tables.Input) []string {
	var warnings []string
	if input.GenAISpans == 0 && input.RedactedAfterJudging == 0 && !slices.ContainsFunc(input.Unaccounted, lacksSpans) {
		warnings = append(warnings, fmt.Sprintf("None of the %s is a GenAI span in a known dialect; docs/dialects.md lists them.", report.Plural(input.Spans, "span")))
	}
	for _, group := range input.Unaccounted[:min(len(input.Unaccounted), shownProblems)] {
		warnings = append(warnings, describeUnaccounted(group))
	}
	if more := len(input.Unaccounted) - shownProblems; more > 0 {
		warnings = append(warnings, fmt.Sprintf("More such spans are in %s, which --format json lists under input.unaccounted.", report.Plural(more, "further group")))
	}
	if copies := input.Contradictions; copies > 0 {
		warnings = append(warnings, fmt.Sprintf("The figures may be wrong: %s with the ids and start of another span, but another model or response id, counted as its copy. Read apart any inputs that reuse ids.",
			report.Plural(copies, "span")))
	}
	if calls := input.Unreadable.Replies; calls > 0 {
		warnings = append(warnings, fmt.Sprintf("The reply of %s is in an unknown shape, and is unchecked.", report.Plural(calls, "call")))
	}
	if calls := input.Unreadable.Histories; calls > 0 {
		warnings = append(warnings, fmt.Sprintf("The input messages of %s are in an unknown shape, so loops, repeated calls and cache misses may go unseen there.", report.Plural(calls, "call")))
	}
	if failures := input.Logs.Errors; failures > 0 {
		warnings = append(warnings, fmt.Sprintf("The logs record %s of the API, such as an overload or a usage limit. They show no request, so the counts of calls and of failures leave them out.",
			report.Plural(failures, "error")))
	}
	if input.RedactedAfterJudging > 0 {
		warnings = append(warnings, fmt.Sprintf("The content of %s was removed after the processor judged it. Use --verdicts recorded to count those verdicts.",
			report.Plural(input.RedactedAfterJudging, "span")))
	}
	if never := input.Rules[""]; input.Recorded && never > 0 {
		warnings = append(warnings, fmt.Sprintf("%s never passed the processor, so no verdicts are recorded there. Judge the content instead: with --rejudge for ClickHouse, else without --verdicts recorded.", report.Plural(never, "GenAI span")))
	}
	if untimed := input.Untimed; untimed.Conversations > 0 {
		warnings = append(warnings, fmt.Sprintf("Impossible times in %s, such as %.80q: a span's start or end is missing or not in Unix nanoseconds, or it ends before it starts or months later. What needs those times is left unknown.",
			report.Plural(untimed.Conversations, "conversation"), untimed.Example))
	}
	if old := input.OldCounts; len(old) > 0 {
		warnings = append(warnings, fmt.Sprintf("An earlier version stored these counts, so tokens or dollars may be wrong for %s, which it read differently. To be sure of them, %s.",
			report.JoinFirst(old, len(old), func(c tables.Correction) string { return c.Of }), gate.JudgeAfresh))
	}
	var mixed []string
	for _, rules := range input.RulesNames() {
		mixed = append(mixed, fmt.Sprintf("%s (%s)", rules, report.Plural(input.Rules[rules], "span")))
	}
	if len(mixed) > 1 {
		warnings = append(warnings, "The recorded verdicts were made under different rules: "+strings.Join(mixed, ", ")+".")
	}
	return warnings
}

// inputCaveats returns what a reader of the report must know about its input.
func inputCaveats(input tables.Input) []string {
	caveats := inputWarnings(input)
	if input.Logs.Calls > 0 {
		caveats = append(caveats,
			"A coding agent's log does not show each request's system prompt and tools, so a change in them cannot be named as the cause of a cache miss, and arguments are checked only as far as the agent refused them.",
			"The agent's side calls, such as for titles and often for a compaction's summary, are not in its log. Dollars are at the API's prices, whatever a subscription charges.")
	}
	if db := input.Database; db != nil && db.Counted > 0 {
		caveats = append(caveats, fmt.Sprintf("ClickHouse counted %s. Totals, verdicts and the gate cover all, but the figures by turn and by step are from a sample of %s; add sample=all to the address for those of all.",
			report.Plural(db.Counted, "conversation"), report.Number(db.Sample)))
	}
	if db := input.Database; db != nil && db.CheckedTraces > 0 {
		caveats = append(caveats, fmt.Sprintf("Each shard worked by itself, after a check on %s, and on some conversations and response ids, found none spread over shards. A rare one that is may count twice, or without its conversation.", report.Plural(db.CheckedTraces, "trace")))
	}
	if len(input.Damaged) > 0 {
		var lost int64
		var kept archive.Kept
		for _, damage := range input.Damaged {
			lost += damage.BytesLost
			kept.Add(damage.Kept)
		}
		missing := "Whatever was lost there is"
		if lost > 0 {
			missing = "The " + report.Plural(lost, "byte") + " lost there are"
		}
		caveats = append(caveats, fmt.Sprintf("The input is damaged in %s, the first in %s. %s in no figure.",
			report.Plural(len(input.Damaged), "place"), input.Damaged[0].File, missing))
		if kept.Spans > 0 {
			caveats = append(caveats, "From records that end early, the figures count "+describeKept(kept)+".")
		}
	}
	if unread := input.Unread(); len(unread) > 0 {
		caveats = append(caveats, fmt.Sprintf("%s may hold spans that are in no figure, such as %s: %s.", report.Plural(len(unread), "file"), unread[0].File, unread[0].Reason))
	}
	if others := otherSkipped(input); len(others) > 0 {
		caveats = append(caveats, fmt.Sprintf("%s gave no spans in a known format, such as %s.", report.Plural(len(others), "file"), others[0].File))
	}
	return caveats
}

// describeInput says in one line what was read.
func describeInput(input tables.Input) string {
	text := report.Plural(input.Spans, "span") + " in " + report.Plural(len(input.Files), "file")
	if input.Recorded {
		text += ", with the verdicts that the processor recorded"
	}
	return text
}

// leftOutSection says what was not counted and why. It is empty if all was.
func leftOutSection(input tables.Input) report.Section {
	table := report.Table{Columns: report.Columns(">Count", "Not counted")}
	for _, row := range []struct {
		count int64
		what  string
	}{
		{input.LeftOut.Copies, "spans that were sent again"},
		{input.LeftOut.Duplicates, "second records of one request, merged into the first"},
		{input.LeftOut.RepeatingParents, "parent spans whose usage repeats that of their calls"},
		{input.LeftOut.Passes, "spans of passes within a request, whose tokens count with that request"},
		{input.LeftOut.OtherOperations, "spans with usage that are no model call, such as embeddings"},
		{input.LeftOut.Filtered, "calls and tool runs outside --since, --until or --where"},
		{input.MetricRecords, "batches of metrics"},
	} {
		if row.count > 0 {
			table.Rows = append(table.Rows, []report.Cell{report.Int(row.count), report.Text(row.what)})
		}
	}
	return report.Section{Title: "Left out", Blocks: []report.Block{table}}
}
