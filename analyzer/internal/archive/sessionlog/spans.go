package sessionlog

import (
	"cmp"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// projectKey is the resource attribute with the folder in which an agent started. It is short so that --by project reads well.
const projectKey = "project"

// An output writes the spans of one log.
type output struct {
	sink    format.Sink
	service string
	// err is the sink's first error.
	err error
}

// newSpan returns what all spans of an agent have, with the attributes to which more are added.
func (o *output) newSpan(by *agent, operation, subject string) (span.Span, span.Attributes) {
	var resource span.Attributes
	resource.AddText("service.name", o.service)
	resource.AddText("service.version", by.version)
	resource.AddText(projectKey, by.project)
	a := make(span.Attributes, 0, 12)
	a.AddText("gen_ai.operation.name", operation)
	a.AddText("gen_ai.conversation.id", by.session)
	a.AddText("gen_ai.agent.name", cmp.Or(by.name, "main"))
	a.AddText("gen_ai.agent.id", by.id)
	a.AddFlag(genai.LogSubAgentKey, by.name != "")
	return span.Span{Name: strings.TrimSpace(operation + " " + subject), Resource: resource, ScopeName: genai.LogScope}, a
}

// writeCall writes a call, and below it the runs that have a result.
func (o *output) writeCall(c *call) {
	if c.fast && c.model != "" {
		c.model += genai.FastSuffix
	}
	s, a := o.newSpan(&c.agent, "chat", c.model)
	s.Key, s.Start, s.End = span.Key{Trace: c.trace, Span: *c.id}, c.start, c.end
	a.AddText("gen_ai.provider.name", c.provider)
	a.AddText("gen_ai.request.model", c.model)
	a.AddText("gen_ai.response.id", c.responseID)
	if c.finish != "" {
		a.Add("gen_ai.response.finish_reasons", span.StringsValue([]string{c.finish}))
	}
	if c.previous != nil {
		a.AddText(genai.LogPreviousKey, c.previous.String())
	}
	a.AddFlag("gen_ai.conversation.compacted", c.compacted)
	a.AddFlag(genai.LogLoadedToolsKey, c.loadedTools)
	a.AddText(genai.LogChangeKey, c.change)
	if c.messages != nil {
		a.AddText("gen_ai.input.messages", "["+strings.Join(c.messages, ",")+"]")
	}
	// With no sign that the reply ended, its text or calls may be missing from the log.
	if c.answered || c.finish != "" {
		a.AddText("gen_ai.output.messages", "["+messageJSON(genai.RoleAssistant, c.parts)+"]")
	}
	a = append(a, c.usage...)
	s.Attributes = a
	var batch format.Batch
	o.add(&batch, s, ptrace.SpanKindClient)
	for i, run := range c.runs {
		if !run.ended {
			continue
		}
		s, a := o.newSpan(&c.agent, "execute_tool", run.name)
		s.Key, s.Parent = span.Key{Trace: c.trace, Span: format.SpanIDOf(c.id.String() + "/" + strconv.Itoa(i))}, *c.id
		s.Start, s.End, s.Failed = min(run.start, run.end), run.end, run.failed && !run.cancelled
		a.AddText("gen_ai.tool.name", run.name)
		a.AddText("gen_ai.tool.call.id", run.id)
		a.AddText("gen_ai.tool.call.arguments", run.arguments)
		a.AddText("gen_ai.tool.call.result", run.result)
		a.AddFlag(genai.LogCancelledKey, run.cancelled)
		s.Attributes = a
		o.add(&batch, s, ptrace.SpanKindInternal)
	}
	o.deliver(&batch)
}

// writeError writes an error of the API, which the row with the id records.
func (t *thread) writeError(id, message string, at int64) {
	s, a := t.out.newSpan(&t.agent, genai.OperationLoggedError, "")
	s.Key, s.Start, s.End = span.Key{Trace: t.trace, Span: format.SpanIDOf(id)}, at, at
	s.Failed, s.StatusMessage, s.Attributes = true, message, a
	var batch format.Batch
	t.out.add(&batch, s, ptrace.SpanKindClient)
	t.out.deliver(&batch)
}

func (o *output) add(batch *format.Batch, s span.Span, kind ptrace.SpanKind) {
	o.err = cmp.Or(o.err, batch.Add(s, format.Details{Kind: kind}))
}

func (o *output) deliver(batch *format.Batch) {
	if o.err == nil {
		o.err = o.sink.Deliver(batch)
	}
}
