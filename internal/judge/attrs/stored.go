package attrs

import (
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// This file is for a query that reads the attributes where they are stored.

// Names has the keys that such a query may use.
var Names = map[string]string{
	"rules": attributeRules, "kind": attributeKind, "operation": attributeOperation, "dialect": attributeDialect,
	"conversation": attributeConversation, "agent": attributeAgent, "provider": attributeProvider, "server": attributeServer,
	"requestModel": attributeRequestModel, "responseModel": attributeResponseModel, "tool": attributeTool,
	"failure": attributeFailure, "cancelled": attributeCancelled, "thread": attributeThread,
	"responseID": attributeResponseID, "finish": attributeFinish, "replyLoss": attributeReplyLoss, "toolCalls": attributeToolCalls, "flags": attributeFlags,
	"input": attributeInput, "inputAtLeast": attributeInputAtLeast, "output": attributeOutput, "reasoning": attributeReasoning,
	"cacheRead": attributeCacheRead, "cacheWrite": attributeCacheWrite, "cacheWrite1h": attributeCacheWrite1h,
	"audioInput": attributeAudioInput, "audioCacheRead": attributeAudioCacheRead, "audioOutput": attributeAudioOutput,
	"passes": attributePasses, "extras": attributeExtras, "basis": attributeBasis,
	"statedTotal": attributeStatedTotal, "statedUSD": attributeStatedUSD, "unexplained": attributeUnexplained,
	"tools": attributePromptTools, "system": attributePromptSystem, "messages": attributePromptMessages,
}

// ThreadFields has the offset and size of each field in repair.span.thread, once that is decoded from base64.
var ThreadFields = map[string][2]int{
	"scope": {0, 4}, "runID": {packedSpan + 8, 4},
	"request": {packedSpan, 8}, "previousRequest": {packedSpan + 8, 8}, "opening": {packedSpan + 16, 8},
	"previousReply": {packedSpan + 32, 8}, "reply": {packedSpan + 40, 8}, "replies": {packedSpan + 48, 4}, "traits": {packedCall - 1, 1},
}

// VerdictKeys returns the keys that say what a layer found, the verdict's first, and the key of the tool that it names.
func VerdictKeys(layer digest.Layer) (result []string, tool string) {
	keys := NewCodec([]digest.LayerInfo{{Layer: layer}}, false).layers[0]
	return []string{keys.verdict, keys.kind, keys.reason, keys.operators, keys.skipped}, keys.tool
}
