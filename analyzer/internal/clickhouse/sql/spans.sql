{{/*
Each row of this query is one or more spans, in RowBinary as row.go reads them.
Whole traces are selected, because a span takes its conversation and attributes from its ancestors.
*/}}
{{define "selected"}}{{.Window}}
	{{- if .Listed}} AND TraceId IN listed_traces
	{{- else}} AND TraceId {{.In}} (SELECT TraceId FROM {{.Table}} WHERE {{.Window}} AND {{template "marked" .}})
		{{- range .Where}} AND TraceId {{$.In}} (SELECT TraceId FROM {{$.Table}} WHERE {{$.Window}}
			AND ({{template "attributes" $}}[{{.Key}}] = {{.Value}} OR {{template "resource" $}}[{{.Key}}] = {{.Value}})){{end}}
	{{- end}}
{{- end}}

{{define "common"}}TraceId, SpanId, ParentSpanId, toUnixTimestamp64Nano(Timestamp), toUInt64(Duration), toUInt8({{template "failed"}}),
	CAST(SpanName, 'String'), TraceState, ScopeName, ScopeVersion{{end}}

{{/* Whole spans, with a conversation's together and in time order, in which the judge parses least. */}}
{{define "whole"}}
SELECT formatRowNoNewline('RowBinary', {{template "common"}}, StatusMessage, {{template "resource" .}}, {{template "attributes" .}},
	arrayZip(Events.Name, arrayMap(toUnixTimestamp64Nano, Events.Timestamp), arrayMap(event -> {{template "event" .}}, Events.Attributes))) AS spans
FROM {{.Table}}
WHERE {{template "selected" .}}
ORDER BY ServiceName, coalesce(nullIf({{template "conversation" (include "attributes" .)}}, ''), TraceId), Timestamp
{{end}}

{{/*
Spans without their content: of the attributes only repair.* and those that are wanted or, where the processor never saw
the span or had no time for it, the dialect's own facts. Other spans come only where they hold a trace's tree together.
*/}}
{{define "narrow"}}
WITH {{template "described" .}} AS described, {{template "marked" .}} AS marked, {{template "evaluations" .}} AS evaluations,
	mapFilter((key, value) -> startsWith(key, 'repair.') OR has({{.Kept}}, key)
		OR NOT described AND (key IN ({{list conversationKeys}}) OR marked AND ({{isOneOf factKeys}})), {{template "attributes" .}}) AS facts
SELECT {{if .ByConversation}}TraceId, {{template "conversation" "facts"}} AS conversation, {{end}}formatRowNoNewline('RowBinary', {{template "common"}}, '',
	{{template "keptResource" .}}, facts,
	arrayMap(result -> ({{literal evaluationEvent}}, toInt64(0), result), evaluations)) AS spans
FROM {{.Table}}
WHERE {{template "selected" .}} AND (notEmpty(facts) OR notEmpty(evaluations) OR ParentSpanId = '' OR marked
	OR cityHash64(TraceId, SpanId) {{.In}} (SELECT cityHash64(TraceId, ParentSpanId) FROM {{.Table}} WHERE {{template "selected" .}}))
{{end}}

{{define "spans"}}
{{template "onEachShard" .}}
{{if .Rejudge}}{{template "whole" .}}
{{else if .ByConversation}}
{{/* ARRAY JOIN cuts the result into small blocks, which the client holds one at a time. */}}
SELECT spans FROM (
	SELECT [arrayStringConcat(groupArray(trace))] AS joined FROM (
		SELECT if(max(conversation) = '', TraceId, max(conversation)) AS id, arrayStringConcat(groupArray(spans)) AS trace
		FROM ({{template "narrow" .}}) GROUP BY TraceId
	) GROUP BY id {{if .MaySet}}SETTINGS max_block_size = 8192{{end}}
) ARRAY JOIN joined AS spans {{if .MaySet}}SETTINGS max_block_size = 32{{end}}
{{else}}{{template "narrow" .}}
{{end}}
{{template "end" .}}
{{end}}

{{/*
The traces that have a span with one of some ids, or with one that begins so. Where the processor
has not described a span, its conversation's id may be anywhere in its content.
*/}}
{{define "find"}}
SELECT DISTINCT TraceId FROM {{.Table}}
WHERE {{.Window}} AND (false{{range .IDs}}
	OR startsWith({{template "conversation" (include "attributes" $)}}, {{.Key}})
	{{- if $.Rejudge}} OR NOT {{template "described" $}} AND {{template "marked" $}} AND arrayExists(value -> position(value, {{.Key}}) > 0, mapValues({{template "attributes" $}})){{end}}
	OR {{.Value}} != '' AND (startsWith(TraceId, {{.Value}}) OR startsWith(SpanId, {{.Value}})){{end}})
LIMIT {{limitTraces}} + 1
{{end}}
