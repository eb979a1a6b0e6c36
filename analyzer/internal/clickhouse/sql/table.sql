{{/* The parts that every query shares. They hide whether the table holds attributes as a Map or as JSON. */}}

{{/* A JSON column nests at each dot of a key. This flattens one level at a time, and gives each value as a Map column would hold it. */}}
{{define "flatten"}}CAST(arrayMap(pair -> (substring(pair.1, 2), if(startsWith(pair.2, '"'), JSONExtractString(pair.2), pair.2)), arrayFold(
	(pairs, level) -> arrayFlatten(arrayMap(pair -> if(startsWith(pair.2, '{'),
		arrayMap(member -> (concat(pair.1, '.', member.1), member.2), JSONExtractKeysAndValuesRaw(pair.2)), [pair]), pairs)),
	range(1 + arrayMax(arrayMap(path -> countSubstrings(path, '.'), JSONAllPaths({{.}})))), [('', toString({{.}}))])), 'Map(String, String)'){{end}}

{{define "attributes"}}{{if .JSON}}{{template "flatten" "SpanAttributes"}}{{else}}SpanAttributes{{end}}{{end}}
{{define "resource"}}{{if .JSON}}{{template "flatten" "ResourceAttributes"}}{{else}}ResourceAttributes{{end}}{{end}}
{{define "keys"}}{{if .JSON}}JSONAllPaths(SpanAttributes){{else}}mapKeys(SpanAttributes){{end}}{{end}}
{{define "event"}}{{if .JSON}}{{template "flatten" "event"}}{{else}}event{{end}}{{end}}

{{/* What rows keep of a span's resource. */}}
{{define "keptResource"}}mapFilter((key, value) -> key IN ('service.name', 'service.version') OR has({{.Kept}}, key), {{template "resource" .}}){{end}}

{{/* Exporters from before 2025 wrote the second. */}}
{{define "failed"}}StatusCode IN ('Error', 'STATUS_CODE_ERROR'){{end}}

{{/* After redaction, the processor's own attributes may be all that marks a GenAI span. */}}
{{define "marked"}}arrayExists(key -> {{isOneOf markers}}, {{template "keys" .}}){{end}}

{{/* The processor has described a span if it wrote what kind of step that is. */}}
{{define "described"}}has({{template "keys" .}}, {{key "kind"}}){{end}}

{{/* The conversation's id on a span, given its attributes. */}}
{{define "conversation"}}if(mapContains({{.}}, {{key "kind"}}), {{.}}[{{key "conversation"}}], arraySort(
	pair -> indexOf([{{list conversationKeys}}], pair.1),
	arrayFilter(pair -> NOT match(pair.2, {{literal noConversation}}),
		CAST(mapFilter((key, value) -> key IN ({{list conversationKeys}}), {{.}}), 'Array(Tuple(String, String))')))[1].2){{end}}

{{/* A span's evaluation results, without their explanations. */}}
{{define "evaluations"}}CAST(arrayMap(event -> mapFilter((key, value) -> key IN ({{list evaluationKeys}}), {{template "event" .}}),
	arrayFilter((event, name) -> name = {{literal evaluationEvent}}, Events.Attributes, Events.Name)), 'Array(Map(String, String))'){{end}}

{{/* One condition for each --where, which holds on the spans that have that value. */}}
{{define "carries"}}[{{range .Where}}{{template "attributes" $}}[{{.Key}}] = {{.Value}} OR {{template "resource" $}}[{{.Key}}] = {{.Value}}, {{end}}true]{{end}}

{{/* The table on each shard, or as a whole. Between these two goes a query that each shard runs by itself. */}}
{{define "onEachShard"}}{{if .OnShards}}SELECT * FROM cluster({{.Cluster}}, view({{end}}{{end}}
{{define "end"}}{{if .OnShards}})){{end}}{{end}}

{{/* The type of the attributes, and the table's engine if the user may see it. */}}
{{define "table"}}
SELECT toTypeName(any(SpanAttributes)), (SELECT any(engine_full) FROM system.tables WHERE (database, name) = {{.Name}}) FROM {{.Table}} WHERE false
{{end}}
