package genai

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// eachMember walks the JSON object at the start of text as eachChild does. read is given each key and the text from its value on.
func (r *Reader) eachMember(text string, read func(key, text string) (string, error)) (rest string, err error) {
	return eachChild(text, "{}", func(text string) (string, error) {
		mark := r.json.Mark()
		v, text, err := r.json.Prefix(text)
		key := v.Str()
		if err == nil && v.Kind() != rawjson.String {
			err = rawjson.ErrSyntax
		}
		r.json.Release(mark)
		if err == nil {
			text, err = expect(text, ':')
		}
		if err != nil {
			return "", err
		}
		return read(key, text)
	})
}

// A rawRequest is the body that was sent to a provider, as it is read.
type rawRequest struct {
	r       *Reader
	history history
	// listed is true once the messages have been read to their end.
	listed, hasModel bool
}

// readRequest reads a provider's request body, or a part of one. Of a body that was cut, it uses what came whole
// before the cut. It reports whether the text was a whole request, so that what is not in it was not sent.
func (r *Reader) readRequest(text string) (whole bool) {
	if text == "" {
		return false
	}
	q := rawRequest{r: r}
	_, err := r.eachMember(text, q.member)
	loss := r.lossOf(text, err)
	if loss != "" && loss != Unreadable {
		r.setSystem(system{loss: loss})
		r.setTools(nil, loss)
		if !q.listed {
			r.setHistory(&history{loss: loss})
		}
	}
	if q.listed {
		r.setHistory(&q.history)
	}
	return err == nil && q.listed && q.hasModel
}

func (q *rawRequest) member(key, text string) (rest string, err error) {
	r := q.r
	switch key {
	case "messages", "input", "contents":
		if strings.HasPrefix(text, "[") && !strings.HasPrefix(text, `["`) { // Strings there are a language's own notation.
			return q.messages(text)
		}
	case "tools", "functions":
		if strings.HasPrefix(text, "[") {
			return q.tools(text)
		}
	case "system", "instructions", "system_instruction", "systemInstruction":
		e, rest, err := r.systems.prefix(r, text, nil, parseSystem)
		if err == nil {
			r.setSystem(e.value)
		}
		return rest, err
	case "config", "generationConfig", "generation_config", "toolConfig":
		if strings.HasPrefix(text, "{") {
			return r.eachMember(text, q.setting)
		}
	}
	return q.scalar(key, text)
}

// setting reads a member of the object in which Gemini and Bedrock keep tools and settings.
func (q *rawRequest) setting(key, text string) (rest string, err error) {
	if key == "tools" || key == "system_instruction" || key == "systemInstruction" {
		return q.member(key, text)
	}
	return q.scalar(key, text)
}

func (q *rawRequest) messages(text string) (rest string, err error) {
	if inner := rawjson.SkipSpace(text[1:]); !strings.HasPrefix(inner, "[") {
		rest, err = q.history.addList(q.r, text)
		q.listed = err == nil
		return rest, err
	}
	// LangChain records a batch of histories, and a span is about the first.
	return eachChild(text, "[]", func(text string) (rest string, err error) {
		if q.listed {
			return q.scalar("", text)
		}
		rest, err = q.history.addList(q.r, text)
		q.listed = err == nil
		return rest, err
	})
}

func (q *rawRequest) tools(text string) (rest string, err error) {
	e, rest, err := q.r.tools.prefix(q.r, text, nil, parseTools)
	if err == nil && e.value != nil {
		q.r.setTools(e.value, "")
	}
	return rest, err
}

// scalar reads a member that is small enough to parse on every call.
func (q *rawRequest) scalar(key, text string) (rest string, err error) {
	r, rec := q.r, &q.r.record
	defer r.json.Release(r.json.Mark())
	v, rest, err := r.json.Prefix(text)
	switch key {
	case "model", "model_name":
		q.hasModel, rec.RequestModel = true, cmp.Or(rec.RequestModel, v.Str())
	case "max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens":
		if rest != "" { // A number at the end of a cut text may have lost digits.
			rec.MaxTokens = rec.MaxTokens.Or(countOf(v))
		}
	case "input":
		if v.Kind() == rawjson.String {
			d := draft{role: RoleUser}
			d.addText(v.Str())
			q.history.add(r, new(r.finishMessage(&d)))
			q.listed = true
		}
	case "previous_response_id", "conversation", "cached_content", "cachedContent":
		rec.Request.HistoryOnServer = rec.Request.HistoryOnServer || v.Set()
	case "response_format", "output_format", "text", "output_config":
		if errors.Is(err, rawjson.ErrCut) && strings.Contains(text, `"json_schema"`) {
			rec.Request.WantsJSON = true
		}
		r.readFormat(unwrap(v, "format"))
	case "response_mime_type", "responseMimeType":
		rec.Request.WantsJSON = rec.Request.WantsJSON || v.Str() == "application/json"
	case "response_schema", "responseSchema", "response_json_schema", "responseJsonSchema":
		r.setOutputSchema(v)
	}
	return rest, err
}

