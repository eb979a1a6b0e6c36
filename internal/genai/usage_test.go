package genai

import "testing"

func TestUsage(t *testing.T) {
	keys := map[string]string{
		"in": "gen_ai.usage.input_tokens", "out": "gen_ai.usage.output_tokens", "total": "gen_ai.usage.total_tokens",
		"read": "gen_ai.usage.cache_read.input_tokens", "write": "gen_ai.usage.cache_creation.input_tokens",
		"reasoning": "gen_ai.usage.reasoning.output_tokens", "provider": "gen_ai.provider.name",
		"compaction": "anthropic.usage.compaction.input_tokens", "summary": "anthropic.usage.compaction.output_tokens",
	}
	usage := func(name, scope, want string, p ...any) readCase {
		for i := 0; i < len(p); i += 2 {
			p[i] = keys[p[i].(string)]
		}
		return readCase{name, spanOf(scope, chat.with(p...)), description{"usage": want}}
	}
	const traceloop = "@traceloop/instrumentation-anthropic"
	checkCases(t, []readCase{
		usage("nothing", "", "in ? out ? read ? write ? reasoning ?"),
		usage("nothing in doubt", "", "in 9 out 1 read 0 write ? reasoning ?", "in", 9, "out", 1, "read", 0),
		usage("assumed", "", "in 90 out 9 read 80 write 10 reasoning 9 assumed", "in", 90, "out", 9, "read", 80, "write", 10, "reasoning", 9),
		usage("cache above input", "", "in 179 out 1 read 80 write 10 reasoning ? part-exceeds-whole", "in", 89, "out", 1, "read", 80, "write", 10),
		usage("reasoning above output", "", "in 9 out 11 read 1 write ? reasoning 6 part-exceeds-whole", "in", 9, "out", 5, "read", 1, "reasoning", 6),
		usage("total shows cache", "", "in 55 out 2 read 15 write ? reasoning ? total", "in", 40, "out", 2, "read", 15, "total", 57),
		usage("total shows reasoning", "", "in 40 out 12 read 15 write ? reasoning 3 total", "in", 40, "out", 9, "read", 15, "reasoning", 3, "total", 52),
		usage("total shows both", "", "in 55 out 12 read 15 write ? reasoning 3 total", "in", 40, "out", 9, "read", 15, "reasoning", 3, "total", 67),
		usage("total shows hidden reasoning", "", "in 20 out 430 read 5 write ? reasoning 400 total", "in", 20, "out", 30, "read", 5, "total", 450),
		usage("total shows hidden cache", "", "in 420 out 30 read ? write ? reasoning ? total", "provider", "aws.bedrock", "in", 20, "out", 30, "total", 450),
		usage("total fits either, on Gemini", "", "in 40 out 14 read 5 write ? reasoning 5 total", "in", 40, "out", 9, "read", 5, "reasoning", 5, "total", 54),
		usage("total fits either, on Claude", "", "in 45 out 9 read 5 write ? reasoning 5 total", "provider", "anthropic", "in", 40, "out", 9, "read", 5, "reasoning", 5, "total", 54),
		usage("a reply of reasoning alone", "", "in 40 out 5 read ? write ? reasoning 5 part-exceeds-whole", "in", 40, "reasoning", 5, "total", 45),
		usage("a total without its output", "", "in 40 out ? read ? write ? reasoning 5 assumed", "in", 40, "reasoning", 5, "total", 49),
		usage("total fits nothing", "", "in 40 out 9 read 15 write ? reasoning 5 assumed", "in", 40, "out", 9, "read", 15, "reasoning", 5, "total", 51),
		usage("total agrees with the part", "", "in 84 out 2 read 80 write ? reasoning ? part-exceeds-whole", "in", 4, "out", 2, "read", 80, "total", 86),
		usage("a sum proves nothing", traceloop, "in 55 out 2 read 15 write 0 reasoning ? scope", "provider", "anthropic", "in", 40, "out", 2, "read", 15, "write", 0, "total", 42),
		usage("half the cache is unknown", traceloop, "in ? out 2 read 15 write ? reasoning ? scope", "provider", "anthropic", "in", 40, "out", 2, "read", 15),
		usage("the total outranks the scope", traceloop, "in 50 out 2 read ? write ? reasoning ? total", "provider", "anthropic", "in", 40, "out", 2, "total", 52),
		usage("scope has it inside", "gen_ai", "in 40 out 2 read 15 write ? reasoning ? scope", "provider", "anthropic", "in", 40, "out", 2, "read", 15),
		usage("compaction is billed", "", "in 520 out 32 read ? write ? reasoning ?", "in", 20, "out", 2, "compaction", 500, "summary", 30),
		usage("other types", "", "in 12 out 3 read ? write ? reasoning ?", "in", "12", "out", 3.0),
		usage("malformed", "", "in ? out ? read ? write ? reasoning ?", "in", -1, "out", "many", "read", 1.5, "write", 4294967295, "reasoning", true),
		usage("the limit", "", "in 1000000000 out ? read ? write ? reasoning ?", "in", limitTokens, "out", limitTokens+1),
		usage("a part of what is unknown", "", "in ? out ? read 5 write ? reasoning 5 assumed", "read", 5, "reasoning", 5, "total", 50),
	})
}

