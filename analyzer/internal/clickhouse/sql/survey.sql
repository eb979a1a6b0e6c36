{{/*
One scan for what the other queries depend on. It gives a row for each kind of key: the ids of traces, of conversations
and of responses, and the routes of calls. Each shard passes on only the keys with the lowest hashes, to be looked for on the others.
*/}}
{{define "survey"}}
SELECT kind, sum(counted), sum(selected), sum(tokens), toBool(max(shared)), groupUniqArrayArray(routes),
	length(arrayIntersect(arrayFilter((hash, seen) -> seen > 1, groupArrayArray(lowest.1) AS hashes, arrayEnumerateUniq(hashes)),
		arrayFilter((hash, genai) -> genai, hashes, groupArrayArray(lowest.2)) AS checked)) AS split, length(checked), toBool(count() > 1)
FROM ({{template "onEachShard" .}}
	SELECT kind, countIf(genai) AS counted, countIf(genai AND wanted) AS selected, sumIf(used, wanted) AS tokens, max(in_several) AS shared,
		groupArrayIf(route, route != '') AS routes, groupArraySorted({{limitChecked}})((hash, genai)) AS lowest
	FROM (
		SELECT id.1 AS kind, cityHash64(id.2) AS hash, if(kind = 'route', id.2, '') AS route, max(marked OR kind != 'trace') AS genai,
			{{if .Where}}arrayMin(maxForEach(carries)){{else}}true{{end}} AS wanted, sum(span_tokens) AS used, min(trace) != max(trace) AS in_several
		FROM (
			WITH mapFilter((key, value) -> key IN ({{list conversationKeys}}, {{keys "kind" "conversation" "responseID" "input" "output"}},
				{{keys "provider" "server" "requestModel" "responseModel"}}), {{template "attributes" .}}) AS a
			SELECT cityHash64(TraceId) AS trace, {{template "marked" .}} AS marked, {{template "carries" .}} AS carries,
				if({{.Period "toUnixTimestamp64Nano(Timestamp)"}}, toInt64OrZero(a[{{key "input"}}]) + toInt64OrZero(a[{{key "output"}}]), 0) AS span_tokens,
				arrayFilter(id -> id.2 != '', CAST([
					('trace', TraceId), ('conversation', {{template "conversation" "a"}}), ('response', a[{{key "responseID"}}]),
					('route', if(a[{{key "kind"}}] = '', '', formatRowNoNewline('RowBinary', a[{{key "provider"}}], a[{{key "server"}}], a[{{key "responseModel"}}], a[{{key "requestModel"}}])))
				], 'Array(Tuple(Enum8(''trace'', ''conversation'', ''response'', ''route''), String))')) AS ids
			FROM {{.Table}} WHERE {{.Window}}
		) ARRAY JOIN ids AS id
		GROUP BY kind, hash, route
	) GROUP BY kind
{{template "end" .}})
GROUP BY kind ORDER BY kind
{{end}}
