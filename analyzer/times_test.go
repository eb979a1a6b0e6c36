package analyzer

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2026, 11, 3, 12, 0, 0, 0, time.UTC).UnixNano()

const second = int64(time.Second)

// A sketch is a span with only its times and attributes, which are pairs of a key and a value.
type sketch struct {
	trace      int
	start, end int64
	attributes []string
}

func archiveOf(t *testing.T, sketches ...sketch) string {
	t.Helper()
	var spans []string
	for i, s := range sketches {
		var attributes []string
		for at := 0; at < len(s.attributes); at += 2 {
			attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, s.attributes[at], s.attributes[at+1]))
		}
		spans = append(spans, fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","name":"s","startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[%s]}`,
			s.trace, i+1, s.start, s.end, strings.Join(attributes, ",")))
	}
	return saved(t, "traces.jsonl", `{"resourceSpans":[{"scopeSpans":[{"spans":[`+strings.Join(spans, ",")+"]}]}]}\n")
}

func chatOf(model, input string, more ...string) []string {
	return append([]string{"gen_ai.operation.name", "chat", "gen_ai.request.model", model, "gen_ai.usage.input_tokens", input, "gen_ai.usage.output_tokens", "10"}, more...)
}

// fortyRuns returns conversations of one call each, from the given trace id on.
func fortyRuns(first int, seconds int64, input string) (runs []sketch) {
	for trace := first; trace < first+40; trace++ {
		start := noon + int64(trace)*10*second
		runs = append(runs, sketch{trace, start, start + seconds*second, chatOf("gpt-4o", input)})
	}
	return runs
}

// slips are the ways in which a span's times go wrong.
var slips = map[string]func(*sketch){
	"no start":              func(s *sketch) { s.start = 0 },
	"no end":                func(s *sketch) { s.end = 0 },
	"neither":               func(s *sketch) { s.start, s.end = 0, 0 },
	"end before start":      func(s *sketch) { s.start, s.end = s.end, s.start },
	"start in seconds":      func(s *sketch) { s.start /= 1e9 },
	"start in milliseconds": func(s *sketch) { s.start /= 1e6 },
	"both in microseconds":  func(s *sketch) { s.start, s.end = s.start/1e3, s.end/1e3 },
	"ends in ten years":     func(s *sketch) { s.end += 3650 * 86400 * second },
	"never ends":            func(s *sketch) { s.end = math.MaxInt64 },
	"both in the future":    func(s *sketch) { s.start, s.end = 3*s.start, 3*s.end },
}

func TestImpossibleTimesAreMissingEvidence(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many inputs in one way")
	}
	config, slow := saved(t, "gate.yaml", "gate: {rules: [{metric: duration, no_worse_than: 0.1}]}"), archiveOf(t, fortyRuns(101, 3, "100")...)
	for name, slip := range slips {
		for slipped, want := range map[int]string{1: "fail", 3: "inconclusive"} {
			fast := fortyRuns(1, 1, "100")
			for i := range slipped {
				slip(&fast[i])
			}
			var warnings string
			options := Options{ConfigFile: config, Warn: func(warning string) { warnings += warning }}
			report, err := Compare(t.Context(), []string{archiveOf(t, fast...), slow}, CompareOptions{Options: options})
			if err != nil {
				t.Fatal(err)
			}
			r := report.result.(*comparison).Result
			if before := r.Metrics["duration"].Baseline; string(r.Gate.Status) != want || *before.Value != 1 || before.Missing != int64(slipped) {
				t.Errorf("%s, %d times: the gate is %s, on a baseline of %v s with %d missing", name, slipped, r.Gate.Status, *before.Value, before.Missing)
			}
			if r.Baseline.End.Sub(r.Baseline.Start) > time.Hour || !r.Method.PricedAt.Equal(r.Candidate.End) {
				t.Errorf("%s: the baseline runs from %v to %v, and prices are of %v", name, r.Baseline.Start, r.Baseline.End, r.Method.PricedAt)
			}
			if !strings.Contains(warnings, fmt.Sprintf("Impossible times in %d conversation", slipped)) || strings.Contains(warnings, "time windows") {
				t.Errorf("%s: the warnings are %q", name, warnings)
			}
		}
	}
}

func TestImpossibleTimesGiveNoDurationAndNoExpiry(t *testing.T) {
	costOf := func(slip func(*sketch)) string {
		call := chatOf("claude-sonnet-4-5", "5000", "gen_ai.usage.cache_read.input_tokens", "0", "gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"Hi"}]}]`)
		calls := []sketch{{1, noon, noon + second, call}, {1, noon + 7200*second, noon + 7201*second, call}}
		slip(&calls[0])
		return strings.Join(strings.Fields(written(t, JSON)(Cost(t.Context(), []string{archiveOf(t, calls...)}, CostOptions{}))), "")
	}
	if got := costOf(func(*sketch) {}); !strings.Contains(got, `"cache_miss":"expired"`) {
		t.Fatalf("with possible times: %s", got)
	}
	for name, slip := range slips {
		var got struct {
			Conversations []struct {
				Turns []struct {
					Seconds *float64 `json:"duration_seconds"`
				}
			}
		}
		text := costOf(slip)
		if err := json.Unmarshal([]byte(text), &got); err != nil || got.Conversations[0].Turns[0].Seconds != nil || strings.Contains(text, `"cache_miss":"expired"`) || strings.Contains(text, `"1970-`) {
			t.Errorf("%s: %v in %s", name, err, text)
		}
	}
}

func TestASpanWithoutADateIsInNoPeriod(t *testing.T) {
	config := saved(t, "prices.yaml", `
prices:
  models:
    - {model: dated, from: 2026-01-01, input: 2, output: 2}
    - {model: dated, input: 1, output: 1}
    - {model: steady, input: 1, output: 1}`)
	path := archiveOf(t, sketch{1, 0, 0, chatOf("dated", "90")}, sketch{2, 0, 0, chatOf("steady", "90")}, sketch{3, 0, noon, chatOf("dated", "90")})
	fields, _ := analyzed(t, AnalyzeOptions{Options: Options{ConfigFile: config}, By: []string{"day"}}, path)
	if !strings.Contains(fields["totals"], `"cost_usd":0.0003,`) || !strings.Contains(fields["totals"], `"impossible-times":1`) || strings.Contains(fields["groups"], "1970") {
		t.Errorf("the totals are %s, and the groups %s", fields["totals"], fields["groups"])
	}
	if fields, _ = analyzed(t, AnalyzeOptions{Options: Options{Until: time.Unix(0, noon+second)}}, path); !strings.Contains(fields["totals"], `"llm_calls":1,`) {
		t.Errorf("--until leaves %s", fields["totals"])
	}
}

func TestHistoryNeedsAnOrder(t *testing.T) {
	for name, test := range map[string]struct {
		slip    string
		slipped int
		want    string
	}{
		"one time places a step": {"no start", 1, `"ok":4,"repaired":0,"rejected":0,"unchecked":0`},
		"so does one unit":       {"both in microseconds", 4, `"ok":4,"repaired":0,"rejected":0,"unchecked":0`},
		"two units do not":       {"both in microseconds", 1, `"ok":0,"repaired":0,"rejected":0,"unchecked":4`},
		"nor do no times":        {"neither", 4, `"ok":0,"repaired":0,"rejected":0,"unchecked":4`},
	} {
		var runs []sketch
		for i := range 4 {
			start, n := noon+int64(i)*10*second, fmt.Sprint(i)
			runs = append(runs, sketch{1, start, start + second, []string{
				"gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "read", "gen_ai.tool.call.arguments", n, "gen_ai.tool.call.result", n,
			}})
			if i >= 4-test.slipped {
				slips[test.slip](&runs[i])
			}
		}
		if fields, _ := analyzed(t, AnalyzeOptions{}, archiveOf(t, runs...)); !strings.Contains(fields["layers"], `"plan":{`+test.want) {
			t.Errorf("%s: the layers are %s", name, fields["layers"])
		}
	}
}
