package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/pyrepr"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// liteLLMRaw has each member of the provider's request and response under llm.PROVIDER.MEMBER, as Python prints it.
// A stream has no response there, and some providers and APIs have no request.
var liteLLMRaw = dialect{
	name: DialectLiteLLMRaw,
	matches: func(r *Reader) bool {
		// An application may give both of a call's spans one name of its own.
		return r.span.Name == "raw_gen_ai_request" || r.span.ScopeName == liteLLMScope && !r.attributes.has("llm.request.type") && r.rawPrefix() != ""
	},
	read: (*Reader).readLiteLLMRaw,
	remedies: map[Loss]string{
		NotRecorded: rawRemedy, partlyRecorded: rawRemedy, Redacted: liteLLMRemedies[Redacted],
	},
}

const rawRemedy = "LiteLLM's raw spans lack the replies of streams and the requests of some providers: " + RemedyForOverwriting

// A rawMember says what a member of a provider's request or response holds.
type rawMember uint8

const (
	rawMessages rawMember = iota + 1
	rawTools
	rawSystem
	rawFormat
	rawSetting
	// These are of the response.
	rawReply
	rawUsage
	rawFact
)

// rawMembers has the members that are read. The Responses API repeats its tools, instructions and format in the response.
var rawMembers = func() map[string]rawMember {
	members := map[string]rawMember{}
	for kind, names := range map[rawMember]string{
		rawMessages: "messages contents input",
		rawTools:    "tools functions toolConfig",
		rawSystem:   "system instructions system_instruction systemInstruction",
		rawFormat:   "response_format output_format output_config text generationConfig",
		rawSetting:  "model max_tokens max_completion_tokens max_output_tokens previous_response_id conversation cachedContent",
		rawReply:    "choices candidates content output message promptFeedback",
		rawUsage:    "usage usageMetadata",
		rawFact:     "id responseId modelVersion type role status incomplete_details finish_reason stop_reason stopReason done_reason service_tier serviceTier",
	} {
		for name := range strings.FieldsSeq(names) {
			members[name] = kind
		}
	}
	return members
}()

// rawPrefix returns the "llm.PROVIDER." of the span's keys, or "".
func (r *Reader) rawPrefix() string {
	for _, a := range r.attributes.list {
		if rest, ok := strings.CutPrefix(a.Key, "llm."); ok {
			_, name, _ := strings.Cut(rest, ".")
			if kind := rawMembers[name]; kind == rawMessages || kind == rawReply || kind == rawUsage {
				return strings.TrimSuffix(a.Key, name)
			}
		}
	}
	return ""
}

// rawBodies are a request and a response as JSON, put together from the members that are whole.
type rawBodies struct {
	request, response []string
	// lost says why members of a kind were left out.
	lost                  map[rawMember]Loss
	hasMessages, hasReply bool
}

func (r *Reader) readLiteLLMRaw() {
	a, rec, prefix := &r.attributes, &r.record, r.rawPrefix()
	if prefix == "" {
		return
	}
	if provider := prefix[len("llm.") : len(prefix)-1]; provider != "None" && provider != "Unknown" {
		rec.Provider = provider
	}
	bodies, model := r.rawBodies(prefix), a.text(prefix+"model")
	// Embeddings, speech and moderation have an input too.
	asksForReply := a.has(prefix+"messages", prefix+"contents") || bodies.hasMessages && a.has(prefix+"stream", prefix+"tools", prefix+"instructions")
	if !bodies.hasReply && !asksForReply {
		rec.RequestModel = model
		if r.setOperation("raw_request"); a.has(prefix+"input") && a.has(prefix+"data") {
			r.setOperation(operationEmbed)
		}
		return
	}
	r.setOperation(operationChat)
	r.readRawRequest(&bodies)
	if !bodies.hasReply {
		return
	}
	rec.RequestModel, rec.ResponseModel = "", model // The response's member has replaced the request's.
	if loss := bodies.lost[rawReply]; loss != "" {
		r.setReply(&draft{loss: loss})
		v, _ := r.json.Parse(objectOf(bodies.response))
		r.readResponseMetadata(v)
		return
	}
	r.readResponse(objectOf(bodies.response))
	r.unwrapJSONTool()
}

func (r *Reader) readRawRequest(bodies *rawBodies) {
	rec := &r.record
	r.setTools(nil, cmp.Or(bodies.lost[rawTools], NotRecorded))
	if loss := bodies.lost[rawSystem]; loss != "" {
		r.setSystem(systemPrompt{loss: loss})
	}
	if loss := bodies.lost[rawMessages]; loss != "" {
		r.setHistory(&history{loss: loss})
	}
	if r.readRequest(objectOf(bodies.request)) && rec.Request.ToolsLoss == NotRecorded {
		r.setTools(&ToolSet{}, "")
	}
	rec.Shows.HistorySignatures, rec.Shows.HistoryCalls = true, true
}

func (r *Reader) rawBodies(prefix string) (b rawBodies) {
	b.lost = map[rawMember]Loss{}
	for _, a := range r.attributes.list {
		name, ok := strings.CutPrefix(a.Key, prefix)
		kind := rawMembers[name]
		if !ok || kind == 0 || a.Value.Text() == "" { // None is recorded as the empty text.
			continue
		}
		b.hasMessages, b.hasReply = b.hasMessages || kind == rawMessages, b.hasReply || kind == rawReply
		value, loss := r.rawValue(name, a.Value)
		switch member := `"` + name + `":` + value; {
		case loss != "":
			b.lost[kind] = loss
			if kind == rawFormat && (strings.Contains(value, `"json_schema"`) || strings.Contains(value, `"application/json"`)) {
				r.record.Request.WantsJSON = true
			}
		case kind < rawReply:
			b.request = append(b.request, member)
		default:
			b.response = append(b.response, member)
		}
	}
	return b
}

// rawValue returns a member's JSON, or as much of it as there is and why that is not all.
func (r *Reader) rawValue(name string, v span.Value) (string, Loss) {
	text, kind := v.Text(), rawMembers[name]
	// A string is recorded without quotes, so where a member may be one, only the way in which it opens tells.
	isPrompt := name == "system" || name == "instructions" || name == "input"
	mayBeText := isPrompt || kind == rawSetting || kind == rawFact || name == "text"
	switch {
	case v.Type != span.String && v.Type != span.OpenList:
		return text, ""
	case mayBeText && !strings.HasPrefix(text, "[{'") && (isPrompt || !strings.HasPrefix(text, "{'")):
		return rawjson.Quote(text), r.lossOfText(text)
	}
	value, err := pyrepr.JSON(text)
	return value, r.lossOfJSON(text, err)
}

func objectOf(members []string) string { return "{" + strings.Join(members, ",") + "}" }
