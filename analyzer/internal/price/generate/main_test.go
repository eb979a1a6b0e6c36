package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
)

func generate(t *testing.T, model string) (text string, err error) {
	t.Helper()
	in, out := filepath.Join(t.TempDir(), "in.json"), filepath.Join(t.TempDir(), "out.json")
	if err := os.WriteFile(in, []byte(`[{"id":"p","description":"prose","models":[{"id":"m",`+model+`}]}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := run(in, out, "1.0", "2026-01-02"); err != nil {
		return "", err
	}
	data, err := os.ReadFile(out)
	return string(data), err
}

func TestGenerate(t *testing.T) {
	text, err := generate(t, `"match":{"or":[{"equals":"Big"},{"regex":"^(?!.*-(?:tts|[)]))m-"}]},"prices":[
		{"prices":{}},
		{"constraint":{"start_date":"2026-03-01"},"prices":{"input_mtok":{"base":1,"tiers":[{"start":20,"price":3},{"start":10,"price":2}]}}},
		{"constraint":{"start_time":"23:00:00Z","end_time":"02:00:00+01:00"},"prices":{"input_mtok":9}}]`)
	if err != nil {
		t.Fatal(err)
	}
	table := catalog.Read(text)
	models := table.Providers[0].Models()
	if table.Date != "2026-01-02" || table.Source != "genai-prices 1.0" || strings.Contains(text, "prose") {
		t.Errorf("got %s", text)
	}
	for name, want := range map[string]bool{"big": true, "m-1": true, "m-1-tts": false, "m-1-)": false, "am-1": false} {
		if got := models[0].Match.Holds(name); got != want {
			t.Errorf("%s matches: %v", name, got)
		}
	}
	for at, want := range map[string]float64{"2026-02-28 23:30:00": 0, "2026-03-01 00:59:59": 9, "2026-03-01 01:00:00": 3, "2026-03-01 23:00:00": 9} {
		when, _ := time.Parse(time.DateTime, at)
		if got := models[0].Periods.At(when).Input.For(21, -1); got != want {
			t.Errorf("at %s: %v, want %v", at, got, want)
		}
	}
}

func TestRefusesWhatItCannotRead(t *testing.T) {
	for model, want := range map[string]string{
		`"match":{"sounds_like":"m"},"prices":{}`:                                    "unknown kind",
		`"match":{"and":[{"regex":"a(?=b)"}]},"prices":{}`:                           "error parsing regexp",
		`"match":{"regex":"^(?!a"},"prices":{}`:                                      "does not end",
		`"match":{"equals":"m"},"prices":[{"constraint":{"weekday":1},"prices":{}}]`: "constraint",
		`"match":{"equals":"m"},"prices":{"input_mtok":"free"}`:                      "cannot unmarshal",
	} {
		if _, err := generate(t, model); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "provider p: model m") {
			t.Errorf("%s: got %v, want %s", model, err, want)
		}
	}
	if run("in", "out", "1.0", "October") == nil {
		t.Error("a date that is none was taken")
	}
}
