package langfuse_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer"
	"github.com/spanmend/spanmend/analyzer/internal/archive"
	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/internal/span"
)

const (
	hi      = `[{"role":"user","content":"Hi, you"}]`
	badCall = `{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{\"a\":1,}"}}]}`
	usage   = `{"input":60,"input_cached_tokens":40,"output":9}`
	// good is what a call with that content and usage comes to.
	good = "1 calls in 100 out 9 read 40 repaired 1"
)

func trace(id, more string) string {
	return `{"id":"` + id + `","projectId":"p","timestamp":"2026-01-05T10:00:00.000Z","bookmarked":false,"sessionId":"s1"` + more + `}`
}

// observation returns an observation of trace t1. Its id is a digit, which is also its second, and its parent 0 is none.
func observation(id, parent int, kind, more string) string {
	return strings.Replace(fmt.Sprintf(`{"id":"o%d","traceId":"t1","parentObservationId":"o%d","type":%q,"startTime":"2026-01-05T10:00:0%[1]d.000Z","endTime":"2026-01-05T10:00:%[4]d.000Z",%[5]s}`,
		id, parent, kind, 30-id, more), `"o0"`, "null", 1)
}

var call = observation(1, 0, "GENERATION", `"model":"gpt-4o","input":`+hi+`,"output":`+badCall+`,"usageDetails":`+usage)

func snakeCase(text string) string {
	return regexp.MustCompile(`"\w+":`).ReplaceAllStringFunc(text, func(key string) string {
		return strings.ToLower(regexp.MustCompile(`[A-Z]`).ReplaceAllString(key, "_$0"))
	})
}

