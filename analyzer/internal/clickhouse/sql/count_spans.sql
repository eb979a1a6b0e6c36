{{/* Makes each span a node of its trace's tree, and each that the processor described a record. Texts become hashes, with 0 for none. */}}
{{define "countSpans"}}
stored AS (
	SELECT TraceId, SpanId, ParentSpanId, SpanName, TraceState, Duration, toUnixTimestamp64Nano(Timestamp) AS start, {{template "failed"}} AS has_error,
		{{template "described" .}} AS described, {{template "marked" .}} AS marked, {{template "carries" .}} AS carries, arrayUniq({{template "evaluations" .}}) AS evaluations,
		arrayExists(key -> (startsWith(key, 'repair.') OR {{isOneOf markers}}) AND key NOT IN ({{list conversationKeys}}), {{template "keys" .}}) AS needs_description,
		{{template "keptResource" .}} AS resource,
		mapFilter((key, value) -> key IN ({{list readKeys}}, {{list conversationKeys}}, {{list verdictKeys}}, {{list toolKeys}}) OR has({{.Kept}}, key), {{template "attributes" .}}) AS a
	FROM {{.Table}} WHERE {{.Window}}
),
{{/* An unknown count is -1. counts is in the order of counterNames. */}}
named AS (
	SELECT *, {{template "conversation" "a"}} AS conversation_id, tryBase64URLDecode({{a "thread"}}) AS thread, has_error OR {{a "failure"}} != '' AS failed,
		{{range strings "kind" "flags" "replyLoss" "dialect" "operation" "responseModel" "requestModel" "extras" "basis" "responseID" "agent" "rules" "cancelled"}}{{a .}} AS {{.}}, {{end}}
		{{a "messages"}} NOT IN ('', '0:') AS has_messages, ifNull(toInt64OrNull({{a "statedTotal"}}), -1) AS stated,
		arrayMap(text -> ifNull(toInt64OrNull(text), -1), [{{range $i, $name := counterNames}}{{if $i}}, {{end}}{{a $name}}{{end}}]) AS counts
	FROM stored
),
measured AS (
	SELECT *, counts[1] AS input, counts[3] AS output, greatest(counts[1], counts[2], counts[3]) >= 0 AS reports, greatest(counts[4], 0) AS read, greatest(counts[5], 0) AS written,
		kind = 'other' AND counts[3] <= 0 AND positionCaseInsensitive(operation, 'embed') > 0 AS embeds,
		counts[3] > 0 AND kind != 'model_call' AND (operation = {{literal agent}} OR concat(responseModel, requestModel) = '') AS aggregate,
		cityHash64({{a "provider"}}, {{a "server"}}, responseModel, requestModel, extras) AS route
	FROM named
),
{{/*
A record is a call, a tool run, a total (any other span with output, which may repeat that of its calls), on the side (input alone, as in embeddings), or other.
A total that repeats nothing counts as a call, unless it is an aggregate.
alike is what its verdicts, outcome and price depend on. completeness ranks two records of a call as Digest.completeness does.
*/}}
each_span AS (
	SELECT TraceId, described, marked, carries, evaluations, {{hash "conversation_id"}} AS conversation,
		if(kind = 'model_call', {{hash "responseID"}}, 0) AS response,
		{{tuple "id UInt64" (hash "SpanId")
			"parent UInt64" (hash "ParentSpanId")
			"described UInt8" "described"
			"needed UInt8" "marked OR notEmpty(a) OR evaluations > 0 OR ParentSpanId = ''"
			"own Array(UInt64)" (include "own" .)}} AS node,
		{{tuple "id UInt64" (hash "SpanId")
			"span String" "SpanId"
			"start Int64" "start"
			"end Int64" "start + Duration"
			kindField "multiIf(kind = 'model_call', 'call', kind = 'tool_run', 'run', output > 0, 'total', reports OR embeds, 'side', 'other')"
			"alike UInt64" (include "alike" .)
			"route UInt64" "route"
			"service UInt64" "cityHash64(resource['service.name'])"
			"dialect UInt64" "cityHash64(dialect)"
			"sampling UInt64" `cityHash64(replaceRegexpAll(extract(TraceState, '(?:^|,)\\s*ot=([^,]*)'), 'rv:\\w*', ''))`
			"response UInt64" (printf "if(kind = 'tool_run', %s, %s)" (thread "thread" "runID") (hash "responseID"))
			"tool UInt64" (printf "cityHash64(%s)" (a "tool"))
			"response_model UInt64" (hash "responseModel")
			"request_model UInt64" (hash "requestModel")
			"agent UInt64" (hash "agent")
			"place UInt64" (printf "cityHash64(agent, %s, ParentSpanId)" (a "system"))
			"completeness UInt8" (include "completeness" .)
			"counts Array(Int64)" "counts"
			"thread String" "thread"
			"rules String" "rules"
			"failed UInt8" "failed"
			"errored UInt8" "failed AND cancelled != 'true'"
			"embeds UInt8" "embeds"
			"aggregate UInt8" "aggregate"
			"estimated UInt8" (printf "basis = %s" (literal estimated))
			"carries_history UInt8" `position(flags, '"carries_history"') > 0`
			"has_content UInt8" (printf "has_messages OR replyLoss != %s" (literal notRecorded))
			"bad_reply UInt8" (printf "replyLoss = %s" (literal unreadable))
			"bad_history UInt8" `position(flags, '"history_unreadable"') > 0`
			"has_verdict UInt8" (printf "arrayExists(key -> key IN (%s), mapKeys(a))" (list layerKeys))
			"judged UInt32" (include "judged" .)
			"resource Array(UInt64)" (include "fromResource" .)}} AS record,
		multiIf(
			NOT described AND needs_description OR described AND kind NOT IN ('model_call', 'tool_run', 'container', 'retrieval', 'memory', 'other', 'model_pass'), 'not-described',
			SpanId = '' OR TraceId = '', 'odd-ids',
			NOT described, '',
			NOT ({{possibleTimes "start" "Duration"}}), 'impossible-times',
			kind = 'model_pass' OR dialect IN ({{list ownRuleDialects}}) OR basis = {{literal streamStart}} OR operation = {{literal execution}} AND failed
				OR SpanName = {{literal blockSpan}} AND (output < 0 OR basis = {{literal estimated}}), 'dialect',
			{{a "statedUSD"}} != '' OR {{a "unexplained"}} != ''
				OR stated >= 0 AND (input < 0 OR output < 0 AND NOT embeds OR NOT has([0, read, read + written], input + greatest(output, 0) - stated)), 'stated-totals',
			{{a "passes"}} != '' OR position(extras, '{', 2) > 0 OR concat({{a "audioInput"}}, {{a "audioCacheRead"}}, {{a "audioOutput"}}) NOT IN ('', '0', '00', '000'), 'priced-alone',
			arrayMin(counts) < -1 OR arrayMax(counts) > {{maxCount}} OR embeds AND counts[2] >= 0, 'impossible-counts',
			kind = 'tool_run' AND reports OR kind != 'model_call' AND output <= 0 AND NOT embeds
				AND (reports AND kind != 'other' OR positionCaseInsensitive(concat(responseModel, requestModel), 'embed') > 0), 'parent-usage',
			'') AS span_reason
	FROM measured
)
{{end}}

