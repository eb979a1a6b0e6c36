package judge

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers/approval"
	"github.com/spanmend/spanmend/layers/plan"
	"github.com/spanmend/spanmend/layers/reasoning"
	"github.com/spanmend/spanmend/layers/tool"
)

func supplying(schemas ...pass.SchemaConfig) Config { return Config{Schemas: schemas} }

func stormAt(repeats int) Config {
	return Config{Tool: passes.LayerConfig[tool.Config]{Settings: tool.Config{Storm: tool.StormConfig{Repeats: repeats}}}}
}

func TestValidateNamesTheSetting(t *testing.T) {
	for want, config := range map[string]Config{
		"evidence is":                        {Evidence: "all"},
		"redaction":                          {Redaction: genai.Config{Masks: []string{"("}}},
		"conversation.filler[1]":             {Conversation: passes.ConversationConfig{Filler: []string{"a", "("}}},
		"matches every message":              {Conversation: passes.ConversationConfig{Filler: []string{"a*"}}},
		"conversation.human_tools":           {Conversation: passes.ConversationConfig{HumanTools: []string{""}}},
		"schemas[1].output and tools":        supplying(pass.SchemaConfig{Output: "{}"}, pass.SchemaConfig{}),
		"schemas[0].all_tools":               supplying(pass.SchemaConfig{Output: "{}", AllTools: true}),
		"schemas[0].output: the text is not": supplying(pass.SchemaConfig{Output: "schema.json"}),
		"schemas[0].output: give":            supplying(pass.SchemaConfig{Output: "[]"}),
		"quote any key":                      supplying(pass.SchemaConfig{Output: object{"properties": map[any]any{true: 1}}}),
		"schemas[0].output: the schema cannot be used (schema-invalid)":         supplying(pass.SchemaConfig{Output: `{"type":"strung"}`}),
		"schemas[0].tools.pay: the schema cannot be used (schema-external-ref)": supplying(pass.SchemaConfig{Tools: object{"pay": `{"$ref":"other.json"}`}}),
		"schemas[0].tools.read":            supplying(pass.SchemaConfig{Tools: object{"read": nil}}),
		"schemas[0].match.attributes.tier": supplying(pass.SchemaConfig{Output: "{}", Match: pass.MatchConfig{Attributes: object{"tier": []any{1}}}}),
		"tool: storm.repeats":              stormAt(-1),
		"plan: budget":                     {Plan: passes.LayerConfig[plan.Config]{Settings: plan.Config{Budget: -1}}},
		"reasoning: remember":              {Reasoning: passes.LayerConfig[reasoning.Config]{Settings: reasoning.Config{Remember: -1}}},
		"approval: ":                       {Approval: passes.LayerConfig[approval.Config]{Settings: approval.Config{ApproveWords: []string{""}}}},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRulesFollowWhatBearsOnVerdicts(t *testing.T) {
	on, off := true, false
	offWith := stormAt(5)
	offWith.Tool.Enabled = &off
	groups := [][]Config{
		{{}, stormAt(4), spelledOut(), {Evidence: evidenceContent}, {Tool: passes.LayerConfig[tool.Config]{Enabled: &on}}, {Conversation: passes.ConversationConfig{Filler: []string{}}}},
		{stormAt(5)},
		{{Tool: passes.LayerConfig[tool.Config]{Enabled: &off}}, offWith},
		{{Plan: passes.LayerConfig[plan.Config]{Enabled: &off}}},
		{{Conversation: passes.ConversationConfig{Filler: []string{"^Continue"}}}},
		{supplying(pass.SchemaConfig{Output: `{ "type": "array", "minItems": 0 }`}), supplying(pass.SchemaConfig{Output: object{"minItems": 0, "type": "array"}})},
		{supplying(pass.SchemaConfig{Output: `{"type": "array"}`})},
	}
	groupOf := map[string]int{}
	for i, group := range groups {
		for _, config := range group {
			groupOf[mustJudge(t, config).Rules()] = i
		}
		if len(groupOf) != i+1 {
			t.Fatalf("after group %d there are these rules: %v", i, groupOf)
		}
	}
}

func TestTheSpelledOutDefaultsAreTheLayersOwn(t *testing.T) {
	spans := slices.Concat(eventful(), healthy().spans)
	for _, documents := range []int{1, 2, 49, 50} {
		spans = append(spans, chat("gen_ai.operation.name", "retrieval", "gen_ai.retrieval.documents", slices.Repeat([]object{{"id": "d"}}, documents),
			"gen_ai.retrieval.query.text", "how to rotate the signing key of a gateway cluster safely"))
	}
	want := foldAll(mustJudge(t, Config{}), inline, spans)
	for i, got := range foldAll(mustJudge(t, spelledOut()), inline, spans) {
		if !reflect.DeepEqual(got.Findings, want[i].Findings) {
			t.Errorf("span %d: got %v, want %v", i, attributesOf(got), attributesOf(want[i]))
		}
	}
}

func TestALayerThatIsOffWritesNothing(t *testing.T) {
	off := false
	spans := start().thinks(1).does("pay 5 paid").says("Done.").showingRequests().spans
	set(spans[4], "gen_ai.output.type", "json")
	for layer, enabled := range map[digest.Layer]func(*Config) **bool{
		passes.Tool:      func(c *Config) **bool { return &c.Tool.Enabled },
		passes.Output:    func(c *Config) **bool { return &c.Output.Enabled },
		passes.Plan:      func(c *Config) **bool { return &c.Plan.Enabled },
		passes.Reasoning: func(c *Config) **bool { return &c.Reasoning.Enabled },
		passes.Approval:  func(c *Config) **bool { return &c.Approval.Enabled },
	} {
		config := gated()
		with := briefs(foldAll(mustJudge(t, config), inline, spans), layer)
		*enabled(&config) = &off
		if without := briefs(foldAll(mustJudge(t, config), inline, spans), layer); with == "" || without != "" {
			t.Errorf("%s: on gives %q and off %q", layer, with, without)
		}
	}
}
