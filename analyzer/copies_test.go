package analyzer

import (
	"bytes"
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

func TestCopiesThatContradictEachOtherGiveOneAnswerAndAWarning(t *testing.T) {
	var lines []string
	for i, model := range []string{"gpt-4o", "gpt-4o-mini", "o3"} {
		c := synth.Shop("c")
		c.User("Hello.")
		call := c.Reply("Hi.").Attributes()
		call.PutStr("gen_ai.request.model", model)
		call.PutStr("gen_ai.response.model", model)
		call.PutInt("up", int64(i))
		call.PutInt("down", int64(9-i))
		var archive bytes.Buffer
		if err := synth.Write(&archive, synth.Batch(c.Spans...), false); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, archive.String())
	}
	var first map[string]string
	for by, order := range map[string][3]int{"model": {0, 1, 2}, "up": {2, 1, 0}, "down": {1, 2, 0}} {
		got, warnings := analyzed(t, AnalyzeOptions{By: []string{by}}, saved(t, "traces.jsonl", lines[order[0]]+lines[order[1]]+lines[order[2]]))
		if wantText(t, warnings, "2 spans with the ids and start of another span"); first == nil {
			first = got
		}
		if got["totals"] != first["totals"] {
			t.Errorf("--by %s gives %s, not %s", by, got["totals"], first["totals"])
		}
	}
}
