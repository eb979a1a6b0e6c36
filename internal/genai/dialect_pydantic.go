package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// pydantic is Pydantic AI, also as Logfire exports it.
var pydantic = dialect{
	name: "pydantic-ai",
	matches: func(r *Reader) bool {
		return r.span.ScopeName == "pydantic-ai" || r.attributes.has("model_request_parameters", "pydantic_ai.all_messages")
	},
	read:     (*Reader).readPydantic,
	remedies: map[Loss]string{NotRecorded: "pass InstrumentationSettings(include_content=True)"},
}

func (r *Reader) readPydantic() {
	a, rec, c := &r.attributes, &r.record, &r.counters
	operation := ""
	if a.has("agent_name") && !a.has("gen_ai.operation.name") {
		operation = OperationAgent
	}
	r.readMetadata(operation)
	rec.Agent = cmp.Or(rec.Agent, a.text("agent_name"))
	c.cacheIs, c.reasoningIs = included, included
	switch rec.Kind {
	case ToolRun:
		r.readRun(a.get("gen_ai.tool.call.arguments", "tool_arguments"), a.get("gen_ai.tool.call.result", "tool_response"))
		return
	case Container:
		rec.RequestModel = cmp.Or(rec.RequestModel, a.text("model_name"))
		c.input = c.input.Or(a.count("gen_ai.aggregated_usage.input_tokens"))
		c.output = c.output.Or(a.count("gen_ai.aggregated_usage.output_tokens"))
		c.cacheRead = c.cacheRead.Or(a.count("gen_ai.aggregated_usage.cache_read.input_tokens"))
		c.cacheWrite = c.cacheWrite.Or(a.count("gen_ai.aggregated_usage.cache_creation.input_tokens"))
	case ModelCall:
		if rec.Provider == ProviderAnthropic {
			r.zeroOmittedCache("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_creation.input_tokens")
		}
		r.readPydanticParameters()
		r.readPydanticEvents()
	}
	r.readContent()
}

// readPydanticParameters reads the tools, with those through which the model gives its output, and the output schema.
func (r *Reader) readPydanticParameters() {
	parameters, loss := r.parse(r.attributes.text("model_request_parameters"))
	var tools []string
	for _, key := range []string{"function_tools", "output_tools"} {
		for tool := range parameters.Get(key).Elements() {
			tools = append(tools, tool.Raw())
		}
	}
	if loss != "" || parameters.Get("function_tools").Set() {
		r.readToolTexts(tools, loss)
	}
	if mode := parameters.Get("output_mode").Str(); mode == "native" || mode == "prompted" {
		r.record.Request.WantsJSON = true
		r.setOutputSchema(parameters.Get("output_object").Get("json_schema"))
	}
}

// readPydanticEvents reads the first version of the format, which lists the conventions' events in one attribute.
func (r *Reader) readPydanticEvents() {
	text := r.attributes.text("events")
	if text == "" {
		return
	}
	events, loss := r.parse(text)
	h, reply := history{loss: loss}, draft{loss: cmp.Or(loss, NotRecorded)}
	for event := range events.Elements() {
		if name := event.Get("event.name").Str(); name == eventChoice {
			reply = draft{role: RoleAssistant}
			reply.addChoice(event)
			if message := event.Get("message"); len(reply.parts) == 0 && message.Get("content").Kind() == rawjson.Missing {
				reply.noteLoss(NotRecorded)
			}
		} else if strings.HasSuffix(name, ".message") {
			h.add(r, new(parseMessage(r, event)))
		}
	}
	r.setHistory(&h)
	r.setReply(&reply)
}
