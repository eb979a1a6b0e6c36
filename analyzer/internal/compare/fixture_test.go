package compare

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

var (
	noon = time.Date(2026, 11, 3, 12, 0, 0, 0, time.UTC)
	// The model costs a dollar for 1,000 tokens, and twice that from the next day on.
	prices, _ = price.New(price.Config{Models: []price.Model{
		{Route: price.Route{Model: "m*"}, From: noon.Add(12 * time.Hour), Prices: price.Prices{Input: new(2e3), Output: new(2e3)}},
		{Route: price.Route{Model: "m*"}, Prices: price.Prices{Input: new(1e3), Output: new(1e3)}},
	}})
	byAttribute, _ = outcomes.Open("", outcomes.Config{Attribute: "ok"})
)

func plain() Options { return Options{Prices: prices, Outcomes: byAttribute, Resamples: 999} }

func paired() Options {
	options := plain()
	options.PairBy = "task"
	return options
}

type runs []*tables.Conversation

// release returns n successful conversations of one call, on tasks 0 to n-1.
func release(version, n int) (all runs) {
	for i := range n {
		var trace span.TraceID
		binary.BigEndian.PutUint64(trace[8:], uint64(version)<<32+uint64(i))
		start := noon.Add(time.Duration(version)*time.Minute + time.Duration(i)*time.Millisecond)
		all = append(all, &tables.Conversation{
			ID: fmt.Sprintf("v%d-%d", version, i), Service: "shop", Start: start, End: start.Add(time.Second),
			Traces: []span.TraceID{trace}, Versions: []string{"v" + strconv.Itoa(version)},
			Attributes: map[string][]string{"task": {strconv.Itoa(i)}, "ok": {"true"}},
			Calls: []tables.Call{{
				Place: tables.Place{Trace: trace, Start: start, Turn: 1}, Model: "m", Outcome: tables.Usable, SystemHash: 1, ToolsHash: 2,
				Usage: genai.Usage{Input: count.Of(900), Output: count.Of(100)}, Prefix: tables.Prefix{Messages: count.Of(1)},
			}},
			Verdicts: []tables.Verdict{{Layer: passes.Tool, Result: layers.Result{Verdict: layers.OK}}},
		})
	}
	return all
}

type edit func(*tables.Conversation)

// with edits the first n.
func (all runs) with(n int, edits ...edit) runs {
	for _, c := range all[:n] {
		for _, edit := range edits {
			edit(c)
		}
	}
	return all
}

func set(key string, values ...string) edit {
	return func(c *tables.Conversation) { c.Attributes[key] = values }
}

func later(by time.Duration) edit {
	return func(c *tables.Conversation) {
		c.Start, c.End, c.Calls[0].Start = c.Start.Add(by), c.End.Add(by), c.Calls[0].Start.Add(by)
	}
}

func versions(names ...string) edit { return func(c *tables.Conversation) { c.Versions = names } }
func input(tokens int64) edit {
	return func(c *tables.Conversation) { c.Calls[0].Usage.Input = count.Of(tokens) }
}
func unfinished(c *tables.Conversation)  { c.Unfinished = true }
func namedByTask(c *tables.Conversation) { c.ID = c.Attributes["task"][0] }

var failed = set("ok", "false")

func (all runs) archive() Archive { return Archive{Name: "traces", Set: rowtest.SetOf(all...)} }

func mustCompare(t testing.TB, before, after runs, options Options) *Result {
	t.Helper()
	r, err := Archives(before.archive(), after.archive(), options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func withFile(t *testing.T, text string) Options {
	t.Helper()
	path, options := filepath.Join(t.TempDir(), "outcomes.csv"), plain()
	err := os.WriteFile(path, []byte(text), 0o600)
	if err == nil {
		options.Outcomes, err = outcomes.Open("", outcomes.Config{}, path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return options
}

func render(t *testing.T, r *Result, format report.Format) string {
	t.Helper()
	var out strings.Builder
	sections := slices.Concat(r.Opening(), r.Body(), []report.Section{{Title: "Caveats", Blocks: []report.Block{report.List(r.Caveats([2][]string{}))}}})
	if err := report.Write(&out, report.Document{Title: "Comparison", Subject: r.Subject(), Sections: sections}, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// leftOut gives each reason with its counts in the baseline, the candidate and neither.
func leftOut(r *Result) string {
	var groups []string
	for _, group := range r.LeftOut {
		groups = append(groups, fmt.Sprintf("%s %d/%d/%d", group.Reason, group.Baseline, group.Candidate, group.Neither))
	}
	return strings.Join(groups, ", ")
}
