package transcript

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/layers/tool"
)

// A Part is one text of a step.
type Part struct {
	Type partType `json:"type"`
	Tool string   `json:"tool,omitempty"`
	Quote
	Failed bool `json:"failed,omitempty"`
	// Earlier is true for a part of the history that no step before showed, as after a gap or a rewrite.
	Earlier bool `json:"from_history,omitempty"`
	// Continues is true if the text is what was added to the end of the previous call's last message.
	Continues bool `json:"continues,omitempty"`

	// ran is true for a call whose tool run is among the steps, and faulty for a part that a Fault quotes.
	ran, faulty bool
}

type partType string

const (
	partSystem    partType = "system"
	partTools     partType = "tools"
	partUser      partType = "user"
	partAssistant partType = "assistant"
	partReasoning partType = "reasoning"
	partCall      partType = "tool_call"
	partResult    partType = "tool_result"
	partMedia     partType = "other"
	partQuery     partType = "query"
	partError     partType = "error"
)

const (
	// awaitedRuns is how many tool runs are remembered until a history has their results.
	awaitedRuns = 256
	// minContinued is the length from which a message that begins another is taken to be carried on in it.
	minContinued = 200
)

// history remembers, mostly by hash, what the steps so far have shown.
type history struct {
	// prefixes has the hash of each beginning of each request's messages.
	prefixes map[uint64]bool
	parts    map[partKey]bool
	// asked has the tool calls that have not been seen to run.
	asked   map[partKey][]*Part
	awaited []awaitedRun
	// lastText is the last text that a call sent as new.
	lastText string
}

type partKey struct {
	partType
	tool string
	hash uint64
}

// An awaitedRun is a tool run whose result a later request will repeat.
type awaitedRun struct {
	step     *Step
	callID   string
	key      partKey
	size     int
	recorded bool
}

func newHistory() history {
	return history{prefixes: map[uint64]bool{}, parts: map[partKey]bool{}, asked: map[partKey][]*Part{}}
}

func keyOf(kind partType, name, text string) partKey {
	if kind == partCall {
		return partKey{kind, strings.Clone(name), tool.Fingerprint(text)}
	}
	return partKey{kind, "", xxhash.Sum64String(strings.TrimSpace(text))}
}

// isNew reports whether a part has not been seen, and notes that now it has.
func (h *history) isNew(key partKey) bool {
	seen := h.parts[key]
	h.parts[key] = true
	return !seen
}

// sentBefore returns how many of the first messages an earlier request began with too.
func (h *history) sentBefore(request *genai.Request) (n int) {
	if request.HistoryOnServer {
		return 0
	}
	var prefix uint64
	for i, message := range request.Messages {
		if prefix = xxhash.Sum64(strconv.AppendUint(strconv.AppendUint(nil, prefix, 16), message.Hash, 16)); h.prefixes[prefix] {
			n = i + 1
		}
		h.prefixes[prefix] = true
	}
	return n
}

func typeOf(role genai.Role, part *genai.Part) partType {
	return cmp.Or(
		map[genai.PartType]partType{genai.PartReasoning: partReasoning, genai.PartToolCall: partCall, genai.PartToolResult: partResult, genai.PartOther: partMedia}[part.Type],
		map[genai.Role]partType{genai.RoleSystem: partSystem, genai.RoleAssistant: partAssistant, genai.RoleTool: partResult}[role],
		partUser,
	)
}

func (b *builder) part(kind partType, name, text string, failed bool) *Part {
	return &Part{Type: kind, Tool: b.label(name).Text, Quote: b.quote(text), Failed: failed}
}

// addCall gives a call's step what is new in its request, and its reply.
func (b *builder) addCall(s *Step, record *genai.Record) {
	request := &record.Request
	if system := request.System.Value; system != "" && b.history.isNew(keyOf(partSystem, "", system)) && !s.Change.explainsSystem() {
		s.Sent = append(s.Sent, b.part(partSystem, "", system, false))
	}
	if request.Tools != nil && len(request.Tools.Tools) > 0 {
		var names []string
		for _, offered := range request.Tools.Tools {
			names = append(names, offered.Name)
		}
		if text := strings.Join(names, ", "); b.history.isNew(keyOf(partTools, "", text)) {
			s.Sent = append(s.Sent, &Part{Type: partTools, Quote: b.label(text)})
		}
	}
	b.addMessages(s, request)
	for i := range record.Reply.Parts {
		p := &record.Reply.Parts[i]
		part := b.part(typeOf(genai.RoleAssistant, p), p.Name, p.Text, p.Failed)
		key := keyOf(part.Type, p.Name, p.Text)
		if b.history.isNew(key); part.Type == partCall {
			b.history.asked[key] = append(b.history.asked[key], part)
		}
		if p.Text != "" || p.Name != "" {
			s.Reply = append(s.Reply, part)
		}
	}
}