{{define "alike"}}cityHash64(route, kind, dialect, replyLoss, basis, failed, cancelled, rules, has_messages, embeds, aggregate, input >= 0, responseID != '', {{a "toolCalls"}} != '', {{a "finish"}},
	position(flags, '"empty_reply"') > 0, position(flags, '"compacted"') > 0,
	mapFilter((key, value) -> key IN ({{list verdictKeys}}{{if .Tool}}, {{list toolKeys}}{{end}}), a){{if .Version}}, resource['service.version']{{end}}){{end}}

{{define "completeness"}}32 * (replyLoss = '') + 16 * {{trait "thread" "recorded"}} + 8 * {{trait "thread" "showsCalls"}} + 4 * {{trait "thread" "showsSignatures"}}
	+ 2 * ({{a "tools"}} != '') + ({{a "messages"}} != ''){{end}}

{{/* One bit for each kind of verdict that the gate counts. */}}
{{define "judged"}}0{{range $i, $condition := .Judged}} + bitShiftLeft(toUInt32({{$condition}}), {{$i}}){{end}}{{end}}

{{/* The values that are Inherited: on the span itself, and on its resource. */}}
{{define "own"}}[if(described, {{hash "agent"}}, 0){{range .Attributes}}, {{hash (printf "a[%s]" .)}}{{end}}]{{end}}
{{define "fromResource"}}[0{{range .Attributes}}, {{hash (printf "resource[%s]" .)}}{{end}}]{{end}}
