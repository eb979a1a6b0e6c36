// Package judge runs the layers over GenAI spans and owns the repair.* attribute names.
//
// It works in two stages. A Digester is stateless and parallel: one span gives
// a Digest, which holds the span's own verdicts and a few counts and hashes,
// and the content is let go. A History then folds one conversation's digests in
// time order for the rules that need to know what came before. Attributes turns
// a digest into span attributes, and Digester.Recorded reads them back.
//
// Each layer is one file and one line in the table of checks.
package judge

import (
	"slices"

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

// JudgesReply reports whether the layer's verdict decides if a model's reply is usable.
func JudgesReply(layer Layer) bool { return layer == Tool || layer == Output || layer == Code }

func (l Layer) index() int { return slices.Index(Layers, l) }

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
	// Repeat is set by Fold on a span that it has met before, or on a second record of one call.
	Repeat bool
	// Turn is set by Fold: the number of the conversation's turn, from 1.
	Turn int32
	// SampleRate is the share of traces kept, as the trace state gives it, or 0 if it gives none.
	SampleRate float32
	// First is set by Fold: a hash that a span shares with its copies, and with the other records of its call that Fold has met.
	First uint64
	// Failure is a hash of the error, or 0. The same failure has the same hash, whatever ids or times its text holds.
	Failure uint64
	// Findings are in the order of Layers and may be shared: replace them, never change them.
	Findings []*Finding
	// Call is set for a model call, and for any other span that reports usage.
	Call *Call

	// steps has a tool run's one step. For a call it has the latest steps of its history, then those that it asks for.
	steps []step
	notes *note
	// content is a hash of the reply, or of a tool run's arguments and result.
	content uint64
	// scopes has hashes of the instrumentations that recorded the span, the larger first, or zeros.
	scopes [2]uint32
}

// Finding returns the layer's finding, or nil if the layer does not apply.
func (d *Digest) Finding(layer Layer) *Finding {
	for _, finding := range d.Findings {
		if finding.Layer == layer {
			return finding
		}
	}
	return nil
}

// Verdict returns the worst verdict among the layers, which is zero if none applies.
func (d *Digest) Verdict() (worst layers.Verdict) {
	for _, finding := range d.Findings {
		if finding.Verdict.Worse(worst) {
			worst = finding.Verdict
		}
	}
	return worst
}

// put adds a finding, or replaces that of its layer.
func (d *Digest) put(finding *Finding) {
	at, found := slices.BinarySearchFunc(d.Findings, finding.Layer.index(), func(f *Finding, index int) int {
		return f.Layer.index() - index
	})
	rest := d.Findings[at:]
	if found {
		rest = rest[1:]
	}
	d.Findings = slices.Concat(d.Findings[:at], []*Finding{finding}, rest)
}

// A note is something that a digest keeps for one rule alone, in a list.
type note struct {
	value any
	next  *note
}

// addNote keeps a value, which must hold no content once it is folded, under its type.
func addNote[T comparable](d *Digest, value T) { d.notes = &note{value, d.notes} }

// noteOf returns the digest's note of type T.
func noteOf[T any](d *Digest) (value T, found bool) {
	for n := d.notes; n != nil && !found; n = n.next {
		value, found = n.value.(T)
	}
	return value, found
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

	place place
	// offered is the tools on offer, known even where the rest of the prompt is not.
	offered *ToolList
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
	// HistoryOnServer: the provider holds earlier messages, so Prompt describes only the latest.
	HistoryOnServer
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

	// text is the list as an attribute.
	text string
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
