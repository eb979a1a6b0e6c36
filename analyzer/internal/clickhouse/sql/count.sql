{{/*
Counts the steps that every answer treats alike, shard by shard: from spans (count_spans.sql) to
traces (count_traces.sql) to conversations (count_conversations.sql) to the groups here.

The query only sorts and adds. It gives one example of each group, and the client judges that by the
rules for files. So a group's key must hold all that those rules read, and a conversation that
might meet a rule which is not written here gets a reason, and is left to the client whole.

ClickHouse writes out an alias wherever its own SELECT uses it, which soon takes longer than the query. Hence the many short SELECTs.
*/}}
{{define "count"}}
{{template "onEachShard" .}}
WITH {{template "countSpans" .}}, {{template "countTraces" .}}, {{template "countConversations" .}},

{{/* What concerns a conversation as a whole is counted with its first step. One that has a reason has no steps, and a row of its own. */}}
each_step AS (
	SELECT reason, class, shown, traces, seconds, all_spans, all_copies, all_evaluations, all_hashes, step, place, model_key,
		place <= 1 AS first, step.kind = 'call' OR step.kind = 'total' AND NOT step.repeats AS billed, arrayMax(arraySlice(step.counts, 1, 3)) >= 0 AS reports
	FROM classes LEFT ARRAY JOIN counted AS step, model_keys AS model_key, arrayEnumerate(counted) AS place
),
groups AS (
	SELECT reason, class, step.rules AS rules,
		if(step.kept AND shown, cityHash64(step.alike, step.kind, model_key, arrayMap(count -> count >= 0, step.counts), step.counts[5] > 0,
			if(billed OR step.kind = 'side', cityHash64({{template "prices" .}}), 0){{if .Step}}, intDiv(step.start, {{.Step.Nanoseconds}}){{end}}), 0) AS group,
		countIf(place > 0) AS steps, sumForEach(arrayMap(count -> greatest(count, 0), step.counts)) AS counts,
		countIf(first AND shown) AS conversations, sumIf(seconds, first) AS total_seconds,
		sumIf(all_spans, first) AS spans, sumIf(all_copies, first) AS copies, sumIf(all_evaluations, first) AS evaluations, sumIf(all_hashes, first) AS hash,
		countIf(step.twin) AS duplicates, countIf(step.repeats) AS repeating, countIf(step.kind = 'side' AND reports) AS others,
		countIf(step.embeds AND reports) AS embeddings, countIf(NOT step.kept AND (billed OR step.kind = 'run')) AS filtered,
		countIf(step.bad_reply AND (step.kind = 'call' OR reports)) AS bad_replies, countIf(step.bad_history AND (step.kind = 'call' OR reports)) AS bad_histories,
		toBool(any(billed)) AS is_call, toBool(any(step.kind = 'run')) AS is_run,
		argMin((traces, step.trace, [step.span, step.other_span], step.start), (step.start, step.trace, step.span)) AS example
	FROM each_step GROUP BY reason, class, group, rules
)
SELECT * EXCEPT example, example.1 AS example_traces, example.2 AS example_trace, example.3 AS example_spans, example.4 AS example_start FROM groups
{{template "end" .}}
{{end}}

{{/* Where a step stands among the times and prompt sizes at which some price changes. */}}
{{define "prices"}}if(step.model IN (1{{range .DatedModels}}, {{hash .}}{{end}}), cityHash64(roundDown(intDiv(step.start, 1000000000), {{.Dates}}),
	roundDown(intDiv(step.start, 1000000000) % 86400, {{.TimesOfDay}}){{if .Prices.Weekends}}, toDayOfWeek(fromUnixTimestamp64Nano(step.start, 'UTC')) > 5{{end}}), 0),
	roundDown(greatest(step.counts[1], step.counts[2], 0), {{.Prompts}}){{end}}
