package tables

import (
	"time"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// A Conversation is one row of the conversations table with its rows of the other tables, each in time order.
type Conversation struct {
	// ID is the conversation or session id, or else the trace id.
	ID      string
	Service string
	// Start and End cover all its GenAI spans.
	Start, End time.Time
	// Traces lists its traces in time order.
	Traces []span.TraceID
	// Versions lists every service.version that its spans carry, sorted.
	Versions []string
	// Attributes has every value, sorted, that its traces carry for each kept attribute.
	Attributes map[string][]string
	// SampleRate is the lowest share of traces kept that is known, or 0 if it is not known to be sampled.
	SampleRate float64
	// Gap is true if some of its steps were not seen.
	Gap bool
	// Continued is true if it has no id and goes on from earlier messages: it is one trace of a longer
	// conversation. That is no sign of sampling, since the other traces could not have joined it.
	Continued bool
	// Unfinished is true if its last trace lacks the root span that most traces of
	// its service have, or if a filter took away some of its calls.
	Unfinished bool

	Calls      []Call
	ToolRuns   []ToolRun
	Verdicts   []Verdict
	Mismatches []Mismatch
}

// A Place is the columns that every row of a span has: its ids, its times and where in the conversation it ran.
type Place struct {
	Trace      span.TraceID
	Span       span.ID
	Start, End time.Time
	// Turn counts from 1.
	Turn    int
	Version string
	Agent   string
	// Attributes has each kept attribute, from the span, else its nearest ancestor, else the resource.
	Attributes map[string]string
}

// An Outcome says what became of a call: whether it succeeded, and whether its output was usable.
type Outcome string

// The outcomes. Usable and Unusable are before repair.
const (
	Usable    Outcome = "usable"
	Unusable  Outcome = "unusable"
	Empty     Outcome = "empty"
	Errored   Outcome = "errored"
	Cancelled Outcome = "cancelled"
	Unchecked Outcome = "unchecked"
)

// A Call is one request to a model, counted once.
type Call struct {
	Place
	Dialect          string
	Provider, Server string
	// Model is the response's model, else the request's.
	Model, RequestModel string
	ResponseID          string
	// Aggregate marks usage that only an agent or workflow span reports. It counts
	// towards tokens but is no call, and may stand for many.
	Aggregate bool
	Usage     genai.Usage
	MaxTokens count.Count
	Finish    genai.Finish
	Outcome   Outcome
	// Repairable is true if an Unusable reply has an exact or lossy repair.
	Repairable bool
	// Failure identifies the error of an Errored call.
	Failure uint64
	// ReplyLoss says why the reply could not be read, if it could not.
	ReplyLoss genai.Loss
	ToolCalls int
	Signs     judge.Signs
	// Gap is true if steps before this call were not seen.
	Gap bool
	// RequestHash, SystemHash and ToolsHash are 0 where that content was not recorded.
	RequestHash, SystemHash, ToolsHash uint64
	Prefix                             Prefix
	Cost                               Cost
}

// A Change names the first part of a prompt that differs from the previous call's.
type Change string

// The changes. The zero Change means that there is no previous call.
const (
	// Extends means that the previous prompt is a prefix of this one.
	Extends         Change = "extends"
	ToolsChanged    Change = "tools"
	SystemChanged   Change = "system"
	MessagesChanged Change = "messages"
	// NotObservable means that content was missing on either side, or that a gap lies between.
	NotObservable Change = "not_observable"
)

// A Prefix compares a call's prompt with that of the previous call in the same agent's thread.
type Prefix struct {
	// Thread numbers the threads of a conversation from 1.
	Thread int
	// Previous is that call's index in Conversation.Calls; it is unknown for a thread's first call.
	Previous count.Count
	Change   Change
	// Item names the tool or the message that first differs.
	Item string
	// Offset is the byte in that item, or in the system prompt, at which they first differ.
	Offset count.Count
	// SharedBytes is the size of the identical prefix, and PromptBytes that of the whole prompt.
	SharedBytes, PromptBytes count.Count
	// Messages is the number of messages in the prompt.
	Messages count.Count
}

// A ToolRun is one execution of a tool.
type ToolRun struct {
	Place
	Tool   string
	Failed bool
}

// A Verdict is one layer's result on one span.
type Verdict struct {
	Place
	Layer judge.Layer
	// Model is that of the span, or of the latest call before it.
	Model string
	Tool  string
	layers.Result
}

// A Mismatch is a parent span whose usage is not the sum of the calls below it.
type Mismatch struct {
	Place
	// Counter is "input_tokens" or "output_tokens".
	Counter string
	// Reported is the parent's count, Actual the sum of its calls, and Last the last call's.
	Reported, Actual, Last int64
	Calls                  int
}
