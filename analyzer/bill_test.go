package analyzer

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// billedTrace is a traceOf in November 2026, when the embedded table has prices for service tiers.
func billedTrace(t *testing.T, spans ...string) string {
	t.Helper()
	return strings.ReplaceAll(traceOf(t, spans...), `UnixNano":"1780`, `UnixNano":"1794`)
}

// storedEveryWay returns the totals and caveats of a trace, which must be the same from an export and from recorded verdicts.
func storedEveryWay(t *testing.T, trace string, options Options) (totals, caveats string) {
	t.Helper()
	path, export := saved(t, "a.jsonl", trace), filepath.Join(t.TempDir(), "export")
	var annotated strings.Builder
	if err := Export(t.Context(), export, []string{path}, ExportOptions{Attributes: []string{"team"}}); err != nil {
		t.Fatal(err)
	}
	if err := Annotate(t.Context(), &annotated, []string{path}, Options{}); err != nil {
		t.Fatal(err)
	}
	// Only the repair.* attributes are left to read.
	judged := saved(t, "b.jsonl", strings.NewReplacer(`"key":"repair.`, `"key":"repair.`, `"key":"team`, `"key":"team`, `"key":"`, `"key":"x`).Replace(annotated.String()))
	fresh, _ := analyzed(t, AnalyzeOptions{Options: options}, path)
	for input, recorded := range map[string]bool{export: false, judged: true} {
		options.Recorded = recorded
		if fields, _ := analyzed(t, AnalyzeOptions{Options: options}, input); fields["totals"] != fresh["totals"] {
			t.Errorf("%s gives %s, and the archive %s", input, fields["totals"], fresh["totals"])
		}
	}
	return fresh["totals"], fresh["not_verified"]
}

