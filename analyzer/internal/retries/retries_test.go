package retries

import (
	"fmt"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
)

func TestFind(t *testing.T) {
	type scripts = []*rowtest.Script
	job := func(minute int, edits ...func(*tables.Call)) *rowtest.Script {
		return rowtest.New(fmt.Sprint("job", minute, len(edits))).Wait(time.Duration(minute)*time.Minute).
			Call(100, 0, 0, append([]func(*tables.Call){rowtest.Request(7)}, edits...)...)
	}
	rejected := func(minute int, reason string) *rowtest.Script {
		return job(minute).Judge(passes.Tool, "", rowtest.Repaired("syntax")).Judge(passes.Output, "", rowtest.Rejected(reason))
	}
	refused, otherService := rowtest.Refused(1), job(1, rowtest.Refused(1))
	otherService.Service = "other"
	outcome := func(o tables.Outcome) func(*tables.Call) {
		return func(c *tables.Call) { c.Outcome, c.Finish = o, genai.FinishLength }
	}
	onServer := func(c *tables.Call) { c.Flags = digest.HistoryOnServer }
	for name, c := range map[string]struct {
		scripts scripts
		want    string
	}{
		"in any order":    {scripts{rejected(2, "schema"), rejected(0, "schema"), rejected(1, "schema")}, "output schema: 2 in 3 traces over 2m0s; "},
		"then a success":  {scripts{job(0, refused), job(1, refused), job(2)}, "error: 1 in 2 traces over 1m0s, ended; "},
		"success between": {scripts{job(0, refused), job(1), job(2, refused)}, ""},
		"cancel between":  {scripts{job(0, refused), job(1, outcome(tables.Cancelled)), job(2, refused)}, "error: 1 in 2 traces over 2m0s; "},
		"empty":           {scripts{job(0, outcome(tables.Empty)), job(1, outcome(tables.Empty))}, "empty-reply: 1 in 2 traces over 1m0s; "},
		"cut":             {scripts{job(0, outcome(tables.Unusable)), job(1, outcome(tables.Unusable))}, "length: 1 in 2 traces over 1m0s; "},
		"other reason":    {scripts{rejected(0, "schema"), rejected(1, "syntax")}, ""},
		"other error":     {scripts{job(0, refused), job(1, rowtest.Refused(2))}, ""},
		"other request":   {scripts{job(0, refused), job(1, refused, rowtest.Request(8))}, ""},
		"other model":     {scripts{job(0, refused), job(1, refused, rowtest.Model("openai", "gpt-4o"))}, ""},
		"other service":   {scripts{job(0, refused), otherService}, ""},
		"side by side":    {scripts{job(0, refused), job(0, refused, refused)}, ""},
		"no content":      {scripts{job(0, refused, rowtest.Request(0)), job(1, refused, rowtest.Request(0))}, ""},
		"on the server":   {scripts{job(0, refused, onServer), job(1, refused, onServer)}, ""},
		"no failure":      {scripts{job(0), job(1)}, ""},
	} {
		found, got, replays := Find(rowtest.Set(c.scripts...)), "", 0
		for s := range found.Series.All {
			got += fmt.Sprintf("%s: %d in %d traces over %s%s; ", s.Failure, s.Replays, s.Traces, s.Last.Sub(s.First), map[bool]string{true: ", ended"}[s.Ended])
			replays += s.Replays
		}
		for _, script := range c.scripts {
			if found.Of(&script.Calls[0]).Replayed {
				replays--
			}
		}
		if got != c.want || replays != 0 {
			t.Errorf("%s: got %q, want %q; Of is out by %d", name, got, c.want, replays)
		}
	}
}
