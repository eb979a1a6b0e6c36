package genai

import "github.com/spanmend/spanmend/internal/count"

// A Kind says what a GenAI span stands for.
type Kind uint8

// The kinds of span.
const (
	// ModelCall is one request to a model.
	ModelCall Kind = iota + 1
	// ToolRun is one execution of a tool.
	ToolRun
	// Container is an agent, workflow or chain. Any usage on it may repeat its children's.
	Container
	// Retrieval is one search for documents.
	Retrieval
	// Memory is one operation on a memory store.
	Memory
	// Other is any other GenAI span, such as embeddings.
	Other
	// ModelPass is one Pass of the model call that is its parent, and which repeats its usage.
	ModelPass
)

// A Finish says why the model stopped. The zero Finish means that it was not recorded.
type Finish string

// The normalised finish reasons.
const (
	FinishStop      Finish = "stop"
	FinishToolCalls Finish = "tool_calls"
	FinishLength    Finish = "length"
	FinishFiltered  Finish = "content_filter"
	FinishCancelled Finish = "cancelled"
	FinishError     Finish = "error"
	FinishOther     Finish = "other"
	// FinishMalformedCall says that the model attempted a tool call which the provider found invalid.
	FinishMalformedCall Finish = "malformed_tool_call"
)

// A Loss says why a piece of content cannot be trusted. The zero Loss means
// that it is whole. The values are the reasons of unchecked verdicts.
type Loss string

// The ways in which telemetry loses content.
const (
	NotRecorded          Loss = "content-not-recorded"
	CutBySDK             Loss = "cut-by-sdk"
	AttributesDropped    Loss = "attributes-dropped"
	Redacted             Loss = "redacted"
	InstrumentationFault Loss = "instrumentation-fault"
	Unreadable           Loss = "content-unreadable"
	TooLarge             Loss = "too-large"
)

// A Record is what one GenAI span says. Fields that do not suit its Kind are zero.
// Its slices and pointers may be shared with other records and must not be changed.
type Record struct {
	Kind Kind
	// Dialect names the instrumentation's way of recording, such as "openinference".
	Dialect string
	// Operation is in the conventions' words: chat, execute_tool, invoke_agent and so on.
	Operation    string
	Conversation string
	Agent        string

	// Provider is in the conventions' words where they have one.
	Provider, Server            string
	RequestModel, ResponseModel string
	ResponseID                  string
	Usage                       Usage
	MaxTokens                   count.Count
	Finish                      Finish

	// Failed is true if the span, or the dialect's own error flag, says so.
	Failed bool
	// Cancelled is true if the caller gave up on the call.
	Cancelled bool
	// ErrorType and ErrorText come from the status, error.type and exception events.
	ErrorType, ErrorText string

	Request Request
	// Reply is the model's answer; of several choices, the first.
	Reply     Message
	ReplyLoss Loss
	Shows     Shows

	Run    Run
	Search Search
	Store  Store
}

// A Request is what a model was given. A Container may have one too.
type Request struct {
	// System is the system prompt, from wherever the dialect puts it. Messages does not repeat it.
	System     Text
	SystemLoss Loss
	// Tools is nil when no tool list was recorded whole.
	Tools     *ToolSet
	ToolsLoss Loss
	// FoundTools has the tools that the history adds to Tools, as the result of a search for tools does.
	FoundTools   []*ToolSet
	Messages     []*Message
	MessagesLoss Loss
	// WantsJSON is true if structured output was asked for. OutputSchema is its JSON Schema, if recorded.
	WantsJSON    bool
	OutputSchema string
	// HistoryOnServer is true if Messages leaves out earlier ones that the provider holds, as with previous_response_id, or that Log implies.
	HistoryOnServer bool
	// Log is set for a call from a session log.
	Log *LogRequest
	// PreviousResponseID names the response that the request goes on from, if it does so by id.
	PreviousResponseID string
	// Compacted is true if the span says that its history was compacted.
	Compacted bool
}

// Shows says what this span's instrumentation is known to record faithfully. Where a field is false, that
// content may have been there although the Record lacks it, so its absence is no fault of the application.
type Shows struct {
	ReplySignatures, HistorySignatures bool
	// HistoryCalls is true if the history holds earlier tool calls and their results as they were sent.
	HistoryCalls bool
}

// Text is a string with its hash.
type Text struct {
	Value string
	Hash  uint64
}

// A ToolSet is the tools on offer, in the order given. A Reader returns the same pointer for a repeated list.
type ToolSet struct {
	Tools []Tool
	Hash  uint64
	// Partial is true if the model may have had tools that the list does not name.
	Partial bool
}

// A Tool is one tool's definition.
type Tool struct {
	Name string
	// Group is the namespace that holds the tool, if one does.
	Group string
	// Schema is the JSON Schema of its arguments, or "" if that was not recorded.
	Schema string
	// Definition is the whole definition as recorded.
	Definition Text
}

// A Role says who wrote a message. A message of tool results has RoleTool whatever the dialect calls it.
type Role string

// The roles.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one message of a history, or a reply.
type Message struct {
	Role  Role
	Parts []Part
	// Hash covers role and parts, and leaves out cache markers, which move from call to call.
	Hash uint64
	// Size is the bytes of its parts' content.
	Size int
}

// A PartType says what a Part holds.
type PartType uint8

// The types of part.
const (
	PartText PartType = iota + 1
	PartReasoning
	PartToolCall
	PartToolResult
	// PartOther is an image, a file or anything else; its Text is what was recorded.
	PartOther
)

// A Part is one block of a message.
type Part struct {
	Type PartType
	// Text is the text, the reasoning, a call's arguments as the model wrote them, or a tool's result.
	Text string
	// Name is the tool's name, and ID the id that joins a call to its result. Either may be missing.
	Name, ID string
	// Group is the namespace or toolset that a call names.
	Group string
	// Signature signs reasoning, or on Gemini a call. It must never reach any output.
	Signature string
	// Failed marks a tool result that is flagged as an error.
	Failed bool
}

// A Run is the content of a ToolRun.
type Run struct {
	Name, CallID              string
	Arguments, Result         string
	ArgumentsLoss, ResultLoss Loss
	// Waits is true if the tool is known to wait for something, so that the same result again is no sign of a loop.
	Waits bool
}

// A Search is the content of a Retrieval.
type Search struct {
	Query         string
	TopK, Results count.Count
	// Scores has the results' scores if every result has one.
	Scores []float64
	Loss   Loss
}

// A Store is the content of a Memory operation.
type Store struct {
	// Records is the JSON list of the records that were read or written.
	Records string
	Loss    Loss
}