func TestTiersImagesAndServerTools(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a minute under the race detector")
	}
	call := func(model string, input int, more string) string {
		return fmt.Sprintf(`"gen_ai.operation.name":"chat","gen_ai.request.model":%q,"gen_ai.usage.input_tokens":%d,"gen_ai.usage.output_tokens":10000,%s`, model, input, more)
	}
	// gpt-5 is $0.125 for its input and $0.10 for its output, and Sonnet $0.30 and $0.15.
	gpt := func(more string) string { return call("gpt-5", 100_000, more) }
	sonnet := func(more string) string { return call("claude-sonnet-4-5", 100_000, more) }
	body := func(key, text string) string {
		return `"openinference.span.kind":"LLM","` + key + `.value":` + strconv.Quote(text)
	}
	reply := func(parts string) string {
		return `"gen_ai.output.messages":` + strconv.Quote(`[{"role":"assistant","parts":[`+parts+`]}]`)
	}
	const (
		asked, answered = `"openai.request.service_tier":`, `"openai.response.service_tier":`
		id              = `,"gen_ai.response.id":"r1"`
		search          = `{"type":"web_search_call","status":"completed","action":{"type":"search"}}`
		claudeSearch    = `{"type":"server_tool_use","id":"srvtoolu_1","name":"web_search","input":{}}`
		grounded        = `{"candidates":[{"content":{"parts":[{"text":"a"}]},"groundingMetadata":{"webSearchQueries":["a","","b","a"]}}]}`
		gemini          = `{"usageMetadata":{"promptTokenCount":100000,"candidatesTokenCount":10000,`
		unpriced        = -1
	)
	for name, c := range map[string]struct {
		span, duplicate, config string
		usd                     float64
		// caveat is "" if no tier, tool or image may be named.
		caveat, totals string
	}{
		"auto":                         {span: gpt(asked + `"auto"`), usd: 0.225},
		"flex":                         {span: gpt(answered + `"flex"`), usd: 0.1125, totals: `"service_tiers":[{"service_tier":"flex","calls":1,"cost_usd":0.1125,"unpriced_calls":0}]`},
		"the older key":                {span: gpt(`"gen_ai.openai.response.service_tier":"priority"`), usd: 0.45},
		"only asked for":               {span: gpt(asked + `"priority"`), usd: 0.45, caveat: "tier that was asked for: 1 call"},
		"downgraded":                   {span: gpt(asked + `"priority",` + answered + `"default"`), usd: 0.225},
		"downgraded, says a duplicate": {span: gpt(asked + `"priority"` + id), duplicate: gpt(answered + `"default"` + id), usd: 0.225},
		"in a request":                 {span: gpt(body("input", `{"model":"gpt-5","service_tier":"flex"}`)), usd: 0.1125, caveat: "asked for"},
		"in a response":                {span: gpt(asked + `"priority",` + body("output", `{"service_tier":"flex"}`)), usd: 0.1125},
		"in the AI SDK's metadata":     {span: gpt(`"ai.operationId":"ai.generateText.doGenerate","ai.response.providerMetadata":"{\"openai\":{\"serviceTier\":\"flex\"}}"`), usd: 0.1125},
		"batch":                        {span: sonnet(`"anthropic.response.service_tier":"batch"`), usd: 0.225},
		"a tier with no price":         {span: gpt(answered + `"scale"`), usd: unpriced, caveat: "No cost for 1 call at the service tier scale", totals: `"unknown-service-tier":1`},
		"a reseller's tier":            {span: gpt(answered + `"flex","gen_ai.provider.name":"azure.ai.inference"`), usd: unpriced, caveat: "service tier flex"},
		"Vertex's tier":                {span: call("gemini-2.5-pro", 100_000, body("output", gemini+`"trafficType":"ON_DEMAND_FLEX"}}`)), usd: unpriced, caveat: "service tier flex"},
		"Vertex's standard":            {span: call("gemini-2.5-pro", 100_000, body("output", gemini+`"trafficType":"ON_DEMAND"}}`)), usd: 0.225},
		"Bedrock's tier":               {span: sonnet(body("output", `{"serviceTier":{"type":"reserved"}}`)), usd: unpriced, caveat: "service tier reserved"},
		"a long prompt at flex":        {span: call("gpt-5.4", 300_000, answered+`"flex"`), usd: 0.75 + 0.1125},
		"a long prompt at priority":    {span: call("gpt-5.4", 300_000, answered+`"priority"`), usd: unpriced, caveat: "service tier priority"},
		"fast mode":                    {span: sonnet(body("output", `{"usage":{"input_tokens":100000,"speed":"fast"}}`)), usd: unpriced, caveat: "service_tier: fast", totals: `"cost_usd_at_least":0.45`},
		"the config's tier":            {span: gpt(answered + `"scale"`), config: "{model: gpt-5, input: 9, output: 9}, {model: gpt-5, service_tier: Scale, input: 1, output: 1}", usd: 0.11},
		"the config's other tier":      {span: gpt(answered + `"default"`), config: "{model: gpt-5, service_tier: flex, input: 1, output: 1}", usd: 0.225},
		"the config's any tier":        {span: gpt(answered + `"flex"`), config: "{model: gpt-5, input: 1, output: 1}", usd: 0.11, caveat: "name no service_tier"},

		"searches": {
			span: gpt(reply(search + "," + search + `,{"type":"web_search_call","action":{"type":"open_page"}},{"type":"web_search_call","status":"failed"},{"type":"file_search_call"}`)), usd: 0.2475,
			totals: `"server_tools":[{"tool":"file_search","uses":1,"cost_usd":0.0025,"unpriced_uses":0},{"tool":"web_search","uses":2,"cost_usd":0.02,"unpriced_uses":0}]`,
		},
		"a search in two records":  {span: gpt(reply(search) + id), duplicate: gpt(reply(search) + id), usd: 0.235},
		"a search at flex":         {span: gpt(answered + `"flex",` + reply(search)), usd: 0.1225},
		"Claude's search":          {span: sonnet(reply(claudeSearch)), usd: 0.46},
		"a search that was free":   {span: sonnet(reply(claudeSearch) + "," + body("output", `{"usage":{"input_tokens":100000,"server_tool_use":{"web_search_requests":0}}}`)), usd: 0.45},
		"the application's search": {span: gpt(reply(`{"type":"tool_call","id":"c1","name":"web_search","arguments":{}}`)), usd: 0.225},
		"Gemini 2 bills a prompt":  {span: call("gemini-2.5-pro", 100_000, body("output", grounded)), usd: 0.225 + 0.035},
		"Gemini 3 bills a query":   {span: call("gemini-3-flash-preview", 100_000, body("output", grounded)), usd: 0.08 + 2*0.014},
		"a tool with no fee":       {span: gpt(reply(`{"type":"code_interpreter_call"}`)), usd: 0.225, caveat: "1 use of the server tool code_execution", totals: `"cost_usd":null,"unpriced_uses":1`},
		"the config's fee":         {span: gpt(reply(`{"type":"code_interpreter_call"}`)), config: "{model: gpt-5, input: 1, output: 1, code_execution: 30}", usd: 0.14},

		"images out":               {span: call("gemini-2.5-flash-image", 100_000, body("output", gemini+`"candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":9000}]}}`)), usd: 0.03 + 0.0025 + 0.27},
		"images not counted apart": {span: call("gemini-2.5-flash-image", 100_000, `"a":1`), usd: 0.055, caveat: "1 call to image or video models"},
		"images with no price":     {span: gpt(`"gen_ai.usage.image.output_tokens":5`), usd: 0.225, caveat: "1 call to image or video models"},
		"images in, as text":       {span: gpt(`"gen_ai.usage.image.input_tokens":5000`), usd: 0.225},
		"images in and cached": {
			span: call("gpt-image-1", 100_000, `"gen_ai.usage.image.input_tokens":60000,"gen_ai.usage.cache_read.input_tokens":30000,"gen_ai.usage.image.cache_read.input_tokens":20000,"gen_ai.usage.image.output_tokens":10000`),
			usd:  0.03*5 + 0.01*1.25 + 0.04*10 + 0.02*2.5 + 0.4,
		},
		"images, video and audio": {
			span: call("gemini-3.8-live", 100_000, `"gen_ai.usage.image.input_tokens":10000,"gen_ai.usage.video.input_tokens":20000,"gen_ai.usage.audio.input_tokens":30000`),
			usd:  0.04*0.75 + 0.01 + 0.02 + 0.03*3 + 0.045,
		},
		"more images than output": {span: call("gemini-2.5-flash-image", 100_000, `"gen_ai.usage.image.output_tokens":10001`), usd: unpriced, caveat: "image counts are impossible"},
		"the config's images":     {span: gpt(`"gen_ai.usage.image.output_tokens":5000`), config: "{model: gpt-5, input: 1, output: 1, image_output: 100}", usd: 0.605},
	} {
		t.Run(name, func(t *testing.T) {
			spans := []string{"1 0 x " + c.span}
			if c.duplicate != "" {
				spans = append(spans, "2 1 y "+c.duplicate)
			}
			totals, caveats := storedEveryWay(t, billedTrace(t, spans...), Options{ConfigFile: saved(t, "c.yaml", "prices: {models: ["+c.config+"]}")})
			got := struct {
				USD float64 `json:"cost_usd"`
			}{unpriced}
			if err := json.Unmarshal([]byte(totals), &got); err != nil || math.Abs(got.USD-c.usd) > 1e-9 {
				t.Errorf("want $%v in %s", c.usd, totals)
			}
			wantText(t, totals, `"llm_calls":1,`, c.totals)
			wantText(t, caveats, c.caveat)
			for _, word := range []string{"service tier", "service_tier", "the server tool", "image"} {
				if c.caveat == "" && strings.Contains(caveats, word) {
					t.Errorf("%s is named in %s", word, caveats)
				}
			}
		})
	}
}

