package divergence

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
)

// The rules are tested from spans to JSON in package analyzer.

// conversation has a tool run for each "tool=value".
func conversation(steps string, edits ...func(*tables.Conversation)) *tables.Conversation {
	s := rowtest.New(steps).Call(1, 0, 0)
	for i, step := range strings.Fields(steps) {
		tool, value, _ := strings.Cut(step, "=")
		s.Run(tool, false).ToolRuns[i].Arguments = []tooluse.Argument{{Path: "id", Key: 1, Value: uint64(value[0])}}
	}
	s.ArgumentsKept = true
	for _, edit := range edits {
		edit(s.Conversation)
	}
	return s.Conversation
}

func TestBetween(t *testing.T) {
	gap := func(c *tables.Conversation) { c.Gap = true }
	old := func(c *tables.Conversation) { c.ArgumentsKept = false }
	unanswered := func(c *tables.Conversation) { c.Calls[0].Uses = []tooluse.Use{{Tool: "send"}} }
	refused := func(c *tables.Conversation) {
		c.Calls[0].Outcome, c.Calls[0].Uses = tables.Unusable, []tooluse.Use{{Tool: "send", Result: tooluse.Succeeded}}
	}
	for name, c := range map[string]struct {
		run, peer *tables.Conversation
		want      string
	}{
		"every kind":        {conversation("defrost=a pay=b delete=a"), conversation("send=a pay=a"), "different pay [id] 3 3; extra delete [] 4 0; missing send [] 0 2; extra defrost [] 2 0; "},
		"a gap":             {conversation("delete=a", gap), conversation("send=a"), "extra delete [] 2 0; "},
		"no result seen":    {conversation("get=a", unanswered), conversation("send=a"), ""},
		"a refused call":    {conversation("get=a", refused), conversation("send=a"), "missing send [] 0 2; "},
		"the peer's gap":    {conversation("delete=a"), conversation("", gap), explanations[reasonPartialPeers]},
		"an earlier export": {conversation("delete=a"), conversation("", old), explanations[reasonNotKept]},
	} {
		differences, got := Between(c.run, c.peer, Config{})
		for _, d := range differences {
			got += fmt.Sprintf("%s %s %v %d %d; ", d.Kind, d.Tool, d.Paths, d.Span.Span[7], d.PeerSpan.Span[7])
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for want, config := range map[string]Config{
		"also in lookups":   {Actions: []string{"pay"}, Lookups: []string{"pay"}},
		"PATH or TOOL:PATH": {IgnoredArguments: []string{"pay:"}},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}
