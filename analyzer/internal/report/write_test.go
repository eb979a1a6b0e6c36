package report

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func sample() Document {
	share, usd := 0.9731, 1234.5
	chart := Chart{Title: "Tokens", XTitle: "Turn", YTitle: "Tokens", Labels: []string{"1", "2", "3"},
		Series: []Series{{"cache read", []float64{0, 4100, 9000}}, {"new input", []float64{5000, 900, 1200}}}}
	return Document{Title: "spanmend analyze", Subject: "traces.jsonl, 2 conversations", Sections: []Section{
		{Title: "Conclusion", Blocks: []Block{
			Paragraph{Text: "The gate did not pass.", Tone: Bad, Lead: true},
			Cards{{Label: "Task success", Value: "76% → 81%", Note: "no detectable difference", Tone: Quiet}},
			Paragraph{Text: "One file is damaged.", Tone: Warn},
			List{"One rule failed.", strings.Repeat("A long item wraps under its own first word. ", 4)},
		}},
		{Title: "Layers", Blocks: []Block{
			Table{Columns: Columns("Layer", ">Judged", ">Usable without repair", ">Cost", "Trace"), Rows: [][]Cell{
				{Text("tool"), {Text: "1,200", Raw: "1200", Bar: 1}, Percent(&share), Dollars(&usd), ID("4bf92f3577b34da6a3ce929d0e0e4736")},
				{Text("北京"), {Text: "7", Raw: "7", Bar: 0.3}, Unknown},
			}},
			Table{Columns: Columns("Empty")},
			Table{Columns: Columns("Cause", ">Runs of the agent", "Change", "Trace"), Rows: [][]Cell{
				{{Text: "cut_at_max_tokens", Tone: Bad}, Int(-3), Text(strings.Repeat("Raise the limit on output tokens. ", 4)), ID("4bf92f3577b34da6a3ce929d0e0e4736")},
			}},
			Paragraph{Text: "Counts are of calls.", Tone: Quiet},
			chart, stacked(chart),
			Intervals{Title: "Differences", XTitle: "Points", Rows: []Interval{{Label: "success", Text: "+5 (-2 to +12)", Effect: 5, Low: -2, High: 12}}},
		}},
		{Title: "How to reproduce", Long: true, Blocks: []Block{
			Command("spanmend analyze 'a b.jsonl'"),
			Table{Columns: Columns("File"), Rows: [][]Cell{{Text("a b.jsonl")}}},
		}},
	}}
}

func render(t testing.TB, doc Document, format Format) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, doc, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGolden(t *testing.T) {
	for format, name := range map[Format]string{Terminal: "sample.txt", Markdown: "sample.md", CSV: "sample.csv", HTML: "sample.html"} {
		got, path := render(t, sample(), format), filepath.Join("testdata", name)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || got != string(want) {
			t.Errorf("%s differs from %s (%v):\n%s", format, path, err, got)
		}
	}
}

func TestCSVHasEveryRowAndCaveat(t *testing.T) {
	listed := Listed([]int{1, 2, 3}, 1, Columns(">n"), func(n int) []Cell { return []Cell{Int(n)} })
	got := render(t, Document{Sections: []Section{
		{Title: "long", Long: true, Blocks: append(listed, List{"advice"})},
		{Title: "doubts", Caveats: true, Blocks: []Block{List{"half is unpriced"}}},
	}}, CSV)
	if want := "section,n\nlong,1\nlong,2\nlong,3\nsection,warning\ndoubts,half is unpriced\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestUnknownFormatWritesNothing(t *testing.T) {
	var out strings.Builder
	if err := Write(&out, sample(), "pdf"); err == nil || out.Len() > 0 {
		t.Errorf("got %v and %d bytes", err, out.Len())
	}
}