func TestResponseUsage(t *testing.T) {
	var cases []readCase
	for usage, want := range map[string]string{
		`{"prompt_tokens":9,"completion_tokens":2,"prompt_cache_hit_tokens":4}`:                                                                             "in 9 out 2 read 4 write ? reasoning ? scope",
		`{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cache_write_tokens":4}}`:                                                        "in 9 out 2 read ? write 4 reasoning ? scope",
		`{"input_tokens":9,"output_tokens":2,"input_tokens_details":{"cached_tokens":4}}`:                                                                   "in 9 out 2 read 4 write ? reasoning ? scope",
		`{"input_tokens":9,"output_tokens":2,"cache_read_input_tokens":4}`:                                                                                  "in 13 out 2 read 4 write ? reasoning ? scope",
		`{"inputTokens":9,"outputTokens":2,"cacheWriteInputTokens":4}`:                                                                                      "in 13 out 2 read ? write 4 reasoning ? scope",
		`{"promptTokenCount":9,"candidatesTokenCount":2,"thoughtsTokenCount":1}`:                                                                            "in 9 out 3 read ? write ? reasoning 1 scope",
		`{"input_tokens":9,"output_tokens":2,"iterations":[{"type":"compaction","input_tokens":50,"output_tokens":5},{"input_tokens":9}]}`:                  "in 59 out 7 read ? write ? reasoning ?",
		`{"prompt_tokens":9,"completion_tokens":2,"num_cached_tokens":4}`:                                                                                   "in 9 out 2 read 4 write ? reasoning ? scope",
		`{"promptTokens":9,"completionTokens":2,"numCachedTokens":4}`:                                                                                       "in 9 out 2 read 4 write ? reasoning ? scope",
		`{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":0},"cache_read_input_tokens":4,"cache_creation_input_tokens":3}`: "in 9 out 2 read 4 write 3 reasoning ? scope",
		`{"billed_units":{"input_tokens":9,"output_tokens":2},"tokens":{"input_tokens":500,"output_tokens":4},"cached_tokens":448}`:                         "in 9 out 2 read ? write ? reasoning ?",
		`{"billedUnits":{"inputTokens":9,"outputTokens":2},"cachedTokens":4}`:                                                                               "in 9 out 2 read 4 write ? reasoning ? scope",
		`{"promptTokenCount":9,"candidatesTokenCount":2,"toolUsePromptTokenCount":50,"thoughtsTokenCount":1,"totalTokenCount":62}`:                          "in 59 out 3 read ? write ? reasoning 1 total",
		`{"promptTokenCount":9,"thoughtsTokenCount":4,"totalTokenCount":13}`:                                                                                "in 9 out 4 read ? write ? reasoning 4 part-exceeds-whole",
		`{"promptTokenCount":9,"totalTokenCount":9}`:                                                                                                        "in 9 out 0 read ? write ? reasoning ?",
		`{"promptTokenCount":9,"answerTokenCount":4,"totalTokenCount":13}`:                                                                                  "in 9 out ? read ? write ? reasoning ?",
		`{"input_tokens":-9,"output_tokens":1e99}`:                                                                                                          "in ? out ? read ? write ? reasoning ?",
	} {
		cases = append(cases, readCase{usage, spanOf("", llm.with("output.value", `{"usage":`+usage+`}`)), description{"usage": want}})
	}
	checkCases(t, cases)
}
