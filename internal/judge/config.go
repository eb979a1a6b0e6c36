package judge

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers/approval"
	"github.com/spanmend/spanmend/layers/code"
	"github.com/spanmend/spanmend/layers/contextbudget"
	"github.com/spanmend/spanmend/layers/memory"
	"github.com/spanmend/spanmend/layers/output"
	"github.com/spanmend/spanmend/layers/plan"
	"github.com/spanmend/spanmend/layers/reasoning"
	"github.com/spanmend/spanmend/layers/retrieval"
	"github.com/spanmend/spanmend/layers/tool"
)

// The settings of Config.Evidence.
const (
	evidenceCodes   = "codes"
	evidenceContent = "content"
)

// Config holds the settings that the processor and the analyzer share. The zero Config is the defaults.
type Config struct {
	// Evidence is "codes", the default, or "content".
	Evidence     string             `mapstructure:"evidence"`
	Schemas      []SchemaConfig     `mapstructure:"schemas"`
	Conversation ConversationConfig `mapstructure:"conversation"`
	Redaction    genai.Config       `mapstructure:"redaction"`

	Tool      LayerConfig[tool.Config]          `mapstructure:"tool"`
	Output    LayerConfig[output.Config]        `mapstructure:"output"`
	Retrieval LayerConfig[retrieval.Config]     `mapstructure:"retrieval"`
	Memory    LayerConfig[memory.Config]        `mapstructure:"memory"`
	Plan      LayerConfig[plan.Config]          `mapstructure:"plan"`
	Code      LayerConfig[code.Config]          `mapstructure:"code"`
	Reasoning LayerConfig[reasoning.Config]     `mapstructure:"reasoning"`
	Context   LayerConfig[contextbudget.Config] `mapstructure:"context"`
	Approval  LayerConfig[approval.Config]      `mapstructure:"approval"`
}

// A LayerConfig is one layer's own settings, and its switch.
type LayerConfig[T any] struct {
	// Enabled is true unless it is set.
	Enabled  *bool `mapstructure:"enabled"`
	Settings T     `mapstructure:",squash"`
}

// On reports whether the layer is switched on.
func (c LayerConfig[T]) On() bool { return c.Enabled == nil || *c.Enabled }

// MarshalJSON writes what bears on verdicts: the settings of a layer that is on, else only that it is off.
func (c LayerConfig[T]) MarshalJSON() ([]byte, error) {
	if !c.On() {
		return []byte(`"off"`), nil
	}
	return json.Marshal(c.Settings)
}

// ConversationConfig tells a human's words from the harness's.
type ConversationConfig struct {
	// Filler has regular expressions. Text under the user role that matches one is not a human's.
	Filler []string `mapstructure:"filler"`
	// HumanTools names the tools whose result is a human's answer.
	HumanTools []string `mapstructure:"human_tools"`
}

// Validate returns an error that names the first bad setting.
func (c Config) Validate() error {
	_, err := New(c)
	return err
}

func (c ConversationConfig) compile() (speakers, error) {
	compiled := speakers{tools: c.HumanTools}
	if slices.Contains(c.HumanTools, "") {
		return compiled, errors.New("conversation.human_tools has an empty name")
	}
	for i, pattern := range c.Filler {
		filler, err := regexp.Compile(pattern)
		if err != nil {
			return compiled, fmt.Errorf("conversation.filler[%d]: %w", i, err)
		}
		if filler.MatchString("") && filler.MatchString("Hello") {
			return compiled, fmt.Errorf("conversation.filler[%d]: %q matches every message; give words that only the harness writes", i, pattern)
		}
		compiled.filler = append(compiled.filler, filler)
	}
	return compiled, nil
}