// addMessages adds the messages after the model's last reply, and those before it that no step has shown.
func (b *builder) addMessages(s *Step, request *genai.Request) {
	messages, old := request.Messages, b.history.sentBefore(request)
	s.Repeated = old > 0 && old == len(messages)
	latest := len(messages)
	for latest > old && messages[latest-1].Role != genai.RoleAssistant {
		latest--
	}
	for at := old; at < len(messages); at++ {
		for i := range messages[at].Parts {
			p := &messages[at].Parts[i]
			kind, name, text := typeOf(messages[at].Role, p), p.Name, p.Text
			key := keyOf(kind, name, text)
			isNew := b.history.isNew(key) || at >= latest
			if kind == partResult {
				name = extract.ToolOf(messages[:at], p)
				isNew = isNew && !b.wasShownByRun(name, p, key)
			}
			if !isNew || strings.TrimSpace(text) == "" && kind != partCall && kind != partResult {
				continue
			}
			continues := false
			if last := b.history.lastText; kind == partUser && at >= latest {
				b.history.lastText = text
				if continues = len(last) >= minContinued && len(text) > len(last) && strings.HasPrefix(text, last); continues {
					text = text[len(last):]
				}
			}
			part := b.part(kind, name, text, p.Failed)
			part.Earlier, part.Continues = at < latest, continues
			s.Sent = append(s.Sent, part)
		}
	}
}

// wasShownByRun reports whether a result in a history is that of a tool run's step. It gives the result to a run that recorded none.
// A result that was cut or expanded on its way to the model is shown again.
func (b *builder) wasShownByRun(name string, result *genai.Part, key partKey) bool {
	awaited := b.history.awaited
	at := slices.IndexFunc(awaited, func(r awaitedRun) bool {
		return result.ID != "" && r.callID == result.ID && r.step.Name == cmp.Or(name, r.step.Name)
	})
	if at < 0 {
		at = slices.IndexFunc(awaited, func(r awaitedRun) bool { return r.recorded && r.key == key })
	}
	if at < 0 {
		at = slices.IndexFunc(awaited, func(r awaitedRun) bool { return (r.callID == "" || result.ID == "") && r.step.Name == name })
	}
	if at < 0 {
		return false
	}
	run := awaited[at]
	b.history.awaited = slices.Delete(awaited, at, at+1)
	if run.recorded {
		return run.key == key || max(run.size, len(result.Text)) <= 2*min(run.size, len(result.Text))+minContinued
	}
	// Among parallel runs of one tool, only an id says whose result it is.
	if run.callID != result.ID || run.callID == "" {
		if slices.ContainsFunc(b.history.awaited, func(r awaitedRun) bool { return r.step.Name == name }) {
			b.history.awaited = slices.DeleteFunc(b.history.awaited, func(r awaitedRun) bool { return r.step.Name == name && !r.recorded })
			return false
		}
	}
	skip := b.skip
	b.skip = !slices.Contains(b.Steps, run.step)
	run.step.Reply, run.step.Lost = append(run.step.Reply, b.part(partResult, name, result.Text, result.Failed)), ""
	b.skip = skip
	return true
}

// addRun gives the step of a tool run, a search or a memory operation its content.
func (b *builder) addRun(s *Step, record *genai.Record) {
	if query := record.Search.Query; query != "" {
		s.Sent = append(s.Sent, b.part(partQuery, "", query, false))
	}
	if records := record.Store.Records; records != "" {
		s.Reply = append(s.Reply, b.part(partResult, "", records, false))
	}
	run := &record.Run
	if s.rows.Run == nil {
		return
	}
	if run.Arguments != "" {
		s.Sent = append(s.Sent, b.part(partCall, s.Name, run.Arguments, false))
		if key := keyOf(partCall, s.Name, run.Arguments); len(b.history.asked[key]) > 0 {
			asked := b.history.asked[key]
			asked[len(asked)-1].ran, b.history.asked[key] = !b.skip, asked[:len(asked)-1]
		}
	}
	if s.Lost = run.ResultLoss; run.Result != "" {
		s.Reply = append(s.Reply, b.part(partResult, s.Name, run.Result, s.rows.Run.Failed))
	}
	awaited := append(b.history.awaited, awaitedRun{s, strings.Clone(run.CallID), keyOf(partResult, "", run.Result), len(run.Result), run.Result != ""}) //nolint:gocritic // It is stored below.
	b.history.awaited = awaited[max(len(awaited)-awaitedRuns, 0):]
}
