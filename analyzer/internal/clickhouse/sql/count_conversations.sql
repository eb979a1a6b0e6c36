{{/* Gives each conversation its class: all that the answers read of it as a whole. */}}
{{define "countConversations"}}
each_conversation AS (
	SELECT conversation, groupArray(TraceId) AS traces, max(steps_reason) AS traces_reason,
		sum(trace_spans) AS all_spans, sum(trace_copies) AS all_copies, sum(trace_evaluations) AS all_evaluations, sum(trace_hash) AS all_hashes,
		{{- /* As timeline.Order. */}}
		arraySort(step -> (if(step.kind = 'call', step.start, step.end), step.kind = 'call', step.end, {{thread "step.thread" "replies"}}, step.trace, step.span),
			groupArrayArray({{limitSpans}} + 1)(steps)) AS all_steps
	FROM trace_steps GROUP BY conversation
),
parts AS (
	SELECT *, arrayFilter(step -> step.kind = 'call', all_steps) AS calls,
		arrayMap(step -> (step.trace, step.span), arrayFilter(step -> step.kind IN ('call', 'run'), all_steps)) AS actions,
		arrayFilter(step -> step.kept AND (step.kind = 'call' OR step.kind = 'total' AND NOT step.repeats), all_steps) AS billed,
		arrayMax(all_steps.end) - arrayMin(all_steps.start) AS duration
	FROM each_conversation
),
positions AS (
	SELECT *, arrayEnumerate(calls) AS places, calls.agent AS agents, arraySum(counts -> greatest(counts[1], 0) + greatest(counts[3], 0), billed.counts) AS tokens,
		{{range strings "request" "previousRequest" "opening" "previousReply" "reply" "replies"}}arrayMap(thread -> {{thread "thread" .}}, calls.thread) AS {{.}}, {{end}}
		{{range strings "recorded" "hasSteps"}}arrayMap(thread -> {{trait "thread" .}}, calls.thread) AS {{.}}, {{end}}
		arrayMap(call -> NOT call.failed OR {{thread "call.thread" "reply"}} != 0, calls) AS answered
		{{- if .Model}}, arrayFilter(call -> call.kept, calls).start AS call_starts, arrayFilter(call -> call.kept, calls).model AS call_models{{end}}
	FROM parts
),
{{/* A call is fresh if it has no history. Otherwise it may follow an earlier call, by that one's request or reply, or retry one that failed, as in timeline's relationOf. */}}
histories AS (
	SELECT *, arrayMap((hash, is_answered) -> if(is_answered, hash, 0), request, answered) AS answered_requests,
		arrayMap((depth, is_recorded, carries, has_steps) -> depth = 0 AND NOT has_steps AND NOT (is_recorded AND carries), replies, recorded, calls.carries_history, hasSteps) AS fresh,
		arrayMap((answer, reply_before, depth, depth_before, agent, agent_before) -> answer != 0 AND answer = reply_before AND depth <= depth_before + 1 AND agent = agent_before,
			previousReply, arrayShiftRight(reply, 1), replies, arrayShiftRight(replies, 1), agents, arrayShiftRight(agents, 1)) AS holds_reply,
		arrayMap((place, place_before, start, end_before, hash, hash_before, was_answered) -> hash != 0 AND hash = hash_before AND NOT was_answered AND place = place_before AND end_before <= start,
			calls.place, arrayShiftRight(calls.place, 1), calls.start, arrayShiftRight(calls.end, 1), request, arrayShiftRight(request, 1), arrayShiftRight(answered, 1)) AS retries
	FROM positions
),
followed AS (
	SELECT *, arrayMap((at, hash, holds) -> multiIf(hash != 0 AND indexOf(answered_requests, hash) BETWEEN 1 AND at - 1, indexOf(answered_requests, hash), holds, toUInt64(at - 1), 0),
		places, previousRequest, holds_reply) AS follows
	FROM histories
),
branches AS (SELECT *, arrayMap((at, is_answered) -> if(is_answered, at, 0), follows, answered) AS taken FROM followed),
{{/* odd is the first call after the first that is neither fresh nor a retry, and follows none or one that another has followed. */}}
checked AS (
	SELECT *, arrayFirstIndex((at, is_fresh, is_retry, before) -> at > 1 AND NOT is_fresh AND NOT is_retry AND (before = 0 OR indexOf(taken, before) BETWEEN 1 AND at - 1), places, fresh, retries, follows) AS odd,
		{{if .Filtered}}notEmpty(billed) OR arrayExists(step -> step.kept AND (step.kind = 'run' OR step.has_verdict OR step.embeds), all_steps){{else}}notEmpty(all_steps){{end}} AS shown
	FROM branches
),
{{/* The odd call shows a gap for certain if it opens a trace and has the first messages of the one before, but more replies than any before could have led to. */}}
reasons AS (
	SELECT *, multiIf({{.Sampling}} AND cityHash64(conversation) % {{.SampleOneIn}} = 0, 'sample', traces_reason != '', traces_reason,
		length(all_steps) > {{limitSpans}} OR tokens > {{.ManyTokens}} OR has(fresh, 0) AND arraySum(fresh) > 200, 'large', arrayUniq(all_steps.service) > 1, 'several-services',
		has(fresh, 0) AND has(recorded, 0) OR notEmpty(calls) AND NOT fresh[1] AND actions[1] != (calls[1].trace, calls[1].span), 'history',
		odd != 0 AND NOT (follows[odd] = 0 AND calls[odd].carries_history AND opening[odd] != 0 AND opening[odd] = opening[odd - 1] AND agents[odd] = agents[odd - 1]
			AND replies[odd] > arrayMax(arraySlice(replies, 1, odd - 1)) + 1 AND actions[indexOf(actions.1, calls[odd].trace)].2 = calls[odd].span), 'history',
		{{if .Model}}arrayExists(step -> step.kind = 'call' AND step.start = step.end, all_steps), 'impossible-times',
		arrayExists(step -> step.kind = 'total' AND NOT step.repeats, all_steps) AND arrayExists(step -> step.kind = 'run' OR step.has_verdict, all_steps), 'parent-usage', {{end}}
		'') AS reason
	FROM checked
),
classes AS (
	SELECT reason, shown, traces, all_spans, all_copies, all_evaluations, all_hashes, duration / 1e9 AS seconds, arrayFilter(step -> reason = '', all_steps) AS counted,
		cityHash64(if(reason = '', 0, conversation), shown, all_steps[1].service, arraySort(arrayDistinct(all_steps.sampling)), arraySort(arrayDistinct(billed.content)),
			odd != 0, fresh[1], hasSteps[1], recorded[1] AND calls[1].carries_history, fresh[1] OR conversation = cityHash64(calls[1].trace)
			{{- /* A gate's metrics ask what a conversation has at all. Its size keeps one that outweighs the others in a class of its own. */}}
			{{- range $i, $condition := .Judged}}, {{size (printf "arrayCount(step -> step.kept AND bitTest(step.judged, %d), all_steps)" $i)}},
				arrayExists(step -> step.kept AND bitTest(step.judged, {{$i}}) AND NOT step.errored, all_steps){{end}}
			{{- if .Cache}}, {{size "arraySum(counts -> greatest(counts[4], 0), billed.counts)"}}, {{size "arraySum(counts -> greatest(counts[5], 0), billed.counts)"}}{{end}}
			{{- if .Durations}}, {{size "intDiv(duration + 999999999, 1000000000)"}}{{end}}
			{{- if .Usage}}, {{size "length(billed)"}}, {{size "tokens"}}, arraySort(arrayDistinct(arrayMap(step -> cityHash64(step.aggregate, step.errored,
				sign(step.counts[1]), arrayMap(count -> count >= 0, step.counts){{if .Dollars}}, step.route, {{template "prices" .}}{{end}}), billed))){{end}}) AS class,
		{{/* A step's verdicts have the model of the latest call when it ended, and a tool run that of the latest when it started. */}}
		arrayFilter(key -> reason = '', {{if .Model}}arrayMap((step, model) -> cityHash64(model, if(step.kind = 'run', call_models[arrayLastIndex(start -> start <= step.start, call_starts)], 0)),
			all_steps, arrayFill((model, kind) -> kind = 'call', arrayMap(step -> if(step.kind = 'call', step.model, 0), all_steps), all_steps.kind))
		{{- else}}all_steps.repeats{{end}}) AS model_keys
	FROM reasons
)
{{end}}
