// Package passes connects each layer to the judge: one file a layer, and the table that lists them.
//
// To add a layer, write its file here, with a pass.Pass and a Layer that describes
// it, and add that to Table. If it has settings, give Config a field for them.
// Attributes, metrics, tables and reports all take their layers from Table; only the
// check command, and advice in diagnose, are by layer. tenth_layer_test.go is a model.
//
// Five files are not layers. storm.go and toolset.go are parts of the tool layer,
// and workspace.go of the code layer. tooluse.go and content.go serve retrieval and memory.
package passes

import (
	"encoding/json"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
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

// Table lists the layers in the order in which they run and reports show them.
// Later layers can rely on what earlier ones have put in the span and its digest.
var Table = []Layer{
	toolLayer,
	outputLayer,
	retrievalLayer,
	memoryLayer,
	planLayer,
	codeLayer,
	reasoningLayer,
	contextLayer,
	approvalLayer,
}

// EvidenceContent is the setting of Config.Evidence under which evidence may quote content.
const EvidenceContent = "content"

// Config holds the settings that the processor and the analyzer share. The zero Config is the defaults.
type Config struct {
	// Evidence is "codes", the default, or "content".
	Evidence     string              `mapstructure:"evidence"`
	Schemas      []pass.SchemaConfig `mapstructure:"schemas"`
	Conversation ConversationConfig  `mapstructure:"conversation"`
	Redaction    genai.Config        `mapstructure:"redaction"`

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

// A Layer is one entry of Table. Only Name and New are required.
type Layer struct {
	Name digest.Layer
	// New returns the layer's pass, or nil if it is switched off, or an error that names a bad setting.
	New func(*Config) (pass.Pass, error)
	// JudgesReply is true if the layer's verdict decides whether a model's reply is usable.
	JudgesReply bool
	// DependsOnReply is as in digest.LayerInfo.
	DependsOnReply bool
	// SetDefaults writes out the layer's default settings, so that to state them leaves repair.rules as it is.
	SetDefaults func(*Config)
	// PastSteps returns how many earlier steps of a turn the layer reads.
	PastSteps func(*Config) int
}

// Names lists the layers' names in the order of Table.
func Names() []digest.Layer {
	names := make([]digest.Layer, len(Table))
	for i := range Table {
		names[i] = Table[i].Name
	}
	return names
}

// Order returns the named layer's place in Table, or -1.
func Order(name digest.Layer) int {
	return slices.IndexFunc(Table, func(l Layer) bool { return l.Name == name })
}

// JudgesReply reports whether the named layer's verdict decides if a model's reply is usable.
func JudgesReply(name digest.Layer) bool {
	return slices.ContainsFunc(Table, func(l Layer) bool { return l.JudgesReply && l.Name == name })
}

// A LayerConfig is one layer's own settings, and its switch.
type LayerConfig[T any] struct {
	// Enabled is true unless it is set.
	Enabled  *bool `mapstructure:"enabled"`
	Settings T     `mapstructure:",squash"`
}

// On reports whether the layer is switched on.
func (c LayerConfig[T]) On() bool { return c.Enabled == nil || *c.Enabled }

// MarshalJSON writes the settings of a layer that is on, else only that it is off.
func (c LayerConfig[T]) MarshalJSON() ([]byte, error) {
	if !c.On() {
		return []byte(`"off"`), nil
	}
	return json.Marshal(c.Settings)
}

// ifOn returns what Layer.New should for a layer that has these settings and this pass.
func ifOn[T interface{ Validate() error }](config LayerConfig[T], p pass.Pass) (pass.Pass, error) {
	if err := config.Settings.Validate(); err != nil || !config.On() {
		return nil, err
	}
	return p, nil
}

// ConversationConfig tells a human's words from the harness's.
type ConversationConfig struct {
	// Filler has regular expressions. Text under the user role that matches one is not a human's.
	Filler []string `mapstructure:"filler"`
	// HumanTools names the tools whose result is a human's answer.
	HumanTools []string `mapstructure:"human_tools"`
}
