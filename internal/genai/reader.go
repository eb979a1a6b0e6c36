package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// A Reader reads spans. It caches content that it has parsed, because most of a request repeats the one
// before, but what it returns never depends on the cache. It is for one goroutine at a time.
type Reader struct {
	masks masks
	json  rawjson.Parser
	usual usualReader
	hash  xxhash.Digest

	messages parseCache[parsedMessage]
	blocks   parseCache[draft]
	systems  parseCache[systemPrompt]
	tools    parseCache[*ToolSet]
	prefixes historyPrefixes

	// The rest is about the span being read.
	span       *span.Span
	attributes attributes
	record     Record
	counters   counters
	// responseCounters is the usage in the provider's own response body, where the span has that.
	responseCounters counters
	// stated is the tier and the searches that the provider's bodies state.
	stated  Extras
	longest longestValues
	// unknownInReply is true if any copy of the reply had a part that was not understood.
	unknownInReply bool
}

// NewReader returns a Reader. The config must be valid.
func NewReader(config Config) *Reader {
	patterns, _ := config.compile()
	return &Reader{masks: patterns}
}

// Read returns what s says, or nil if it is not a GenAI span. The Record is
// overwritten by the next Read, but nothing that it points to is.
func (r *Reader) Read(s *span.Span) *Record {
	if !hasMarker(s.Attributes) {
		return nil
	}
	r.span, r.counters, r.responseCounters, r.longest = s, counters{}, counters{}, longestValues{}
	r.stated, r.unknownInReply = Extras{}, false
	r.attributes.load(s)
	defer r.release()

	d := r.dialect()
	absent := r.lossIfAbsent()
	r.record = Record{
		Dialect:      d.name,
		Conversation: ConversationID(s),
		Request:      Request{SystemLoss: absent, ToolsLoss: absent, MessagesLoss: absent},
		ReplyLoss:    absent,
	}
	d.read(r)
	if r.record.Kind == 0 {
		return nil
	}
	r.readLangfuseFields()
	r.readFailure()
	r.normalise()
	return &r.record
}

// Bytes returns about how much memory the Reader's caches hold.
func (r *Reader) Bytes() int {
	return r.messages.size() + r.blocks.size() + r.systems.size() + r.tools.size() + r.prefixes.bytes + cap(r.usual.texts) + 2*cap(r.usual.replyText)
}

// release lets go of the span, which belongs to the caller.
func (r *Reader) release() {
	r.span = nil
	r.attributes = attributes{}
	r.json.Reset()
}

// lossIfAbsent is the Loss of content that the span does not have.
func (r *Reader) lossIfAbsent() Loss {
	if r.span.DroppedAttributes > 0 {
		return AttributesDropped
	}
	return NotRecorded
}

// normalise applies the rules that hold in every dialect.
func (r *Reader) normalise() {
	rec := &r.record
	rec.Provider = providerName(rec.Provider)
	// A call's record without counts may still be the one that names its tier.
	if rec.Usage = r.usage(); rec.Kind == ModelCall && !r.answeredByLiteLLM() || rec.Usage.Total() > 0 {
		rec.Usage.Extras = rec.Usage.Extras.merged(r.extras())
	}
	if rec.Kind == ModelCall {
		r.normaliseReply()
		return
	}
	rec.Reply, rec.ReplyLoss, rec.Shows = Message{}, "", Shows{}
	if rec.Kind != Container {
		rec.Request = Request{}
	}
}

