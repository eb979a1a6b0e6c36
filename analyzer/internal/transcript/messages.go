package transcript

import (
	"cmp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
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
	// Differs is true for a result that the model got in place of the one that its tool run recorded.
	Differs bool `json:"differs_from_run,omitempty"`
	// Answers has the arguments of a result's call, where its tool was called several times at once.
	Answers string `json:"arguments,omitempty"`

	// ran is true for a call whose tool run is among the steps. diff is set for a part that a Fault quotes.
	ran  bool
	diff *Diff
}

type partType string

const (
	partSystem    partType = "system"
	partTools     partType = "tools"
	partUser      partType = "user"
	partAssistant partType = "assistant"
	partPrefill   partType = "prefill"
	partReasoning partType = "reasoning"
	partCall      partType = "tool_call"
	partResult    partType = "tool_result"
	partMedia     partType = "other"
	partQuery     partType = "query"
	partError     partType = "error"
)

// minContinued is the length from which a message that begins another is taken to be carried on in it.
const minContinued = 200

// history remembers, mostly by hash, what the steps so far have shown.
type history struct {
	// prefixes has the hash of each beginning of each request's messages.
	prefixes map[uint64]bool
	parts    map[partKey]bool
	// asked has the tool calls that have not been seen to run.
	asked   map[partKey][]*Part
	awaited []awaitedRun
	// latest is by thread.
	latest map[int]*latestMessages
	// lastText is the last text that a call sent as new.
	lastText string
}

type partKey struct {
	partType
	tool string
	hash uint64
}

// latestMessages are those of a call's request that follow the model's last reply.
type latestMessages struct {
	hashes []uint64
	turn   int
	failed bool
}

// anyThread is the key of the last call of all.
const anyThread = -1

func newHistory() history {
	return history{prefixes: map[uint64]bool{}, parts: map[partKey]bool{}, asked: map[partKey][]*Part{}, latest: map[int]*latestMessages{}}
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
		if prefix = digest.Mix(prefix, message.Hash); h.prefixes[prefix] {
			n = i + 1
		}
		h.prefixes[prefix] = true
	}
	return n
}

// A part's own type decides, and for plain text its message's role.
var (
	typesOfParts = map[genai.PartType]partType{genai.PartReasoning: partReasoning, genai.PartToolCall: partCall, genai.PartToolResult: partResult, genai.PartOther: partMedia}
	typesOfRoles = map[genai.Role]partType{genai.RoleSystem: partSystem, genai.RoleAssistant: partAssistant, genai.RoleTool: partResult}
)

func typeOf(role genai.Role, part *genai.Part) partType {
	return cmp.Or(typesOfParts[part.Type], typesOfRoles[role], partUser)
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
		if prefill := prefillOf(request); prefill != nil && part.Type == partAssistant {
			b.history.isNew(keyOf(part.Type, "", prefill.Text+p.Text))
		}
		if p.Text != "" || p.Name != "" {
			s.Reply = append(s.Reply, part)
		}
	}
}

// addMessages adds the messages after the model's last reply, and those before it that no step has shown.
func (b *builder) addMessages(s *Step, request *genai.Request) {
	messages, old := request.Messages, b.history.sentBefore(request)
	if prefill := prefillOf(request); prefill != nil {
		messages = messages[:len(messages)-1]
		defer func() { s.Sent = append(s.Sent, b.part(partPrefill, "", prefill.Text, false)) }()
	}
	latest := len(messages)
	for latest > 0 && messages[latest-1].Role != genai.RoleAssistant {
		latest--
	}
	resent := b.history.sentAgain(s.rows.Call, messages[latest:], old > latest)
	s.Repeated = resent > 0 && latest+resent == len(messages)
	for at := min(old, latest); at < len(messages); at++ {
		for i := range messages[at].Parts {
			p := &messages[at].Parts[i]
			kind := typeOf(messages[at].Role, p)
			if unseen := b.history.isNew(keyOf(kind, p.Name, p.Text)); at >= latest+resent || at < latest && unseen {
				if part := b.sentPart(kind, messages, at, i, at >= latest); part != nil {
					part.Earlier, s.Sent = at < latest, append(s.Sent, part)
				}
			}
		}
	}
}

// prefillOf returns the text with which a request makes the model's reply begin, or nil.
func prefillOf(request *genai.Request) *genai.Part {
	if n := len(request.Messages); n > 1 && request.Log == nil {
		if last := request.Messages[n-1]; last.Role == genai.RoleAssistant && len(last.Parts) == 1 && last.Parts[0].Type == genai.PartText && request.Messages[n-2].Role == genai.RoleUser {
			return &last.Parts[0]
		}
	}
	return nil
}

// sentAgain returns how many of a request's latest messages the previous call sent too. The same words
// are the same message only if the turn and all before them are the same too, or if that call got no answer.
func (h *history) sentAgain(call *tables.Call, latest []*genai.Message, samePast bool) (n int) {
	previous, own := cmp.Or(h.latest[call.Prefix.Thread], h.latest[anyThread]), &latestMessages{turn: call.Turn}
	own.failed = call.Outcome == tables.Errored || call.Outcome == tables.Cancelled
	for i, message := range latest {
		own.hashes = append(own.hashes, message.Hash)
		if n == i && previous != nil && (samePast && previous.turn == own.turn || previous.failed) && i < len(previous.hashes) && previous.hashes[i] == message.Hash {
			n++
		}
	}
	h.latest[call.Prefix.Thread], h.latest[anyThread] = own, own
	return n
}

// sentPart returns one part of a request, or nil if there is nothing to show of it.
func (b *builder) sentPart(kind partType, messages []*genai.Message, at, i int, latest bool) *Part {
	p := &messages[at].Parts[i]
	switch last := b.history.lastText; {
	case kind == partResult:
		return b.resultPart(answerAt(messages, at, i))
	case kind != partCall && strings.TrimSpace(p.Text) == "":
		return nil
	case kind == partUser && latest:
		if b.history.lastText = p.Text; len(last) >= minContinued && len(p.Text) > len(last) && strings.HasPrefix(p.Text, last) {
			return &Part{Type: kind, Quote: b.quote(p.Text[len(last):]), Continues: true}
		}
	}
	return b.part(kind, p.Name, p.Text, p.Failed)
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
	b.history.await(s, run)
}