func folderOf(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i, content := range files {
		if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// analyze sums up the report on a folder, leaving out what is 0 or unknown.
func analyze(t *testing.T, dir string) (summary, warnings string) {
	t.Helper()
	options := analyzer.AnalyzeOptions{Options: analyzer.Options{Warn: func(text string) { warnings += text + "\n" }}}
	report, err := analyzer.Analyze(t.Context(), []string{dir}, options)
	if err != nil {
		t.Fatal(err, warnings)
	}
	var out strings.Builder
	var got struct {
		Totals  map[string]any
		Layers  struct{ Tool map[string]any }
		Ledgers map[string]any
	}
	if report.Write(&out, analyzer.JSON) != nil || json.Unmarshal([]byte(out.String()), &got) != nil {
		t.Fatal(out.String())
	}
	summary = fmt.Sprint(got.Totals["llm_calls"], " calls")
	for _, part := range []struct {
		name  string
		value any
	}{
		{"in", got.Totals["input_tokens"]}, {"out", got.Totals["output_tokens"]}, {"read", got.Totals["cache_read_tokens"]},
		{"estimated", got.Totals["calls_with_estimated_usage"]}, {"repaired", got.Layers.Tool["repaired"]},
		{"unchecked", got.Ledgers["unchecked"]}, {"errored", got.Ledgers["errored"]},
	} {
		if part.value != nil && part.value != 0.0 {
			summary += fmt.Sprint(" ", part.name, " ", part.value)
		}
	}
	return summary, warnings
}

// check analyzes files, and then what annotate writes of them. It wants the warning, or else none but that of estimates.
func check(t *testing.T, want, warning string, files ...string) {
	t.Helper()
	dir := folderOf(t, files...)
	got, warnings := analyze(t, dir)
	if strings.Contains(want, "estimated") {
		warning = "estimates"
	}
	if got != want || !strings.Contains(warnings, warning) || strings.Count(warnings, "\n") != min(len(warning), 1) {
		t.Errorf("got %q with the warnings %q, want %q with %q", got, warnings, want, warning)
	}
	var annotated strings.Builder
	if err := analyzer.Annotate(t.Context(), &annotated, []string{dir}, analyzer.Options{}); err != nil {
		t.Fatal(err)
	}
	if again, _ := analyze(t, folderOf(t, annotated.String())); again != got {
		t.Errorf("after annotate: got %q, want %q", again, got)
	}
}

var (
	header = "id,trace_id,type,start_time,end_time,provided_model_name,input,output,usage_details,status_message"
	cells  = []string{"o1", "t1", "GENERATION", "2026-01-05 10:00:01.000000", "2026-01-05 10:00:02.000000", "gpt-4o", hi, badCall, usage, `say "hi"`}
)

func csvOf(write func(string) string) string {
	var row []string
	for _, text := range cells {
		row = append(row, write(text))
	}
	return header + "\n" + strings.Join(row, ",") + "\n"
}

func quoteCSV(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

func containers() map[string]string {
	var minimal strings.Builder
	w := csv.NewWriter(&minimal)
	w.UseCRLF = true
	_ = w.WriteAll([][]string{strings.Split(header, ","), append(cells[:9:9], "two\nlines")})
	bare := observation(1, 0, "GENERATION", `"name":"x"`)
	inStrings := observation(1, 0, "GENERATION", fmt.Sprintf(`"providedModelName":"gpt-4o","input":%q,"output":%q,"usageDetails":%s`, hi, badCall, usage))
	return map[string]string{
		"download":            at.Pretty(`{"trace":` + trace("t1", `,"observations":[`+bare+`]`) + `,"observations":[` + inStrings + `]}`),
		"trace":               trace("t1", `,"observations":[`+call+`]`),
		"trace from Python":   snakeCase(trace("t1", `,"observations":[`+call+`]`)),
		"page":                `{"data":[` + call + `],"meta":{"page":1}}` + "\n" + `{"data":[],"meta":{"page":2}}`,
		"page of version 2":   `{"data":[` + inStrings + `],"meta":{"cursor":"x"}}`,
		"array":               "[" + call + "]",
		"lines":               snakeCase(inStrings) + "\n" + snakeCase(bare) + "\n",
		"CSV":                 csvOf(quoteCSV),
		"CSV of JSON strings": csvOf(func(text string) string { return quoteCSV(strconv.Quote(text)) }),
		"CSV that is JSON where it has no comma": csvOf(func(text string) string {
			if strings.Contains(text, ",") {
				return quoteCSV(strconv.Quote(text))
			}
			return strconv.Quote(text)
		}),
		"CSV saved again, twice over": strings.Repeat("\ufeff"+minimal.String()+",,\r\n", 2),
	}
}

func TestEveryExportGivesTheSameCall(t *testing.T) {
	for name, content := range containers() {
		t.Run(name, func(t *testing.T) { check(t, good, "", content) })
	}
}

func TestATraceWithItsObservationsIsNoSpan(t *testing.T) {
	content := trace("t1", `,"metadata":{"model":"gpt-4o"},"observations":[`+observation(2, 0, "SPAN", `"name":"x"`)+`,`+call+`]`)
	check(t, good, "", content)
	var out strings.Builder
	err := analyzer.Annotate(t.Context(), &out, []string{folderOf(t, content)}, analyzer.Options{})
	for text, want := range map[string]int{`"spanId"`: 2, `"session.id"`: 2, `"langfuse.trace.metadata.model"`: 1} {
		if got := strings.Count(out.String(), text); got != want || err != nil {
			t.Errorf("got %d of %s, %v, want %d", got, text, err, want)
		}
	}
}

func TestTracesInAnotherFile(t *testing.T) {
	page := `{"data":[` + trace("t1", `,"observations":["o1"],"metadata":{"model":"gpt-4o"}`) + `,` + trace("t2", `,"observations":["o2"]`) + `],"meta":{}}`
	check(t, "0 calls", "lists 2 traces", page)
	check(t, good, "lists 1 trace,", page, call)
	check(t, "0 calls", "lists 1 trace,", "id,timestamp,session_id,bookmarked\nt1,2026-01-05 10:00:00,s1,false\n")
	check(t, good, "", trace("t2", `,"observations":[]`), call)

	var out strings.Builder
	other := strings.NewReplacer("t1", "t2", "o1", "o2").Replace(call)
	err := at.Must(analyzer.Cost(t.Context(), []string{folderOf(t, page, call, other)}, analyzer.CostOptions{})).Write(&out, analyzer.JSON)
	var got struct{ Conversations []struct{ ID string } }
	if err != nil || json.Unmarshal([]byte(out.String()), &got) != nil || fmt.Sprint(got.Conversations) != "[{s1}]" {
		t.Errorf("got the conversations %v, %v", got.Conversations, err)
	}
}

// fromSpan returns the fields of an observation that reached Langfuse as a span.
func fromSpan(scope, attributes, input, output string) string {
	return fmt.Sprintf(`"model":"gpt-4o","metadata":{"scope":{"name":%q},"attributes":%q},"input":%s,"output":%s`, scope, "{"+attributes+"}", input, output)
}

func TestSpansOfOtherInstrumentations(t *testing.T) {
	const (
		counts    = `"gen_ai.usage.input_tokens":"100","gen_ai.usage.output_tokens":"9","gen_ai.usage.cache_read_tokens":"40","gen_ai.usage.reasoning_tokens":"{\"intValue\":0}"`
		chat      = `"gen_ai.operation.name":"chat",` + counts
		arguments = `"{\"a\":1,}"`
		step      = `"ai.operationId":"ai.streamText.doStream",` + counts
		flat      = `"openinference.span.kind":"LLM",` + counts
	)
	vercelCalls := `[{"toolCallId":"c","toolName":"f","input":` + arguments + `}]`
	for name, fields := range map[string]string{
		"the conventions":         fromSpan("x", chat, hi, `[{"role":"assistant","parts":[{"type":"tool_call","name":"f","arguments":`+arguments+`}]}]`),
		"Vercel's calls":          fromSpan("ai", step, hi, vercelCalls),
		"Vercel's text and calls": fromSpan("ai", step, hi, fmt.Sprintf(`{"role":"assistant","content":"a","tool_calls":%q}`, vercelCalls)),
		"Vercel's own attributes": fromSpan("ai", step+fmt.Sprintf(`,"ai.response.toolCalls":%q`, vercelCalls), hi, `"other text"`),
		"OpenInference's bodies":  fromSpan("x", flat, `{"messages":`+hi+`}`, `{"choices":[{"message":`+badCall+`}]}`),
		"OpenInference's keys": fromSpan("x", flat, `[{"message":{"role":"user","content":"Hi"}}]`,
			`[{"message":{"role":"assistant","tool_calls":[{"tool_call":{"function":{"name":"f","arguments":`+arguments+`}}}]}}]`),
		"OpenLLMetry's keys": fromSpan("x", `"llm.request.type":"chat",`+counts, hi, `[{"role":"assistant","tool_calls":[{"name":"f","arguments":`+arguments+`}]}]`),
		"ADK": `"name":"call_llm",` + fromSpan("gcp.vertex.agent", counts, `{"model":"m","contents":[{"role":"user","parts":[{"text":"Hi"}]}]}`,
			`{"content":{"role":"model","parts":[{"function_call":{"name":"f","args":`+arguments+`}}]}}`),
		"Pydantic AI's events": fromSpan("pydantic-ai", chat, `[{"role":"user","content":"Hi","gen_ai.system":"openai","event.name":"gen_ai.user.message"}]`,
			`{"index":0,"message":`+badCall+`,"gen_ai.system":"openai","event.name":"gen_ai.choice"}`),
		"Strands' events": fromSpan("x", chat+`,"gen_ai.event.start_time":"x"`, `[{"role":"user","content":"[{\"text\":\"Hi\"}]"}]`,
			fmt.Sprintf(`{"finish_reason":"tool_use","message":%q}`, `[{"toolUse":{"toolUseId":"c","name":"f","input":`+arguments+`}}]`)),
		"Semantic Kernel's events": fromSpan("x", chat, `[{"role":"user","gen_ai.event.content":"{\"content\":\"Hi\"}"}]`,
			fmt.Sprintf(`{"gen_ai.event.content":%q}`, `{"message":`+badCall+`}`)),
		"flattened metadata": `"metadata":{"attributes.` + strings.ReplaceAll(chat[1:], `,"gen_ai`, `,"attributes.gen_ai`) + `},"output":` + badCall,
	} {
		t.Run(name, func(t *testing.T) {
			check(t, good, "", observation(1, 0, "GENERATION", fields+`,"usageDetails":{"input":1,"output":1}`))
		})
	}
}

func TestAnInstrumentationsKnownFaultsStayKnown(t *testing.T) {
	emptied := `[{"role":"assistant","parts":[{"type":"tool_call","name":"f","arguments":{}}]}]`
	overwritten := `"metadata.usage_object":"{}","gen_ai.request.model":"m","llm.request.type":"completion","gen_ai.system":"openai","llm.is_streaming":"False"`
	earlierCall := `[{"function_call":{"name":"f","arguments":"{,}"}}]`
	check(t, "1 calls unchecked 1", "LiteLLM", observation(1, 0, "GENERATION", fromSpan("app", overwritten, "null", earlierCall)))
	check(t, "1 calls unchecked 1", "", observation(1, 0, "GENERATION", fromSpan("@traceloop/instrumentation-anthropic", `"gen_ai.operation.name":"chat"`, hi, emptied)))
}

func TestEachCallCountsOnce(t *testing.T) {
	const counted = `,"usageDetails":{"input":100,"output":9,"total":109}`
	inner := func(more string) string {
		return observation(2, 1, "GENERATION", `"model":"gpt-4o","input":`+hi+`,"output":`+badCall+more)
	}
	beeAI := func(id int, event, attributes, more string) string {
		return observation(id, 0, "GENERATION", `"name":"backend.openai.chat.`+event+`",`+fromSpan("x", `"openinference.span.kind":"LLM"`+attributes, "null", "null")+more)
	}
	exact, plain := inner(`,"usageDetails":`+usage), fromSpan("x", `"gen_ai.request.model":"gpt-4o"`, hi, `"a"`)
	for name, c := range map[string]struct {
		want string
		rows []string
	}{
		"a function as a generation": {good, []string{observation(1, 0, "GENERATION", `"output":"a"`), exact}},
		"the same with a model":      {good, []string{observation(1, 0, "GENERATION", `"model":"gpt-4o"`), exact}},
		"a wrapper with estimates":   {good, []string{observation(1, 0, "GENERATION", plain+`,"usageDetails":{"input":700}`), exact}},
		"an agent with other counts": {good, []string{observation(1, 0, "AGENT", `"model":"gpt-4o","usageDetails":{"input":44,"output":180}`), exact}},
		"cache reads on the wrapper": {good, []string{observation(1, 0, "AGENT", `"usageDetails":`+usage), inner(counted)}},
		"those of a larger sum":      {"1 calls in 100 out 9 repaired 1", []string{observation(1, 0, "AGENT", `"usageDetails":{"input":90,"input_cached_tokens":40,"output":9}`), inner(counted)}},
		"a span without counts":      {"1 calls in 100 out 9 estimated 1", []string{observation(1, 0, "GENERATION", plain+counted)}},
		"no usage was provided":      {"1 calls in 100 out 9 estimated 1 repaired 1", []string{inner(counted + `,"providedUsageDetails":{}`)}},
		"usage was provided":         {"1 calls in 100 out 9", []string{observation(1, 0, "GENERATION", plain+counted+`,"providedUsageDetails":{"input":100}`)}},
		"the older usage":            {"1 calls in 100 out 9 repaired 1", []string{inner(`,"usage":{"input":100,"output":9,"unit":"TOKENS"}`)}},
		"characters":                 {"1 calls repaired 1", []string{inner(counted + `,"usage":{"unit":"CHARACTERS"}`)}},
		"zeros for unknown counts":   {"1 calls errored 1", []string{observation(1, 0, "GENERATION", `"level":"ERROR","promptTokens":0,"usage":{"input":0,"output":0}`)}},
		"BeeAI's events of two calls": {"2 calls in 190 out 5 estimated 1 unchecked 2", []string{
			beeAI(1, "start-7", "", `,"usageDetails":{"input":100}`), beeAI(2, "start-8", "", `,"usageDetails":{"input":100}`),
			beeAI(3, "success-8", `,"llm.token_count.prompt":"90","llm.token_count.completion":"5","llm.output_messages.9.message.content":"."`, ""), beeAI(4, "finish-8", "", ""),
		}},
	} {
		t.Run(name, func(t *testing.T) { check(t, c.want, "", strings.Join(c.rows, "\n")) })
	}
}

func TestWhatIsNotUnderstoodIsDamage(t *testing.T) {
	whole := csvOf(quoteCSV)
	row := strings.TrimPrefix(whole, header+"\n")
	for warning, content := range map[string]string{
		`0:2: a Langfuse observation's time: "soon"`: call + "\n" + strings.Replace(call, "2026-01-05T10:00:01.000Z", "soon", 1),
		"0:2: a Langfuse observation's usage":        call + "\n" + strings.Replace(call, usage, "7", 1),
		"0:2: a Langfuse row is no trace":            call + "\n" + `{"data":[` + call + `,{"id":"o2"}]}`,
		"0:1: the record ends early":                 `{"data":[` + call + `,` + call[:200],
		"0:3: the record ends early":                 whole + row[:len(row)-20],
		"0:2: the row has 2 cells":                   header + "\na,b\n" + row,
		"0:2: a cell goes on":                        header + "\n\"a\"b\n" + row,
	} {
		t.Run(warning, func(t *testing.T) { check(t, good, warning, content) })
	}
}

func TestOtherToolsFilesAreNotClaimed(t *testing.T) {
	check(t, good, "Langfuse's observations, but not", call, "id;type;start_time;trace_id;parent_observation_id\n")
	for _, content := range []string{
		`{"id":"1","type":"click","startTime":"2026-01-05T10:00:00Z","traceId":"t"}`,
		`{"id":"1","timestamp":"2026-01-05T10:00:00Z","observations":[{"temperature":3}]}`,
		`{"log":` + strconv.Quote(call) + `}`,
		"id,type,start_time\n1,SPAN,2026-01-05\n",
	} {
		if _, warnings := analyze(t, folderOf(t, call, content)); !strings.Contains(warnings, "1 was skipped") {
			t.Errorf("%s: got the warnings %q", content, warnings)
		}
	}
}

// No file stops the reader, and what it read can be written as OTLP and read again.
func FuzzRead(f *testing.F) {
	for _, content := range containers() {
		f.Add(content)
	}
	f.Add(observation(1, 0, "GENERATION", fromSpan("x", `"llm.request.type":"chat"`, hi, `{"gen_ai.system":"x"}`)))
	f.Fuzz(func(t *testing.T, content string) {
		rewrite := func(content string) (string, int64, error) {
			var out strings.Builder
			a := at.Must(archive.Open([]string{"-"}, archive.Options{Stdin: strings.NewReader(content)}))
			defer a.Close()
			summary, err := a.Rewrite(t.Context(), &out, func(*span.Span) span.Attributes { return nil })
			return out.String(), summary.Spans, err
		}
		if text, spans, err := rewrite(content); err == nil {
			if _, again, err := rewrite(text); err != nil || again != spans {
				t.Fatalf("%q: %d spans read back as %d, %v", content, spans, again, err)
			}
		}
	})
}
