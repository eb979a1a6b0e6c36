package repairprocessor_test

import (
	"encoding/json"
	"testing"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"

	"github.com/spanmend/spanmend/layers/approval"
	"github.com/spanmend/spanmend/layers/code"
	"github.com/spanmend/spanmend/layers/contextbudget"
	"github.com/spanmend/spanmend/layers/memory"
	"github.com/spanmend/spanmend/layers/output"
	"github.com/spanmend/spanmend/layers/plan"
	"github.com/spanmend/spanmend/layers/reasoning"
	"github.com/spanmend/spanmend/layers/retrieval"
	"github.com/spanmend/spanmend/layers/tool"
	"github.com/spanmend/spanmend/processor/repairprocessor"
)

// Users reach these fields and methods through types that they cannot name, into which `make api` does not look.
// This function stops compiling if one of them is removed or changes its type.
var _ = func(c *repairprocessor.Config) {
	schema := &c.Schemas[:1][0]
	_ = []*string{&c.Evidence, &schema.Match.Service, &schema.Match.SpanName, &schema.Match.Agent}
	_ = []*[]string{&c.Conversation.Filler, &c.Conversation.HumanTools, &c.Redaction.Masks}
	_ = []*map[string]any{&schema.Tools, &schema.Match.Attributes}
	_ = []*any{&schema.Output}
	_ = []*bool{&schema.AllTools}
	_ = []func() error{c.Redaction.Validate}
	hasLayer[tool.Config](c.Tool, &c.Tool.Enabled, &c.Tool.Settings)
	hasLayer[output.Config](c.Output, &c.Output.Enabled, &c.Output.Settings)
	hasLayer[retrieval.Config](c.Retrieval, &c.Retrieval.Enabled, &c.Retrieval.Settings)
	hasLayer[memory.Config](c.Memory, &c.Memory.Enabled, &c.Memory.Settings)
	hasLayer[plan.Config](c.Plan, &c.Plan.Enabled, &c.Plan.Settings)
	hasLayer[code.Config](c.Code, &c.Code.Enabled, &c.Code.Settings)
	hasLayer[reasoning.Config](c.Reasoning, &c.Reasoning.Enabled, &c.Reasoning.Settings)
	hasLayer[contextbudget.Config](c.Context, &c.Context.Enabled, &c.Context.Settings)
	hasLayer[approval.Config](c.Approval, &c.Approval.Enabled, &c.Approval.Settings)
}

type layerBlock interface {
	json.Marshaler
	On() bool
}

func hasLayer[Settings any](layerBlock, **bool, *Settings) {}

// An unknown key is an error, so this fails if a key of the first release is gone.
func TestTheFirstReleasesConfigStillLoads(t *testing.T) {
	settings, err := confmaptest.LoadConf("../../testdata/released/config.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, analyzerOnly := range []string{"prices", "cache", "outcomes", "gate", "sampling"} {
		settings.Delete(analyzerOnly)
	}
	var config repairprocessor.Config
	if err := settings.Unmarshal(&config); err != nil {
		t.Fatal(err)
	}
	if err := confmap.Validate(&config); err != nil || config.Tool.Settings.Storm.Repeats != 4 || config.State.LimitMiB != 64 {
		t.Errorf("got %+v and the error %v", config, err)
	}
}
