// Package judge runs the layers over GenAI spans and owns the repair.* attribute names.
//
// It works in two stages. A Digester is stateless and parallel: one span gives
// a Digest, which holds the span's own verdicts and a few counts and hashes,
// and the content is let go. A History then folds one conversation's digests in
// time order for the rules that need to know what came before. Attributes turns
// a digest into span attributes, and Digester.Recorded reads them back.
package judge

import (
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// A Layer names one of the layers.
type Layer string

// The layers.
const (
	Tool      Layer = "tool"
	Output    Layer = "output"
	Retrieval Layer = "retrieval"
	Memory    Layer = "memory"
	Plan      Layer = "plan"
	Code      Layer = "code"
	Reasoning Layer = "reasoning"
	Context   Layer = "context"
	Approval  Layer = "approval"
)

// Layers lists the layers in the order in which reports show them.
var Layers = []Layer{Tool, Output, Retrieval, Memory, Plan, Code, Reasoning, Context, Approval}

// A Finding is one layer's result on one span.
type Finding struct {
	Layer Layer
	// Tool names the tool that the result is about, if any.
	Tool string
	layers.Result
}

// An Origin holds the names that many spans share. Digests point to a shared copy, which must not be changed.
type Origin struct {
	Service, Version            string
	Dialect, Operation          string
	Agent                       string
	Provider, Server            string
	RequestModel, ResponseModel string
	// Tool is the name of the tool that a tool run executed.
	Tool string
	// Rules is the repair.rules under which the verdicts were made.
	Rules string
}

// A Digest is all that is kept of one GenAI span. It holds no content unless
// the configuration asks for content in evidence.
type Digest struct {
	span.Key
	Parent     span.ID
	Start, End int64
	*Origin
	// Conversation is the id on the span itself, or "".
	Conversation string
	Kind         genai.Kind
	Failed       bool
	Cancelled    bool
	// Gap is set by Fold when steps that came before this one were not seen.
	Gap bool
	// Turn is set by Fold: the number of the conversation's turn, from 1.
	Turn int32
	// SampleRate is the share of traces kept, as the trace state gives it, or 0 if it gives none.
	SampleRate float32
	// Failure is a hash of the error, or 0. The same failure has the same hash, whatever ids or times its text holds.
	Failure uint64
	// Findings are in the order of Layers and may be shared: replace them, never change them.
	Findings []*Finding
	// Call is set for a model call, and for any other span that reports usage.
	Call *Call
}

// A Call is what a digest keeps of a request to a model.
type Call struct {
	ResponseID string
	Usage      genai.Usage
	MaxTokens  count.Count
	Finish     genai.Finish
	// ReplyLoss says why the reply could not be read, if it could not.
	ReplyLoss genai.Loss
	// Prompt is nil when the request's content was not recorded whole.
	Prompt *Prompt
	// ToolCalls is the number of calls that the reply asks for, recovered ones included.
	ToolCalls int32
	Signs     Signs
}

// Signs are yes-or-no facts about a call.
type Signs uint16

// The signs.
const (
	// EmptyReply: the reply was recorded whole and has neither text nor a call.
	EmptyReply Signs = 1 << iota
	// AnnouncedStep: tools were on offer, and the reply ends by announcing a next step but calls nothing.
	AnnouncedStep
	// Reasoned: the reply has reasoning.
	Reasoned
	// CarriesHistory: the request holds an earlier reply of the model, or points to one on the server.
	CarriesHistory
	// Compacted: the span says that the history was compacted.
	Compacted
	// HasRecorded: the span already carried repair.* verdicts.
	HasRecorded
)

// A Prompt describes a request by hashes, in the order in which providers cache it.
type Prompt struct {
	// Tools is nil when no tool list was recorded.
	Tools  *ToolList
	System Block
	// Last is the last message, or nil.
	Last *Link
}

// A Block is the hash and the size in bytes of a part of a prompt.
type Block struct {
	Hash uint64
	Size int64
}

// A ToolList describes the tools on offer. Equal lists are shared.
type ToolList struct {
	Block
	Names []string
	// Each describes every tool's definition, in the order of Names.
	Each []Block
}

// A Link stands for a history up to and including one message. Histories that
// begin alike share their links, so a conversation costs one link a message.
type Link struct {
	// Previous is nil for the first message, and for the earliest link that a recorded span kept.
	Previous *Link
	// Block covers every message up to this one.
	Block
	// Index counts messages from 0.
	Index int32
}
