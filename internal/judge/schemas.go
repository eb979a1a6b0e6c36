package judge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/output"
	"github.com/spanmend/spanmend/layers/tool"
)

// A SchemaConfig supplies schemas to the model calls that it matches, where the span records none.
type SchemaConfig struct {
	Match MatchConfig `mapstructure:"match"`
	// Output is a JSON Schema, as a map or as JSON text. It also says that structured output was asked for.
	Output any `mapstructure:"output"`
	// Tools gives the JSON Schema of each tool's arguments, as a map or as JSON text.
	Tools map[string]any `mapstructure:"tools"`
	// AllTools says that Tools is the whole list, so that a call to any other tool is rejected.
	AllTools bool `mapstructure:"all_tools"`
}

// A MatchConfig picks spans by exact values. All that it names must hold, so an empty one matches every span.
type MatchConfig struct {
	Service  string `mapstructure:"service"`
	SpanName string `mapstructure:"span_name"`
	Agent    string `mapstructure:"agent"`
	// Attributes are looked up on the span, then on its resource. The values are strings, numbers or booleans.
	Attributes map[string]any `mapstructure:"attributes"`
}

// A supply is a SchemaConfig with its values as text.
type supply struct {
	Service, SpanName, Agent string
	Attributes               map[string]string
	Output                   string
	Tools                    []tool.Definition
	AllTools                 bool
}

func compileSchemas(configs []SchemaConfig) ([]supply, error) {
	supplies := make([]supply, len(configs))
	for i, config := range configs {
		var err error
		if supplies[i], err = config.compile(); err != nil {
			return nil, fmt.Errorf("schemas[%d].%w", i, err)
		}
	}
	return supplies, nil
}

func (c SchemaConfig) compile() (s supply, err error) {
	s = supply{Service: c.Match.Service, SpanName: c.Match.SpanName, Agent: c.Match.Agent, AllTools: c.AllTools, Attributes: map[string]string{}}
	if c.Output == nil && len(c.Tools) == 0 {
		return s, errors.New("output and tools are both empty; give at least one schema")
	}
	if c.AllTools && len(c.Tools) == 0 {
		return s, errors.New("all_tools is set, but tools names none")
	}
	for _, key := range slices.Sorted(maps.Keys(c.Match.Attributes)) {
		switch value := c.Match.Attributes[key].(type) {
		case string, bool, int, int64, uint64, float64:
			s.Attributes[key] = fmt.Sprint(value)
		}
		if s.Attributes[key] == "" {
			return s, fmt.Errorf("match.attributes.%s: give a string, a number or a boolean", key)
		}
	}
	if c.Output != nil {
		if s.Output, err = schemaText(c.Output); err != nil {
			return s, fmt.Errorf("output: %w", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		text, err := schemaText(c.Tools[name])
		if err != nil {
			return s, fmt.Errorf("tools.%s: %w", name, err)
		}
		s.Tools = append(s.Tools, tool.Definition{Name: name, Schema: text})
	}
	return s, nil
}

// schemaText returns a schema as compact JSON with its keys sorted, however it was given.
func schemaText(schema any) (string, error) {
	if text, ok := schema.(string); ok {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if !json.Valid([]byte(text)) || decoder.Decode(&schema) != nil {
			return "", errors.New("the text is not JSON; give the schema itself, as a map or as JSON text")
		}
	}
	if _, ok := schema.(map[string]any); !ok {
		return "", errors.New("give a JSON Schema, as a map or as JSON text")
	}
	text, err := json.Marshal(schema)
	if err != nil {
		return "", fmt.Errorf("the schema cannot be written as JSON; quote any key that is not a string: %w", err)
	}
	if trial := output.Check(output.Reply{Text: "{}"}, string(text), output.Config{}); trial.Verdict == layers.Unchecked {
		return "", fmt.Errorf("the schema cannot be used (%s); give a valid JSON Schema that refers only to itself", trial.Reason)
	}
	return string(text), nil
}

func (s *supply) matches(r *reading) bool {
	differs := func(want, got string) bool { return want != "" && want != got }
	if differs(s.Service, r.digest.Service) || differs(s.SpanName, r.span.Name) || differs(s.Agent, r.agent()) {
		return false
	}
	for key, want := range s.Attributes {
		if cmp.Or(r.span.Attributes.Get(key).Text(), r.span.Resource.Get(key).Text()) != want {
			return false
		}
	}
	return true
}

// supplied returns the index of the first entry that has what is wanted and matches the span, or -1.
func (r *reading) supplied(has func(*supply) bool) int {
	for i := range r.judge.schemas {
		if s := &r.judge.schemas[i]; has(s) && s.matches(r) {
			return i
		}
	}
	return -1
}