// readFormat reads a response format, as OpenAI and Anthropic take it.
func (r *Reader) readFormat(format rawjson.Value) {
	if name := format.Get("type").Str(); name == "json_schema" || name == "json_object" {
		r.record.Request.WantsJSON = true
		r.setOutputSchema(unwrap(format, "json_schema").Get("schema"))
	}
}

func (r *Reader) setOutputSchema(schema rawjson.Value) {
	if request := &r.record.Request; schema.Set() && request.OutputSchema == "" {
		request.WantsJSON, request.OutputSchema = true, r.schemaText(schema)
	}
}

// wholeMembers returns the members of a cut JSON object that came whole before the cut.
func (r *Reader) wholeMembers(text string) rawjson.Value {
	end := 0
	_, _ = r.eachMember(text, func(_, value string) (string, error) {
		defer r.json.Release(r.json.Mark())
		_, rest, err := r.json.Prefix(value)
		if err == nil && rest != "" {
			end = len(text) - len(rest)
		}
		return rest, err
	})
	v, _ := r.json.Parse(text[:end] + "}")
	return v
}

// readResponse reads a provider's response body, or LangChain's result. Of one that was cut, it uses what came
// whole before the cut.
func (r *Reader) readResponse(text string) {
	if text == "" {
		return
	}
	v, loss := r.parse(text)
	if loss == CutBySDK {
		v = r.wholeMembers(text)
	}
	var d draft
	switch {
	case v.Get("generations").Set():
		r.readGeneration(&d, v)
	case v.Get("choices").Head().Set():
		choice := v.Get("choices").Head()
		d.addChoice(choice)
		if text := choice.Get("text"); text.Set() {
			d = draft{finish: d.finish}
			d.addText(text.Str())
		}
	case v.Get("output").Kind() == rawjson.Array && v.Get("status").Set():
		for item := range v.Get("output").Elements() {
			d.addMessage(item)
		}
	case v.Get("type").Str() == "message" && v.Get("content").Kind() == rawjson.Array:
		d.addMessage(v)
	case v.Get("candidates").Head().Set():
		d.addChoice(v.Get("candidates").Head())
	case v.Get("content").Get("parts").Set() && !v.Get("partial").True():
		d.addChoice(v)
	default:
		d.lose(cmp.Or(loss, NotRecorded))
	}
	r.readResponseFacts(v)
	r.setReply(&d)
	if d.loss == "" {
		r.record.Shows.ReplySignatures = true
	}
	if r.record.Finish == FinishStop && v.Get("status").Set() && has(d.parts, PartToolCall) {
		r.record.Finish = FinishToolCalls // The Responses API has no word for it.
	}
}

func (r *Reader) readResponseFacts(v rawjson.Value) {
	rec := &r.record
	r.setResponseID(v.Any("id", "responseId", "response_id").Str())
	rec.ResponseModel = cmp.Or(v.Any("model", "model_name", "modelVersion", "model_version").Str(), rec.ResponseModel)
	r.readServedUsage(v.Any("usage", "token_usage", "usageMetadata", "usage_metadata"))
	if rec.Finish == "" {
		reason := v.Get("incomplete_details").Get("reason").Str()
		rec.Finish = FinishOf(cmp.Or(reason, v.Any("finish_reason", "stop_reason", "stopReason", "status").Str()))
	}
}

// readGeneration reads LangChain's result, which holds the provider's facts in its message's metadata.
func (r *Reader) readGeneration(d *draft, result rawjson.Value) {
	generation := result.Get("generations").Head().Head()
	d.finish = generation.Any("generationInfo", "generation_info").Get("finish_reason").Str()
	if !generation.Get("message").Set() {
		if !generation.Get("text").Set() {
			d.lose(NotRecorded)
		}
		d.addText(generation.Get("text").Str())
		return
	}
	d.role = RoleAssistant
	d.addMessage(generation.Get("message"))
	message, _ := langChainMessage(generation.Get("message"))
	if usage := message.Get("usage_metadata"); usage.Get("input_token_details").Set() {
		r.readServedUsage(usage) // A streamed reply has its final counts only here.
	}
	r.readResponseFacts(message.Get("response_metadata"))
	anthropic := message.Get("response_metadata").Get("usage") // It has details that LangChain's own usage lacks.
	r.served.write1h = countOf(anthropic.Get("cache_creation").Get("ephemeral_1h_input_tokens"))
	r.served.reasoning = r.served.reasoning.Or(countOf(anthropic.Get("output_tokens_details").Get("thinking_tokens")))
	r.readResponseFacts(result.Any("llmOutput", "llm_output"))
	// Where the provider gave no id, LangChain makes one from its run's.
	if id := message.Get("id").Str(); !strings.HasPrefix(id, "run-") && !strings.HasPrefix(id, "lc_") {
		r.setResponseID(id)
	}
}