func (r *Reader) normaliseReply() {
	rec := &r.record
	if rec.ReplyLoss == "" && isBlank(&rec.Reply) && r.requestBlanked() {
		rec.ReplyLoss = Redacted
	}
	calls := hasPart(rec.Reply.Parts, PartToolCall)
	if rec.ReplyLoss == "" && !calls && !r.replyUnderstood() {
		rec.ReplyLoss = Unreadable
	}
	if rec.ReplyLoss == "" && rec.Finish == FinishToolCalls && !calls && !hasAnswer(rec.Reply.Parts) {
		rec.ReplyLoss = InstrumentationFault // The finish reason says that there was a call, but none was recorded.
	}
	// An empty reply takes a few tokens at most. With no finish reason to explain more, they were a call or text that was left out.
	const emptyReplyTokens = 8
	if u := &rec.Usage; rec.ReplyLoss == "" && rec.Finish == "" && len(rec.Reply.Parts) == 0 && u.Output != rec.MaxTokens &&
		u.Output.Value()-u.Reasoning.Value() > emptyReplyTokens {
		rec.ReplyLoss = InstrumentationFault
	}
	if tools := rec.Request.Tools; calls && tools != nil && len(tools.Tools) == 0 {
		rec.Request.Tools, rec.Request.ToolsLoss = nil, NotRecorded // A tool was called, so the empty list is not what was offered.
	}
	if rec.Request.MessagesLoss != "" {
		rec.Shows.HistorySignatures, rec.Shows.HistoryCalls = false, false
	}
}

func isBlank(m *Message) bool {
	return !slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Text != "" })
}

// requestBlanked reports whether the request was recorded and then emptied, which is one way to redact.
func (r *Reader) requestBlanked() bool {
	if messages := r.record.Request.Messages; len(messages) > 0 {
		return !slices.ContainsFunc(messages, func(m *Message) bool { return !isBlank(m) })
	}
	v := r.attributes.get("gen_ai.input.messages", "ai.prompt.messages", "input.value")
	return v.Type != span.Empty && v.Text() == ""
}

// cancelIfUnfinished takes a stream with no finish reason as cancelled. It is for instrumentations that always record one that arrives.
func (r *Reader) cancelIfUnfinished() {
	if r.record.Finish == "" && !r.span.Failed && r.span.DroppedAttributes == 0 {
		r.record.Finish = FinishCancelled
	}
}

// cancellations are the error types, in lower case and without their package, of a caller giving up.
var cancellations = map[string]bool{
	"cancelled": true, "canceled": true, "cancellederror": true, "generatorexit": true, "keyboardinterrupt": true,
	"aborterror": true, "apiuseraborterror": true, "aborted": true, "abort": true, "client_disconnected": true,
	"cancellationexception": true, "operationcanceledexception": true,
	"context canceled": true, "request was aborted": true, "this operation was aborted": true, "the operation was aborted": true,
}

func (r *Reader) readFailure() {
	rec := &r.record
	rec.ErrorType = cmp.Or(r.attributes.text("error.type"), rec.ErrorType)
	rec.ErrorText = cmp.Or(r.span.StatusMessage, rec.ErrorText, r.attributes.text("error.message"))
	rec.Failed = rec.Failed || r.span.Failed || rec.ErrorType != ""
	if !rec.Failed {
		// An exception event on a span that succeeded was handled, as by a retry.
		rec.ErrorText, rec.Cancelled = "", rec.Finish == FinishCancelled
		return
	}
	for i := len(r.span.Events) - 1; i >= 0; i-- {
		if event := &r.span.Events[i]; event.Name == "exception" {
			rec.ErrorType = cmp.Or(rec.ErrorType, event.Attributes.Get("exception.type").Text())
			if message := event.Attributes.Get("exception.message").Text(); strings.Contains(message, rec.ErrorText) {
				rec.ErrorText = message
			} else if !strings.Contains(rec.ErrorText, message) {
				rec.ErrorText += ": " + message
			}
			break
		}
	}
	if rec.Kind == ModelCall && (malformedCall().MatchString(rec.ErrorType) || malformedCall().MatchString(rec.ErrorText)) {
		rec.Finish = FinishMalformedCall
	}
	errorType := rec.ErrorType[strings.LastIndexByte(rec.ErrorType, '.')+1:]
	rec.Cancelled = rec.Finish == FinishCancelled || cancellations[strings.ToLower(errorType)] ||
		rec.Kind == ModelCall && cancellations[strings.ToLower(strings.TrimSuffix(rec.ErrorText, "."))]
}

// parse returns the JSON in a piece of content, or why it has none.
func (r *Reader) parse(text string) (rawjson.Value, Loss) {
	if text == "" {
		return rawjson.Value{}, r.lossIfAbsent()
	}
	v, err := r.json.Parse(text)
	return v, r.lossOfJSON(text, err)
}
