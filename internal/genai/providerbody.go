package genai

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// A requestBody reads the JSON body that was sent to a provider, member by member, into the Reader's record.
// Each of its read methods is given the text from a member's value on, and returns what follows that value.
type requestBody struct {
	r       *Reader
	history history
	// messagesRead is true once the messages have been read to their end.
	messagesRead, hasModel bool
}

// readRequest reads a provider's request body, or a part of one. Of a body that was cut, it uses what came whole
// before the cut. It reports whether the text was a whole request, so that what is not in it was not sent.
func (r *Reader) readRequest(text string) (whole bool) {
	if text == "" {
		return false
	}
	q := requestBody{r: r}
	_, err := r.eachMember(text, q.readMember)
	loss := r.lossOfJSON(text, err)
	if loss != "" && loss != Unreadable {
		r.setSystem(systemPrompt{loss: loss})
		r.setTools(nil, loss)
		if !q.messagesRead {
			r.setHistory(&history{loss: loss})
		}
	}
	if q.messagesRead {
		r.setHistory(&q.history)
	}
	return err == nil && q.messagesRead && q.hasModel
}

func (q *requestBody) readMember(key, text string) (rest string, err error) {
	r := q.r
	if isOmitted(text) {
		key = ""
	}
	switch key {
	case "messages", "input", "contents":
		if strings.HasPrefix(text, "[") && !strings.HasPrefix(text, `["`) { // Strings there are printed objects, such as Python's repr.
			return q.readMessages(text)
		}
	case "tools", "functions":
		if strings.HasPrefix(text, "[") {
			e, rest, err := r.tools.parsePrefix(r, text, nil, parseTools)
			if err == nil && e.value != nil {
				r.setTools(e.value, "")
			}
			return rest, err
		}
	case "system", "instructions", "system_instruction", "systemInstruction":
		e, rest, err := r.systems.parsePrefix(r, text, nil, parseSystem)
		if err == nil {
			r.setSystem(e.value)
		}
		return rest, err
	case "config", "generationConfig", "generation_config", "toolConfig", "inferenceConfig":
		if strings.HasPrefix(text, "{") {
			return r.eachMember(text, q.readSetting)
		}
	}
	return q.readSmallMember(key, text)
}

// readSetting reads a member of the object in which Gemini and Bedrock keep tools and settings.
func (q *requestBody) readSetting(key, text string) (rest string, err error) {
	if key == "tools" || key == "system_instruction" || key == "systemInstruction" {
		return q.readMember(key, text)
	}
	return q.readSmallMember(key, text)
}

func (q *requestBody) readMessages(text string) (rest string, err error) {
	if inner := rawjson.SkipSpace(text[1:]); !strings.HasPrefix(inner, "[") || strings.HasPrefix(rawjson.SkipSpace(inner[1:]), `"`) {
		return q.readList(text)
	}
	// LangChain records a batch of histories, and a span is about the first.
	return eachChild(text, "[]", func(text string) (rest string, err error) {
		if q.messagesRead {
			return q.readSmallMember("", text)
		}
		return q.readList(text)
	})
}

func (q *requestBody) readList(text string) (rest string, err error) {
	rest, err = q.history.addList(q.r, text)
	q.messagesRead = err == nil
	return rest, err
}

// readSmallMember reads a member that is cheap enough to parse on every call, without a parseCache.
func (q *requestBody) readSmallMember(key, text string) (rest string, err error) {
	r, rec := q.r, &q.r.record
	defer r.json.Release(r.json.Mark())
	v, rest, err := r.json.Prefix(text)
	switch key {
	case "model", "model_name":
		q.hasModel, rec.RequestModel = true, cmp.Or(rec.RequestModel, v.Str())
	case "max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens":
		if rest != "" { // A number at the end of a cut text may have lost digits.
			rec.MaxTokens = rec.MaxTokens.Or(countOf(v))
		}
	case "input", "contents":
		if v.Kind() == rawjson.String {
			d := draft{role: RoleUser}
			d.addText(v.Str())
			q.history.add(r, new(r.finishMessage(&d)))
			q.messagesRead = true
		}
	case "service_tier", "serviceTier":
		r.stated.AskedTier = r.tierIn(v)
	case "previous_response_id":
		rec.Request.PreviousResponseID = cmp.Or(v.Str(), rec.Request.PreviousResponseID)
		fallthrough
	case "conversation", "cached_content", "cachedContent":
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

// readResponse reads a provider's response body, LangChain's result, or a message from the model. Of one that was cut, it uses what came
// whole before the cut.
func (r *Reader) readResponse(text string) {
	if text == "" {
		return
	}
	v, loss := r.parse(text)
	if loss == CutBySDK {
		v = r.wholeMembers(text)
	}
	r.readResponseValue(v, loss)
}

// readResponseValue is readResponse for a body that is parsed. With a loss, v is a part of the body or nothing.
func (r *Reader) readResponseValue(v rawjson.Value, loss Loss) {
	var d draft
	switch _, langChainRole := langChainMessage(v); {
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
	case langChainRole == RoleAssistant && loss == "": // A cut may have taken its calls.
		r.readLangChainReply(&d, v)
	case v.Get("type").Str() == "message" && v.Get("content").Kind() == rawjson.Array, v.Get("role").Str() == "assistant" && loss == "":
		d.addMessage(v)
	case unwrap(v, "output").Get("message").Get("role").Set(): // Bedrock's, Cohere's and Ollama's
		d.addMessage(unwrap(v, "output").Get("message"))
	case v.Any("promptFeedback", "prompt_feedback").Any("blockReason", "block_reason").Set():
		r.noteFinish(FinishFiltered)
	case v.Get("candidates").Head().Set():
		d.addChoice(v.Get("candidates").Head())
	case v.Get("content").Get("parts").Set() && !v.Get("partial").True():
		d.addChoice(v)
	default:
		d.noteLoss(cmp.Or(loss, lossOfAbsent(v)))
	}
	r.readResponseMetadata(v)
	r.setReply(&d)
	if d.loss == "" {
		r.record.Shows.ReplySignatures = true
	}
	if r.record.Finish == FinishStop && v.Get("status").Set() && hasPart(d.parts, PartToolCall) {
		r.record.Finish = FinishToolCalls // The Responses API has no finish reason for tool calls.
	}
}

func (r *Reader) readResponseMetadata(v rawjson.Value) {
	rec := &r.record
	r.setResponseID(v.Any("id", "responseId", "response_id").Str())
	rec.ResponseModel = cmp.Or(once(v.Any("model", "model_name", "modelVersion", "model_version").Str()), rec.ResponseModel)
	r.readExtras(v)
	r.readResponseUsage(v.Any("usage", "token_usage", "tokenUsage", "usageMetadata", "usage_metadata", "meta"))
	reason := v.Get("incomplete_details").Get("reason").Str()
	r.noteFinish(FinishOf(cmp.Or(reason, once(v.Any("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "status", "error_code").Str()))))
}
