package judge

import (
	"testing"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
)

func TestToolsWithoutARecordedSchema(t *testing.T) {
	leak := func(name string) object {
		return text("assistant", `<tool_call>{"name": "`+name+`", "arguments": {}}</tool_call>`)
	}
	query := assistant(callPart("c1", "sql", "SELECT 1"))
	some := pass.SchemaConfig{Tools: map[string]any{"mood": moodSchema}}
	all := pass.SchemaConfig{Tools: some.Tools, AllTools: true}
	for name, c := range map[string]struct {
		config Config
		tools  []object
		reply  object
		want   string
	}{
		"a leaked call of a supplied tool":  {supplying(some), nil, leak("mood"), "rejected:schema"},
		"a leaked call of another tool":     {supplying(some), nil, leak("other"), "repaired"},
		"a leaked call outside a full list": {supplying(all), nil, leak("other"), "rejected:unknown-tool"},
		"a custom tool":                     {Config{}, []object{{"type": "custom", "name": "sql"}}, query, "ok"},
		"a custom tool with a schema":       {Config{}, []object{{"type": "custom", "name": "sql", "input_schema": object{"type": "object"}}}, query, "rejected:syntax"},
		"a function":                        {Config{}, []object{{"type": "function", "name": "sql"}}, query, "rejected:syntax"},
	} {
		s := chat("gen_ai.output.messages", []object{c.reply})
		if c.tools != nil {
			set(s, "gen_ai.tool.definitions", c.tools)
		}
		if got := briefs([]*digest.Digest{mustJudge(t, c.config).NewDigester().Digest(s)}, passes.Tool); got != c.want {
			t.Errorf("%s is %s, want %s", name, got, c.want)
		}
	}
}
