package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// textAndLoss returns an attribute's text, and why it cannot be trusted.
func (r *Reader) textAndLoss(v *span.Value) (string, Loss) {
	if v.Type == span.Empty {
		return "", r.lossIfAbsent()
	}
	text := v.Text()
	if r.masks.foundIn(text) {
		return text, Redacted
	}
	return text, r.lossOfText(v.Str)
}

// readRun reads what a tool was given and what it returned.
func (r *Reader) readRun(arguments, result *span.Value) {
	run := &r.record.Run
	run.Arguments, run.ArgumentsLoss = r.textAndLoss(arguments)
	run.Result, run.ResultLoss = r.textAndLoss(result)
	if run.ResultLoss != "" || !mayBeWrapped(run.Result) {
		return
	}
	v, err := r.json.Parse(run.Result)
	if err != nil {
		return
	}
	if message, ok := resultMessage(v); ok {
		run.CallID = cmp.Or(run.CallID, message.Any(resultIDKeys...).Str())
	}
	var failed bool
	run.Result, failed = resultText(v)
	r.record.Failed = r.record.Failed || failed
}

// wrapperKeys are the keys with which a message that wraps a tool's result begins.
var wrapperKeys = []string{
	"output", "lc", "type", "content", "text", "json", "role", "data", "status", "isError", "meta", "_meta",
	"additional_kwargs", "tool_call_id", "tool_use_id", "toolUseId", "call_id",
}

// mayBeWrapped is a quick test that saves parsing the many results that are plain data.
func mayBeWrapped(result string) bool {
	head := strings.TrimLeft(result, "[ \t\r\n")
	if !strings.HasPrefix(head, "{") {
		return strings.HasPrefix(result, `"`)
	}
	key, _, _ := strings.Cut(strings.TrimPrefix(rawjson.SkipSpace(head[1:]), `"`), `"`)
	return slices.Contains(wrapperKeys, key)
}
