package synth

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// The service version of a Conversation's spans, and the model and token counts of each of its calls.
const (
	Version      = "1.4.0"
	Model        = "gpt-4o"
	InputTokens  = 1200
	OutputTokens = 40
)

// A Conversation records the steps that it is told to play.
type Conversation struct {
	// Service and ID name the conversation. Seed tells apart conversations that share both.
	Service, ID, Seed string
	// IDOnRoot puts the id only on each turn's root, a server span that is not GenAI.
	IDOnRoot bool
	// Tools is the JSON list of the tools on offer, and System the system prompt. Either may be empty.
	Tools, System string
	// Spans holds the spans that have ended, in that order.
	Spans []Span

	history []string
	root    Span
	clock   pcommon.Timestamp
	serial  int
}

// User starts a turn with a human's message.
func (c *Conversation) User(text string) {
	c.root = c.start("POST /chat")
	c.root.SetTraceID(pcommon.TraceID(c.freshID()[:16]))
	c.root.Attributes().PutStr("http.request.method", "POST")
	c.root.Attributes().PutStr("session.id", c.ID)
	c.history = append(c.history, message("user", `{"type":"text","content":`+encode(text)+`}`))
}

// Use plays a model call that asks for a tool, and the tool's run. It returns both spans.
func (c *Conversation) Use(tool, arguments, result string) (call, run Span) {
	id := fmt.Sprintf("call_%x", c.freshID()[:6])
	recorded := arguments
	if !json.Valid([]byte(arguments)) {
		recorded = encode(arguments)
	}
	call = c.call(fmt.Sprintf(`{"type":"tool_call","id":%q,"name":%q,"arguments":%s}`, id, tool, recorded), "tool_calls")
	run = c.Step("execute_tool",
		"gen_ai.tool.name", tool, "gen_ai.tool.call.id", id, "gen_ai.tool.call.arguments", arguments, "gen_ai.tool.call.result", result)
	c.history = append(c.history, message("tool", fmt.Sprintf(`{"type":"tool_call_response","id":%q,"response":%s}`, id, encode(result))))
	return call, run
}

// Reply plays a model call that answers in text, and ends the turn. It returns the call's span.
func (c *Conversation) Reply(text string) Span {
	call := c.call(`{"type":"text","content":`+encode(text)+`}`, "stop")
	c.EndTurn()
	return call
}

// EndTurn ends the turn's root span.
func (c *Conversation) EndTurn() { c.end(c.root) }

// Step plays one GenAI operation of the current turn, with attributes given as alternating keys and values.
func (c *Conversation) Step(operation string, attributes ...string) Span {
	return c.Child(operation, append([]string{"gen_ai.operation.name", operation}, attributes...)...)
}

// Child plays a span of the current turn that has only the given attributes and the conversation's id.
func (c *Conversation) Child(name string, attributes ...string) Span {
	s := c.start(name)
	s.SetTraceID(c.root.TraceID())
	s.SetParentSpanID(c.root.SpanID())
	for i := 0; i < len(attributes); i += 2 {
		s.Attributes().PutStr(attributes[i], attributes[i+1])
	}
	if !c.IDOnRoot {
		s.Attributes().PutStr("gen_ai.conversation.id", c.ID)
	}
	c.end(s)
	return s
}

func (c *Conversation) call(part, finish string) Span {
	reply := message("assistant", part)
	s := c.Step("chat",
		"gen_ai.provider.name", "openai", "gen_ai.request.model", Model, "gen_ai.response.id", fmt.Sprintf("resp_%x", c.freshID()[:8]),
		"gen_ai.input.messages", "["+strings.Join(c.history, ",")+"]", "gen_ai.output.messages", "["+reply+"]")
	attributes := s.Attributes()
	if c.Tools != "" {
		attributes.PutStr("gen_ai.tool.definitions", c.Tools)
	}
	if c.System != "" {
		attributes.PutStr("gen_ai.system_instructions", `[{"type":"text","content":`+encode(c.System)+`}]`)
	}
	attributes.PutEmptySlice("gen_ai.response.finish_reasons").AppendEmpty().SetStr(finish)
	attributes.PutInt("gen_ai.usage.input_tokens", InputTokens)
	attributes.PutInt("gen_ai.usage.output_tokens", OutputTokens)
	c.history = append(c.history, reply)
	return s
}

func (c *Conversation) start(name string) Span {
	s := Span{ptrace.NewSpan(), Origin{Service: c.Service, Scope: "scripted"}}
	s.SetName(name)
	s.SetSpanID(pcommon.SpanID(c.freshID()[:8]))
	s.SetStartTimestamp(c.tick())
	return s
}

func (c *Conversation) end(s Span) {
	s.SetEndTimestamp(c.tick())
	c.Spans = append(c.Spans, s)
}

func (c *Conversation) tick() pcommon.Timestamp {
	if c.clock == 0 {
		c.clock = pcommon.NewTimestampFromTime(time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC))
	}
	c.clock += pcommon.Timestamp(time.Second)
	return c.clock
}

func (c *Conversation) freshID() []byte {
	c.serial++
	sum := sha256.Sum256(fmt.Appendln(nil, c.Service, c.ID, c.Seed, c.serial))
	return sum[:]
}

func message(role, part string) string { return `{"role":"` + role + `","parts":[` + part + `]}` }
