package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// A Reader reads spans. It remembers content that it has parsed, because most
// of a request repeats the one before, but what it returns never depends on that.
// It is for one goroutine at a time.
type Reader struct {
	masks masks
	json  rawjson.Parser
	hash  xxhash.Digest

	messages memo[parsed]
	blocks   memo[draft]
	systems  memo[system]
	tools    memo[*ToolSet]
	latest   listed

	// The rest is about the span being read.
	span       *span.Span
	attributes attributes
	record     Record
	counters   counters
	// served is the usage in the provider's own response, where the span has that.
	served counters
	limit  lengthLimit
}

// NewReader returns a Reader. The config must be valid.
func NewReader(config Config) *Reader {
	return &Reader{masks: config.compile()}
}

// Read returns what s says, or nil if it is not a GenAI span. The Record is
// overwritten by the next Read, but nothing that it points to is.
func (r *Reader) Read(s *span.Span) *Record {
	if !marked(s.Attributes) {
		return nil
	}
	r.span, r.counters, r.served, r.limit = s, counters{}, counters{}, lengthLimit{}
	r.attributes.load(s)
	defer r.release()

	d := r.dialect()
	absent := r.absent()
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
	r.readFailure()
	r.settle()
	return &r.record
}

// release lets go of the span, which belongs to the caller.
func (r *Reader) release() {
	r.span = nil
	r.attributes.release()
	r.json.Reset()
}

// absent is the Loss of content that the span does not have.
func (r *Reader) absent() Loss {
	if r.span.DroppedAttributes > 0 {
		return AttributesDropped
	}
	return NotRecorded
}

// settle applies the rules that hold in every dialect.
func (r *Reader) settle() {
	rec := &r.record
	rec.Provider = providerName(rec.Provider)
	rec.Usage = r.usage()
	if rec.Kind == ModelCall {
		r.settleReply()
		return
	}
	rec.Reply, rec.ReplyLoss, rec.Shows = Message{}, "", Shows{}
	if rec.Kind != Container {
		rec.Request = Request{}
	}
}

func (r *Reader) settleReply() {
	rec := &r.record
	if rec.ReplyLoss == "" && blank(&rec.Reply) && r.requestBlanked() {
		rec.ReplyLoss = Redacted
	}
	calls := has(rec.Reply.Parts, PartToolCall)
	if rec.ReplyLoss == "" && rec.Finish == FinishToolCalls && !calls && !says(rec.Reply.Parts) {
		rec.ReplyLoss = InstrumentationFault // The provider saw a call and the span has no trace of it.
	}
	if tools := rec.Request.Tools; calls && tools != nil && len(tools.Tools) == 0 {
		rec.Request.Tools, rec.Request.ToolsLoss = nil, NotRecorded // They were offered in some way that was not recorded.
	}
	if rec.Request.MessagesLoss != "" {
		rec.Shows.HistorySignatures, rec.Shows.HistoryReasoning, rec.Shows.HistoryCalls = false, false, false
	}
}

func blank(m *Message) bool {
	return !slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Text != "" })
}

// requestBlanked reports whether the request was recorded and then emptied, which is one way to redact.
func (r *Reader) requestBlanked() bool {
	if messages := r.record.Request.Messages; len(messages) > 0 {
		return !slices.ContainsFunc(messages, func(m *Message) bool { return !blank(m) })
	}
	v := r.attributes.get("gen_ai.input.messages", "ai.prompt.messages", "input.value")
	return v.Type != span.Empty && v.Text() == ""
}

// cancelIfUnfinished is for a stream whose instrumentation records the finish reason whenever one arrives.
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
	errorType := rec.ErrorType[strings.LastIndexByte(rec.ErrorType, '.')+1:]
	rec.Cancelled = rec.Finish == FinishCancelled || cancellations[strings.ToLower(errorType)] ||
		rec.Kind == ModelCall && cancellations[strings.ToLower(strings.TrimSuffix(rec.ErrorText, "."))]
}

// parse returns the JSON in a piece of content, or why it has none.
func (r *Reader) parse(text string) (rawjson.Value, Loss) {
	if text == "" {
		return rawjson.Value{}, r.absent()
	}
	v, err := r.json.Parse(text)
	return v, r.lossOf(text, err)
}
