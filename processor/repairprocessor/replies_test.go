package repairprocessor

import (
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

func TestAReplyTakesItsCallsFromItsBatch(t *testing.T) {
	c := &synth.Conversation{Service: "shop", ID: "c1", Seed: "mlflow"}
	c.User("Hello")
	call := c.Child("ChatOpenAI", "mlflow.spanType", `"CHAT_MODEL"`, "mlflow.chat.tools", `[{"name":"f"}]`, "mlflow.spanOutputs",
		`{"generations":[[{"generation_info":{"finish_reason":"tool_calls"},"message":{"type":"ai","id":"m","content":"Let me look.","additional_kwargs":{}}}]]}`)
	node := c.Child("model", "mlflow.spanType", `"CHAIN"`, "mlflow.spanOutputs",
		`{"messages":[{"type":"ai","id":"m","content":"Let me look.","tool_calls":[],"invalid_tool_calls":[{"name":"f","args":"{\"a\":1,}"}]}]}`)
	if got := newRig(t, Config{}).send(call, node).Of(call); got["tool.verdict"] != "repaired" {
		t.Errorf("in one batch the call has %v", got)
	}
	if got := newRig(t, Config{}).sendEach(call, node).Of(call); got["tool.verdict"] != "unchecked" {
		t.Errorf("by itself the call has %v", got)
	}
}