func TestAGateOnDollarsDoesNotPassWithAnUnknownFee(t *testing.T) {
	config := saved(t, "c.yaml", "gate: {min_conversations: 1, rules: [{metric: cost_per_conversation, at_most: 1e9}]}")
	for item, want := range map[string]string{"file_search_call": "pass", "code_interpreter_call": "inconclusive"} {
		s := new(script)
		s.thread(1, 0).user(100).call(10, "stop", []map[string]any{{"type": item}}, "gen_ai.provider.name", "openai", "gen_ai.request.model", "gpt-5")
		fields, _ := analyzed(t, AnalyzeOptions{Options: Options{ConfigFile: config}}, s.paths(t)...)
		wantText(t, fields["gate"], `{"status":"`+want)
	}
}

func TestATierHasNoPriceBeforeTheTableDatesIt(t *testing.T) {
	totals, _ := storedEveryWay(t, traceOf(t, "1 0 x "+callWith(100, `,"openai.response.service_tier":"priority"`)), Options{})
	wantText(t, totals, `"cost_usd":null`, `"unknown-service-tier":1`)
}

func TestEmbeddingsCountOnceOnTheirOwnLine(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a minute under the race detector")
	}
	const (
		bare    = `"gen_ai.operation.name":"embeddings","gen_ai.request.model":"text-embedding-3-small"`
		million = bare + `,"gen_ai.usage.input_tokens":1000000`
		one     = `"embeddings":{"calls":1,"input_tokens":1000000,"cost_usd":0.02,"unpriced_calls":0,"cost_usd_with_llm_calls":0.02028,`
		two     = `"embeddings":{"calls":2,"input_tokens":2000000,"cost_usd":0.04,`
	)
	vercel := func(operation, model string, tokens int) string {
		return fmt.Sprintf(`"ai.operationId":%q,"ai.model.provider":"openai.embedding","ai.model.id":%q,"ai.usage.tokens":%d`, operation, model, tokens)
	}
	for name, c := range map[string]struct {
		spans []string
		want  string
	}{
		"the conventions":     {[]string{"1 0 x " + million}, one},
		"OpenInference":       {[]string{`1 0 x "openinference.span.kind":"EMBEDDING","embedding.model_name":"text-embedding-3-small","llm.token_count.prompt":1000000`}, one},
		"OpenLLMetry's total": {[]string{`1 0 x "llm.request.type":"embedding","gen_ai.request.model":"text-embedding-3-small","llm.usage.total_tokens":1000000`}, one},
		"Langfuse":            {[]string{`1 0 x "langfuse.observation.type":"embedding","langfuse.observation.model.name":"text-embedding-3-small","langfuse.observation.usage_details":"{\"input\":1000000}"`}, one},
		"sent twice":          {[]string{"1 0 x " + million, "1 0 x " + million}, one},
		"nested":              {[]string{"1 0 x " + million, "2 1 y " + million}, one},
		"tokens only outside": {[]string{"1 0 x " + million, "2 1 y " + bare}, one},
		"tokens only inside":  {[]string{"1 0 x " + bare, "2 1 y " + million}, one},
		"two in turn":         {[]string{"1 0 x " + million, "2 0 y " + million}, two},
		"a wrapper alone":     {[]string{"1 0 x " + vercel("ai.embed", "text-embedding-3-small", 1e6)}, one},
		"a wrapper's total": {[]string{
			"1 0 x " + vercel("ai.embedMany", "text-embedding-3-small", 2e6),
			"2 1 y " + vercel("ai.embedMany.doEmbed", "text-embedding-3-small", 1e6), "3 1 y " + vercel("ai.embedMany.doEmbed", "text-embedding-3-small", 1e6),
		}, two},
		"a wrapper of an unknown model": {
			[]string{"1 0 x " + vercel("ai.embed", "bge-m3", 9), "2 1 y " + vercel("ai.embed.doEmbed", "bge-m3", 9)},
			`"embeddings":{"calls":1,"input_tokens":9,"cost_usd":null,"unpriced_calls":1,"cost_usd_with_llm_calls":0.00028,"not_priced":{"unknown-model":1}`,
		},
		"no tokens":  {[]string{"1 0 x " + bare, "2 1 y " + bare}, `"embeddings":{"calls":1,"input_tokens":null,"cost_usd":null,"unpriced_calls":1,`},
		"a failure":  {[]string{"1 0 x " + bare + `,"error.type":"429"`}, `"cost_usd":null,"unpriced_calls":0,"cost_usd_with_llm_calls":0.00028,"not_priced":{"failed-without-usage":1}`},
		"a reranker": {[]string{`1 0 x "gen_ai.operation.name":"rerank","gen_ai.usage.input_tokens":9`}, `"unpriced_other_operations":1`},
	} {
		t.Run(name, func(t *testing.T) {
			totals, caveats := storedEveryWay(t, billedTrace(t, append(c.spans, "9 0 z "+callWith(100, ""))...), Options{})
			wantText(t, totals, `"llm_calls":1,"input_tokens":100,`, `"cost_usd":0.00028,`, c.want)
			if other := name == "a reranker"; strings.Contains(caveats, "another operation") != other || strings.Contains(caveats, "embedding call") == other {
				t.Errorf("got the caveats %s", caveats)
			}
		})
	}

	t.Run("two instrumentations side by side", func(t *testing.T) {
		first := billedTrace(t, "1 0 x "+million)
		second := strings.Replace(first, `"spanId":"01`, `"spanId":"02`, 1)
		for scope, want := range map[string]string{"acme": two, "other": `"embeddings":{"calls":1,`} {
			fields, _ := analyzed(t, AnalyzeOptions{}, saved(t, "a.jsonl", first+strings.Replace(second, "acme", scope, 1)))
			wantText(t, fields["totals"], want)
		}
	})
	t.Run("filtered", func(t *testing.T) {
		trace := billedTrace(t, "1 0 x "+million+`,"team":"a"`, "2 0 x "+million+`,"team":"b"`)
		for _, options := range []Options{{Where: map[string]string{"team": "a"}}, {Since: time.Unix(1_794_000_015, 0)}} {
			totals, _ := storedEveryWay(t, trace, options)
			wantText(t, totals, `"embeddings":{"calls":1,`)
		}
	})
	t.Run("in an agent's total", func(t *testing.T) {
		const agent = `"gen_ai.operation.name":"invoke_agent","gen_ai.usage.input_tokens":1000100,"gen_ai.usage.output_tokens":10`
		path := saved(t, "a.jsonl", billedTrace(t, "1 0 a "+agent, "2 1 x "+million, "3 1 y "+callWith(100, "")))
		text := written(t, Table)(Cost(t.Context(), []string{path}, CostOptions{}))
		wantText(t, strings.Join(strings.Fields(text), " "), "text-embedding-3-small 1 1,000,000 $0.02", "together cost $0.0203.", "counts that do not add up.")
	})
}
