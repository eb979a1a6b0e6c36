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

// margin is read on both sides of the time asked for, so that a turn that crosses a bound is still seen whole.
const margin = time.Hour

// plainFacts matches the keys of counts, names and ids in every dialect. They
// stand in for repair.* facts on a span that the processor never saw or had no time for.
const plainFacts = `^(gen_ai\.usage\.|llm\.token_count\.|ai\.usage\.|anthropic\.usage\.)|` +
	`^(gen_ai\.(operation\.name|provider\.name|system|agent\.name|tool\.name|(request|response)\.model|response\.(id|finish_reasons))|` +
	`(openinference|traceloop)\.span\.kind|llm\.(model_name|provider|system|request\.type)|ai\.(operationId|model\.(id|provider)|response\.id)|` +
	`span\.type|model|(input|output|cache_read|cache_creation)_tokens|error\.type)$`

// Both queries return one row for each span or request, as the fields of a row.

// recordedQuery returns no content. Copies of a span, and twins that share a
// response id and an input count, become one row: that of the span that
// checked most, with the larger of each counter. Other spans come only where
// they hold a trace's tree together or carry an attribute that is wanted.
const recordedQuery = `
WITH groupUniqArray((SpanId, ParentSpanId, toUnixTimestamp64Nano(Timestamp), Duration)) AS places
SELECT TraceId, places.1, places.2, places.3, places.4, count(),
	argMax(SpanName, checked), argMax(TraceState, checked), toBool(argMax(StatusCode, checked) = 'Error'), '', argMax(ScopeName, checked), '',
	argMax(mapFilter((k, v) -> k IN ('service.name', 'service.version') OR has(@kept, k), ResourceAttributes), checked),
	mapUpdate(argMax(facts, checked), mapApply((k, v) -> (k, toString(v)), maxMap(counters))),
	emptyArrayInt64(), emptyArrayString(), CAST([], 'Array(Map(String, String))')
FROM (
	SELECT TraceId, SpanId, ParentSpanId, Timestamp, Duration, SpanName, TraceState, StatusCode, ScopeName, ResourceAttributes,
		mapContains(SpanAttributes, 'repair.span.kind') AS described,
		CAST(mapFilter((k, v) -> startsWith(k, 'repair.') OR has(@kept, k) OR (NOT described AND (has(@conversation, k) OR match(k, @plain))),
			SpanAttributes), 'Map(String, String)') AS facts,
		mapApply((k, v) -> (k, toInt64OrZero(v)), mapFilter((k, v) -> startsWith(k, 'repair.usage.') AND endsWith(k, '_tokens'), facts)) AS counters,
		(NOT mapContains(facts, 'repair.call.reply_loss'),
			arrayCount((k, v) -> endsWith(k, '.verdict') AND v != 'unchecked', mapKeys(facts), mapValues(facts)),
			-arrayCount(k -> endsWith(k, '.skipped'), mapKeys(facts)), Duration, SpanId) AS checked,
		if(facts['repair.call.response_id'] != '' AND facts['repair.span.kind'] = 'model_call',
			('response', facts['repair.call.response_id'], facts['repair.usage.input_tokens']),
			('span', SpanId, toString(Timestamp))) AS request
	FROM @spans
	WHERE @selected AND (notEmpty(facts) OR ParentSpanId = '' OR @genai
		OR (TraceId, SpanId) GLOBAL IN (SELECT TraceId, ParentSpanId FROM @spans WHERE @window))
)
GROUP BY TraceId, request`

// rejudgeQuery returns spans whole, with a conversation's together and in time order.
const rejudgeQuery = `
SELECT TraceId, [SpanId], [ParentSpanId], [toUnixTimestamp64Nano(Timestamp)], [Duration], toUInt64(1),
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
	isGenAI := "arrayExists(k -> match(k, " + p.text(markerPattern()) + "), mapKeys(SpanAttributes))"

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
		"@kept", p.list(s.Attributes), "@conversation", p.list(genai.ConversationKeys()), "@plain", p.text(plainFacts),
	).Replace(text), clickhouse.Parameters(p)
}

// markerPattern matches the keys that mark a GenAI span, which after redaction may be only the processor's own.
func markerPattern() string {
	patterns := []string{`repair\.rules$`}
	for _, marker := range genai.Markers {
		pattern := regexp.QuoteMeta(marker)
		if !strings.HasSuffix(marker, ".") {
			pattern += "$"
		}
		patterns = append(patterns, pattern)
	}
	return "^(" + strings.Join(patterns, "|") + ")"
}
