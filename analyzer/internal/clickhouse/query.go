package clickhouse

import (
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/spanmend/spanmend/internal/genai"
)

// A Selection says which spans to read. It selects whole traces and a margin
// of time, so the caller must still narrow the rows that it makes of them.
type Selection struct {
	Since, Until time.Time
	Where        map[string]string
	// Attributes are returned besides the repair.* attributes.
	Attributes []string
	// Rejudge returns spans with their content.
	Rejudge bool
}

// margin is read on both sides of the time asked for, so that a turn that crosses a bound is still seen whole.
const margin = time.Hour

// Both queries return the fields of a row.

// recordedQuery returns no content: of a span's attributes only repair.* and those that are
// wanted or, where the processor never saw the span or had no time for it, the dialect's own facts.
// Of events it returns only evaluation results, without their explanations.
// Other spans come only where they hold a trace's tree together, or carry an evaluation or an attribute that is wanted.
//
// Rows that are equal in every column become one, with their number. That is all that the server
// decides: whether different rows record one call is the judge's rule, which ingest applies as to files.
const recordedQuery = `
SELECT TraceId, SpanId, ParentSpanId, toUnixTimestamp64Nano(Timestamp), Duration, count(),
	SpanName, TraceState, toBool(StatusCode = 'Error'), '', ScopeName, ScopeVersion, resource, facts,
	arrayMap(e -> toInt64(0), evaluations), arrayMap(e -> @evaluation, evaluations), evaluations
FROM (
	SELECT TraceId, SpanId, ParentSpanId, Timestamp, Duration, SpanName, TraceState, StatusCode, ScopeName, ScopeVersion,
		CAST(mapFilter((k, v) -> k IN ('service.name', 'service.version') OR has(@kept, k), ResourceAttributes), 'Map(String, String)') AS resource,
		mapContains(SpanAttributes, 'repair.span.kind') AS described, @genai AS genai,
		CAST(mapFilter((k, v) -> startsWith(k, 'repair.') OR has(@kept, k) OR (NOT described AND (has(@conversation, k) OR (genai AND match(k, @facts)))),
			SpanAttributes), 'Map(String, String)') AS facts,
		CAST(arrayMap(e -> mapFilter((k, v) -> has(@results, k), e), arrayFilter((e, name) -> name = @evaluation, Events.Attributes, Events.Name)),
			'Array(Map(String, String))') AS evaluations
	FROM @spans
	WHERE @selected AND (notEmpty(facts) OR notEmpty(evaluations) OR ParentSpanId = '' OR genai
		OR (TraceId, SpanId) GLOBAL IN (SELECT TraceId, ParentSpanId FROM @spans WHERE @window))
)
GROUP BY TraceId, SpanId, ParentSpanId, Timestamp, Duration, SpanName, TraceState, StatusCode, ScopeName, ScopeVersion, resource, facts, evaluations`

// rejudgeQuery returns spans whole, with a conversation's together and in time order.
const rejudgeQuery = `
SELECT TraceId, SpanId, ParentSpanId, toUnixTimestamp64Nano(Timestamp), Duration, toUInt64(1),
	SpanName, TraceState, toBool(StatusCode = 'Error'), StatusMessage, ScopeName, ScopeVersion, ResourceAttributes, SpanAttributes,
	arrayMap(toUnixTimestamp64Nano, Events.Timestamp), Events.Name, Events.Attributes
FROM @spans
WHERE @selected
ORDER BY ServiceName, coalesce(nullIf(arrayFirst(v -> v != '', arrayMap(k -> SpanAttributes[k], @conversation)), ''), TraceId), Timestamp`

// parameters carries every value that a user gave. None becomes part of a query's text.
type parameters clickhouse.Parameters

// add returns the placeholder of a new parameter.
func (p parameters) add(value, dataType string) string {
	name := "p" + strconv.Itoa(len(p))
	p[name] = value
	return "{" + name + ":" + dataType + "}"
}

// text sends any bytes unchanged, where a String parameter would read escapes in them.
func (p parameters) text(value string) string {
	return "unhex(" + p.add(hex.EncodeToString([]byte(value)), "String") + ")"
}

func (p parameters) list(values []string) string {
	return `splitByChar('\n', ` + p.text(strings.Join(values, "\n")) + ")"
}

func (p parameters) instant(t time.Time, shift time.Duration) string {
	seconds := min(max(t.Add(shift).Unix(), 0), math.MaxInt64/int64(time.Second))
	return "toDateTime64(" + p.add(strconv.FormatInt(seconds, 10), "Int64") + ", 9, 'UTC')"
}

// query returns the query for the selection, with its parameters.
func (s Selection) query(a *address) (string, clickhouse.Parameters) {
	p := parameters{}
	spans := p.add(a.database, "Identifier") + "." + p.add(a.table, "Identifier")
	if a.cluster != "" {
		spans = fmt.Sprintf("cluster(%s, %s, %s)", p.text(a.cluster), p.text(a.database), p.text(a.table))
	}
	window := "true"
	if !s.Since.IsZero() {
		window += " AND Timestamp >= " + p.instant(s.Since, -margin)
	}
	if !s.Until.IsZero() {
		window += " AND Timestamp < " + p.instant(s.Until, margin)
	}
	// After redaction, the processor's own attributes may be all that marks a GenAI span.
	isGenAI := "arrayExists(k -> match(k, " + p.text(keyPattern(append([]string{"repair.rules"}, genai.Markers...))) + "), mapKeys(SpanAttributes))"

	// Whole traces are selected, because a span takes its conversation and attributes from its ancestors.
	conditions := []string{isGenAI}
	for _, key := range slices.Sorted(maps.Keys(s.Where)) {
		conditions = append(conditions, fmt.Sprintf("(SpanAttributes[%[1]s] = %[2]s OR ResourceAttributes[%[1]s] = %[2]s)", p.text(key), p.text(s.Where[key])))
	}
	selected := window
	for _, condition := range conditions {
		selected += fmt.Sprintf(" AND TraceId GLOBAL IN (SELECT TraceId FROM %s WHERE %s AND %s)", spans, window, condition)
	}
	text := recordedQuery
	if s.Rejudge {
		text = rejudgeQuery
	}
	return strings.NewReplacer(
		"@spans", spans, "@window", window, "@selected", selected, "@genai", isGenAI,
		"@evaluation", p.text(genai.EventEvaluation), "@results", p.list(genai.EvaluationKeys()),
		"@kept", p.list(s.Attributes), "@conversation", p.list(genai.ConversationKeys()), "@facts", p.text(keyPattern(genai.FactKeys)),
	).Replace(text), clickhouse.Parameters(p)
}

// keyPattern matches the attribute keys in a list, where one that ends in a dot is a prefix.
func keyPattern(keys []string) string {
	var patterns []string
	for _, key := range keys {
		pattern := regexp.QuoteMeta(key)
		if !strings.HasSuffix(key, ".") {
			pattern += "$"
		}
		patterns = append(patterns, pattern)
	}
	return "^(" + strings.Join(patterns, "|") + ")"
}
