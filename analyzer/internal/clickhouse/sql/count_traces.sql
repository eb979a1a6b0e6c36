{{/* Counts each call of a trace once, as ingest's duplicates.go and usage.go do. internal/duplicatecases tests both. */}}
{{define "countTraces"}}
each_trace AS (
	SELECT TraceId, arrayDistinct(groupArrayIf(conversation, conversation != 0)) AS conversation_ids, sum(evaluations) AS trace_evaluations, max(span_reason) AS spans_reason,
		groupArrayIf({{limitSpans}} + 1)(record, described) AS all_records, groupArray({{limitNodes}} + 1)(node) AS all_nodes,
		{{if .SharedResponses}}max(response {{.In}} (
			SELECT {{hash (printf "%s[%s]" (include "attributes" .) (key "responseID"))}} AS id FROM {{.Table}} WHERE {{.Window}} AND id != 0
			GROUP BY id HAVING min(cityHash64(TraceId)) != max(cityHash64(TraceId))
		)){{else}}false{{end}} AS shares_response
	FROM each_span GROUP BY TraceId
	HAVING max(marked){{if .Where}} AND arrayMin(maxForEach(carries)){{end}}
),
{{/* Other spans count only where they are needed or have children, as in spans.sql. */}}
needed AS (
	SELECT *, arrayFilter((node, as_itself, also_as_parent) -> node.needed OR also_as_parent > as_itself, all_nodes, arrayEnumerateUniq(all_nodes.id),
		arraySlice(arrayEnumerateUniq(arrayConcat(all_nodes.parent, all_nodes.id)), length(all_nodes) + 1)) AS needed_nodes
	FROM each_trace
),
{{/* Exact copies go. The nodes have the records first, so that one index leads to both. */}}
once AS (
	SELECT *, arraySort(record -> record.id, arrayDistinct(all_records)) AS records,
		arraySlice(arraySort(node -> (NOT node.described, node.id), arrayDistinct(needed_nodes)), 1, {{limitSpans}} + 1) AS nodes
	FROM needed
),
trees AS (
	SELECT TraceId, conversation_ids, trace_evaluations, records, nodes, length(needed_nodes) AS trace_spans, toUInt64(length(needed_nodes) - length(nodes)) AS trace_copies,
		nodes.id AS ids, records.kind AS kinds, records.response AS responses, arrayMap(record -> record.kind IN ('call', 'total', 'side'), records) AS uses_model,
		arrayMap(record -> record.kind IN ('call', 'total') AND arrayMax(arraySlice(record.counts, 1, 3)) >= 0, records) AS reporting,
		arrayMap(record -> if(least(record.counts[1], record.counts[3]) >= 0, cityHash64(record.counts[1], record.counts[3]), 0), records) AS usages,
		arrayMap(record -> if(record.kind = 'call' AND record.response != 0, record.response, record.id), records) AS own_keys,
		arraySort(run -> (run.tool, run.start), arrayFilter(record -> record.kind = 'run', records)) AS runs,
		{{range $i := .Inherited}}arrayMap(node -> node.own[{{$i}}], nodes) AS own_{{$i}}, {{end}}
		multiIf(spans_reason != '', spans_reason, greatest(length(all_records), length(nodes)) > {{limitSpans}} OR length(all_nodes) > {{limitNodes}}, 'large',
			empty(records) AND trace_evaluations > 0, 'not-described', length(conversation_ids) > 1, 'several-ids', shares_response, 'duplicates',
			arrayUniq(nodes.id) != length(nodes) OR arrayUniq(records.id) != length(records) OR trace_evaluations > 0 AND length(needed_nodes) > length(nodes), 'changed-copies',
			'') AS trace_reason
	FROM once
),
linked AS (SELECT *, arrayMap(parent -> indexOf(ids, parent), nodes.parent) AS parents FROM trees),
climbed AS (
	SELECT *, arrayResize(parents, length(records)) AS record_parents, {{template "nearest" "uses_model"}} AS users
		{{- range $i := .Inherited}}, {{template "nearest" (printf "arrayMap(value -> value != 0, own_%d)" $i)}} AS owners_{{$i}},
		arrayDistinct(arrayFilter(value -> value != 0, own_{{$i}})) AS named_{{$i}}{{end}}
	FROM linked
),
{{/* above has each record's nearest ancestor that is a call or reports usage, and inherited its agent and attributes, as ingest's ancestors.go finds them. */}}
placed AS (
	SELECT *, arrayMap(parent -> users[parent], record_parents) AS above,
		arrayMap((record, at) -> [toUInt64(0){{range $i := .Inherited}}, coalesce(nullIf(own_{{$i}}[owners_{{$i}}[at]], 0), nullIf(record.resource[{{$i}}], 0),
			if({{$i}} > 1 AND length(named_{{$i}}) = 1, named_{{$i}}[1], 0)){{end}}], records, arrayEnumerate(records)) AS inherited
	FROM climbed
),
nested AS (
	SELECT *, arrayMap(at -> if(at = 0, 'other', kinds[at]), above) AS kinds_above, arrayFilter((at, reports) -> reports, above, reporting) AS covered FROM placed
),
{{/* A call within another has that one's key, as calls with one response id have the same. A total repeats if something below it reports usage. */}}
keyed AS (
	SELECT *, arrayMap((kind, key, at, kind_above) -> if(kind = 'call' AND kind_above = 'call', own_keys[at], key), kinds, own_keys, above, kinds_above) AS request_keys,
		arrayMap((kind, at) -> kind = 'total' AND has(covered, at), kinds, arrayEnumerate(kinds)) AS repeating
	FROM nested
),
{{/* A request is the records of one call, the more complete first, or any other record by itself. */}}
sorted AS (
	SELECT TraceId, conversation_ids, trace_evaluations, trace_spans, trace_copies, cityHash64(records) AS trace_hash,
		arraySort(item -> (item.2, -item.1.completeness, -item.1.end, item.1.span), arrayZip(records, request_keys, repeating, inherited)) AS items,
		{{template "oneInstrumentation" "arrayFilter(record -> record.kind = 'call', records)"}} AS one_instrumentation,
		multiIf(trace_reason != '', trace_reason, arrayUniq(records.service) > 1, 'several-services',
			{{- /* Spans may be each other's parents. A call may take its cache reads from a total that stands for it alone. */}}
			arrayExists(at -> at != 0 AND NOT uses_model[at], users) OR has(kinds, 'total') AND NOT arrayExists((kind, at) -> kind = 'total' AND at = 0, kinds, above)
				OR arrayExists((uses, kind, kind_above) -> uses AND kind_above = 'side' OR kind = 'total' AND kind_above = 'call', uses_model, kinds, kinds_above)
				OR arrayExists((kind, reports) -> kind = 'call' AND reports, kinds, reporting) AND arrayExists((kind, repeats) -> kind = 'total' AND NOT repeats, kinds, repeating)
				OR hasAny(arrayFilter((usage, record) -> usage != 0 AND record.kind = 'total' AND record.counts[4] >= 0, usages, records),
					arrayFilter((usage, record) -> record.counts[4] < 0, usages, records)), 'parent-usage',
			{{- /* A call within another must have its response id or, where one of them has none, its counts. */}}
			arrayExists((kind, kind_above, at, response, usage) -> kind = 'call' AND kind_above = 'call' AND (kinds_above[at] = 'call'
				OR if(response != 0 AND responses[at] != 0, response != responses[at], usage = 0 OR usage != usages[at] OR response != 0 AND countEqual(responses, response) > 1)),
				kinds, kinds_above, above, responses, usages), 'duplicates',
			{{- /* Runs of one tool at one time may be duplicates, unless their ids differ or one instrumentation recorded them side by side. */}}
			arrayExists((run, next) -> run.tool = next.tool AND next.start <= run.end, arrayPopBack(runs), arrayPopFront(runs))
				AND arrayUniq(arrayPushBack(runs.response, 0)) <= length(runs) AND NOT (arrayMax(runs.response) = 0 AND {{template "oneInstrumentation" "runs"}}
					AND NOT arrayExists((kind, parent) -> kind = 'run' AND parent != 0 AND kinds[parent] = 'run', kinds, record_parents)), 'duplicates',
			'') AS tree_reason
	FROM keyed
),
requests AS (SELECT * EXCEPT items, arraySplit((item, seen) -> seen = 1, items, arrayEnumerateUniq(items.2)) AS each_request FROM sorted),
pairs AS (SELECT *, arrayMap(request -> request[1], each_request) AS firsts, arrayMap(request -> request[-1], each_request) AS lasts FROM requests),
{{/* A step is a request merged as by Digest.Merge. A single record is merged with itself. */}}
merged AS (
	SELECT TraceId, conversation_ids, trace_evaluations, trace_spans, trace_copies, trace_hash, one_instrumentation,
		arrayMap((main, other, repeats, values) -> {{tuple "span String" "main.span"
			"other_span String" "other.span"
			"trace String" "TraceId"
			"start Int64" "least(main.start, other.start)"
			"end Int64" "greatest(main.end, other.end)"
			kindField "main.kind"
			"counts Array(Int64)" "arrayMap((own, others) -> greatest(own, others), main.counts, other.counts)"
			"alike UInt64" "cityHash64(main.alike, other.alike, main.id = other.id, repeats, values)"
			"route UInt64" "cityHash64(main.route, other.route)"
			"model UInt64" "coalesce(nullIf(main.response_model, 0), nullIf(other.response_model, 0), nullIf(main.request_model, 0), other.request_model)"
			"agent UInt64" "if(main.agent != 0, main.agent, other.agent)"
			"place UInt64" "if(main.id = other.id, main.place, main.id)"
			"service UInt64" "main.service"
			"sampling UInt64" "main.sampling"
			"content UInt64" "main.dialect + main.has_content"
			"thread String" "main.thread"
			"rules String" "main.rules"
			"twin UInt8" "main.id != other.id"
			"has_response UInt8" "greatest(main.response, other.response) != 0"
			"repeats UInt8" "repeats"
			"failed UInt8" "main.failed OR other.failed"
			"errored UInt8" "main.errored"
			"embeds UInt8" "main.embeds"
			"aggregate UInt8" "main.aggregate"
			"carries_history UInt8" "main.carries_history OR other.carries_history"
			"bad_reply UInt8" "main.bad_reply"
			"bad_history UInt8" (printf "(main.bad_history OR other.bad_history) AND (main.id = other.id OR NOT %s)" (trait "main.thread" "recorded"))
			"has_verdict UInt8" "main.has_verdict"
			"judged UInt32" "bitOr(main.judged, other.judged)"
			"kept UInt8" (include "kept" .)}}, firsts.1, lasts.1, firsts.3, firsts.4) AS steps,
		if(tree_reason = '' AND arrayExists((request, main, other, values, other_values) -> length(request) > 1 AND (length(request) > 2
			OR main.start >= other.end OR other.start >= main.end OR values != other_values OR main.sampling != other.sampling OR main.errored != other.errored
			OR main.estimated OR other.estimated OR least(main.counts[1], other.counts[1]) >= 0 AND main.counts[1] != other.counts[1] OR greatest(main.counts[2], other.counts[2]) >= 0),
			each_request, firsts.1, lasts.1, firsts.4, lasts.4), 'duplicates', tree_reason) AS merge_reason
	FROM pairs
),
timed AS (SELECT *, arraySort(arrayMap(step -> (step.start, step.end, step.has_response), arrayFilter(step -> step.kind = 'call', steps))) AS times FROM merged),
{{/* A trace with several conversations' ids gives each of them its reason. */}}
trace_steps AS (
	SELECT TraceId, trace_evaluations, trace_spans, trace_copies, trace_hash, steps,
		arrayJoin(if(empty(conversation_ids), [cityHash64(TraceId)], conversation_ids)) AS conversation,
		multiIf(merge_reason != '', merge_reason,
			{{- /* Calls at one time may be duplicates too, unless all have ids or one instrumentation recorded them. */}}
			has(times.3, 0) AND NOT one_instrumentation AND arrayExists((call, next) -> next.1 < call.2 OR next.1 = call.1, arrayPopBack(times), arrayPopFront(times)), 'duplicates',
			{{- /* A price is linear in the counts only while each is within the one that it is a part of. */}}
			arrayExists(counts -> greatest(counts[4], 0) + greatest(counts[5], 0) > greatest(counts[1], counts[2], 0)
				OR counts[6] > greatest(counts[5], 0) OR counts[7] > greatest(counts[3], 0), steps.counts), 'impossible-counts',
			'') AS steps_reason
	FROM timed
)
{{end}}

{{/* For each node, the index of itself or of its nearest ancestor that is wanted, or 0. Each round doubles the steps taken. */}}
{{define "nearest"}}arrayFold((found, round) -> arrayMap(at -> found[at], found), range(toUInt8(ceil(log2(length(parents) + 1)))),
	arrayMap((at, parent, wanted) -> toUInt16(if(wanted, at, parent)), arrayEnumerate(parents), parents, arrayResize({{.}}, length(parents)))){{end}}

{{define "oneInstrumentation"}}(arrayUniq(arrayMap(record -> ({{thread "record.thread" "scope"}}, record.dialect), {{.}})) = 1 AND arrayAll(record -> {{thread "record.thread" "scope"}} != 0, {{.}})){{end}}

{{/* Whether a step passes --since, --until and --where. */}}
{{define "kept"}}{{.Period "least(main.start, other.start)"}}{{range .Where}} AND values[{{.Place}}] = {{hash .Value}}{{end}}{{end}}
