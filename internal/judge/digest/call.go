package digest

import (
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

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
	// Offered is the tools on offer, known even where the rest of the prompt is not.
	Offered *ToolList
	// ToolCalls is the number of calls that the reply asks for, recovered ones included.
	ToolCalls int32
	// LoggedSize is the bytes of the messages that a session log adds since the call before.
	LoggedSize int32
	Flags      Flags
	Position   Position
}

// AsksForTools reports whether the reply holds a tool call, or the provider says that it does.
func (c *Call) AsksForTools() bool { return c.ToolCalls > 0 || c.Finish == genai.FinishToolCalls }

// Flags are yes-or-no facts about a call.
type Flags uint16

// The flags.
const (
	// EmptyReply: the reply was recorded whole and has neither text nor a call.
	EmptyReply Flags = 1 << iota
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
	// HistoryUnreadable: the request's messages were recorded in a shape that is not known.
	HistoryUnreadable
	// SubAgent: a session log says that another agent gave this one its task.
	SubAgent
	// LoadedTools: a session log says that a search added tools since the call before.
	LoadedTools
	// ToolsChanged, SystemChanged and MessagesChanged: a session log says that this part differs from the call before's.
	ToolsChanged
	SystemChanged
	MessagesChanged
	// LostReply: the span's repair.* attributes say that its reply was read, and it has none now.
	LostReply
)

// A Position says, in hashes of its messages, where a call stands in its
// conversation. A hash is 0 where its content is unknown.
type Position struct {
	// Request covers the whole history, and PreviousRequest the history up to its latest reply.
	Request, PreviousRequest uint64
	// Opening covers the history up to its first human message, and Human is its latest human message alone.
	Opening, Human uint64
	// PreviousReply identifies the latest reply in the history, and Reply the call's own, in the same way.
	PreviousReply, Reply uint64
	// Replies counts the model's replies in the history.
	Replies int32
	Traits  Traits
}

// Traits are yes-or-no facts about a call's history.
type Traits uint8

// The traits. Their values are stored in the attribute repair.span.thread.
const (
	// HistoryRecorded: the history was recorded whole.
	HistoryRecorded Traits = 1 << iota
	// OpensTurn: a human has spoken since the model's latest reply.
	OpensTurn
	// HasSteps: the history holds a tool's result, so it is more than a greeting.
	HasSteps
	// ShowsCalls: the history is all that the model saw, with tool calls and results as they were sent.
	ShowsCalls
	// ShowsWholeTurn: the digest's steps reach back to the start of the turn.
	ShowsWholeTurn
	// ContinuesLoop: the call goes on with a tool loop, so it must send signed reasoning back.
	ContinuesLoop
	// ShowsSignatures: the span would show a reasoning signature in the history, had one been sent.
	ShowsSignatures
)

// Has reports whether the history has the trait.
func (p *Position) Has(t Traits) bool { return p.Traits&t != 0 }

// SetIf gives the history a trait if yes is true.
func (p *Position) SetIf(t Traits, yes bool) {
	if yes {
		p.Traits |= t
	}
}

// Hashes lists the position's hashes, in the order in which repair.span.thread stores them.
func (p *Position) Hashes() [6]*uint64 {
	return [...]*uint64{&p.Request, &p.PreviousRequest, &p.Opening, &p.Human, &p.PreviousReply, &p.Reply}
}
