package analyzer

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

const (
	upstreamPrices = `[{"id":"openai","model_match":{"starts_with":"gpt"},"models":[{"id":"m","match":{"equals":"gpt-4.1"},"prices":{"input_mtok":1000,"output_mtok":5000}}]}]`
	writtenPrices  = `{"source":"genai-prices 9.0","date":"2031-02-03"}

{"id":"openai","makes":{"starts_with":"gpt"}}
{"id":"m","match":{"equals":"gpt-4.1"},"periods":[{"input":{"base":1000},"output":{"base":5000}}]}
`
)

func TestAReportNamesThePricesThatItUsed(t *testing.T) {
	path := saved(t, "a.jsonl", traceOf(t, "1 0 x "+callWith(100, "")))
	embedded, _ := analyzed(t, AnalyzeOptions{}, path)
	_, date, _ := strings.Cut(embedded["totals"], `"date":"`)
	for text, source := range map[string]string{
		upstreamPrices: "prices.json (genai-prices, undated)", writtenPrices: "prices.json (genai-prices 9.0)",
		strings.ReplaceAll(writtenPrices, "\n", "\r\n"): "2031-02-03 in ",
	} {
		options, hash := Options{PricesFile: saved(t, "prices.json", text)}, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
		wantText(t, written(t, Markdown)(Cost(t.Context(), []string{path}, CostOptions{Options: options})), "0.15", source, hash)
		for _, format := range []Format{JSON, HTML} {
			for _, got := range []string{
				written(t, format)(Cost(t.Context(), []string{path}, CostOptions{Options: options})),
				written(t, format)(Analyze(t.Context(), []string{path}, AnalyzeOptions{Options: options})),
			} {
				if wantText(t, got, hash); strings.Contains(got, date[:10]) {
					t.Errorf("the embedded table's date is in %s", got)
				}
			}
		}
	}
}

func TestABadPricesFileIsRefused(t *testing.T) {
	upstream := func(from, to string) string { return strings.Replace(upstreamPrices, from, to, 1) }
	lines := func(from, to string) string { return strings.Replace(writtenPrices, from, to, 1) }
	for text, want := range map[string]string{
		"":                                      "it is neither",
		`{"gpt-4.1":{"input":1}}`:               "it is neither",
		"[]":                                    "it lists no models",
		"[null]":                                "it lists no models",
		upstreamPrices[:60]:                     "unexpected end",
		upstream("1000", "-1"):                  "provider openai: model m: input must be from 0",
		upstream("1000", `{"usd":1}`):           "model m: input must be from 0",
		upstream(`"prices"`, `"cost"`):          "model m: it has no prices",
		writtenPrices[:len(writtenPrices)-9]:    "provider openai: model 1: unexpected EOF",
		lines(`"equals":"gpt`, `"regex":"(gpt`): "model m: error parsing regexp",
		lines(`"output"`, `"reply"`):            `unknown field "reply"`,
		lines("2031-02-03", "soon"):             "not YYYY-MM-DD",
		lines("\n\n", "\n"):                     "a blank line is missing",
	} {
		file := saved(t, "prices.json", text)
		if _, err := Cost(t.Context(), nil, CostOptions{Options: Options{PricesFile: file}}); err == nil || !strings.HasPrefix(err.Error(), "prices "+file) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
