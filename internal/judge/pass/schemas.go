package pass

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/judge/extract"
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

// Schemas is a SchemaConfig with its values as text. Its JSON is hashed into repair.rules, so the tags must not change.
type Schemas struct {
	// Index is the entry's place in the configuration.
	Index      int               `json:"-"`
	Service    string            `json:"Service"`
	SpanName   string            `json:"SpanName"`
	Agent      string            `json:"Agent"`
	Attributes map[string]string `json:"Attributes"`
	Output     string            `json:"Output"`
	Tools      []tool.Definition `json:"Tools"`
	AllTools   bool              `json:"AllTools"`
}

// CompileSchemas checks the configured schemas, and names the first that cannot be used.
func CompileSchemas(configs []SchemaConfig) ([]Schemas, error) {
	all := make([]Schemas, len(configs))
	for i, config := range configs {
		var err error
		if all[i], err = config.compile(); err != nil {
			return nil, fmt.Errorf("schemas[%d].%w", i, err)
		}
		all[i].Index = i
	}
	return all, nil
}

func (c SchemaConfig) compile() (s Schemas, err error) {
	s = Schemas{Service: c.Match.Service, SpanName: c.Match.SpanName, Agent: c.Match.Agent, AllTools: c.AllTools, Attributes: map[string]string{}}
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

func (c *Schemas) matches(s *extract.Span) bool {
	differs := func(want, got string) bool { return want != "" && want != got }
	if differs(c.Service, s.Digest.Service) || differs(c.SpanName, s.Raw.Name) || differs(c.Agent, s.Agent()) {
		return false
	}
	for key, want := range c.Attributes {
		if cmp.Or(s.Raw.Attributes.Get(key).Text(), s.Raw.Resource.Get(key).Text()) != want {
			return false
		}
	}
	return true
}
