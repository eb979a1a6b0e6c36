package sessionlog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// A thread is one agent's sequence of calls. It holds only its latest call, until no more rows can belong to that.
type thread struct {
	out *output
	agent
	trace span.TraceID
	// clock is the time of the latest row that was a message, a reply or a result.
	clock int64
	// latest points to the id of the call that the next one goes on from, or is nil.
	latest *span.ID
	// next is what is known so far of the next call's request.
	next request
	open *call
}

// An agent says whose calls a thread has.
type agent struct {
	// session is the conversation's id, and project the folder in which the agent started.
	session, project, version string
	// name and id are those of a sub-agent, and "" for the main one.
	name, id string
	// fast is true while the agent is in fast mode.
	fast bool
}

// A request is what a call adds to the one before it.
type request struct {
	// messages has the JSON of each new message.
	messages               []string
	compacted, loadedTools bool
	// change is the part of the earlier prompt that is known to have changed, in the words of genai.LogChangeKey.
	change string
}

// A call is one request to a model, with the runs of the tools that it asked for.
type call struct {
	agent
	request
	// id is set by the time that the call is written.
	id, previous *span.ID
	trace        span.TraceID
	start, end   int64

	provider, model, responseID, finish string
	// usage has the attributes with the token counts.
	usage span.Attributes
	// parts has the JSON of each part of the reply, and answered is true if one is more than reasoning.
	parts    []string
	answered bool
	runs     []*toolRun
	runsByID map[string]*toolRun
}

// A toolRun is a tool call and, once it has ended, what came of it.
type toolRun struct {
	id, name, arguments, result string
	start, end                  int64
	ended, failed, cancelled    bool
}

// tick returns a row's time, or 0. Rows of one millisecond are set a nanosecond apart, which keeps their order.
func (t *thread) tick(row rawjson.Value) int64 {
	at := timeOf(row.Get("timestamp")) // The analyzer warns of spans with no time.
	if at != 0 && at <= t.clock && t.clock-at < int64(time.Millisecond) {
		at = t.clock + 1
	}
	t.clock = at
	return at
}

// say adds a message to the next request. One that no human wrote gets the system role, so that it opens no turn.
// A picture or a file is kept only as its type. It returns true for a human's message.
func (t *thread) say(content rawjson.Value, fromHarness bool) (human bool) {
	blocks := slices.Collect(content.Elements())
	if content.Kind() == rawjson.String {
		blocks = []rawjson.Value{content}
	}
	var parts []string
	for _, block := range blocks {
		text := block.Get("text")
		switch {
		case block.Kind() == rawjson.String:
			text = block
		case block.Get("type").Str() == "tool_result":
			continue
		case !text.Set():
			parts, human = append(parts, `{"type":"blob","modality":`+rawjson.Quote(block.Get("type").Str())+`}`), true
			continue
		}
		parts = append(parts, `{"type":"text","content":`+text.Raw()+`}`)
		human = human || !hasAnyPrefix(strings.TrimSpace(text.Str()), harnessOpeners)
	}
	role := genai.RoleSystem
	if human = human && !fromHarness; human {
		role = genai.RoleUser
	}
	if parts != nil {
		t.next.messages = append(t.next.messages, messageJSON(role, parts))
	}
	return human
}

func messageJSON(role genai.Role, parts []string) string {
	return `{"role":"` + string(role) + `","parts":[` + strings.Join(parts, ",") + `]}`
}

// begin writes the open call and opens the next. A log has no time for a request, so that of the row before its reply stands in.
func (t *thread) begin(row rawjson.Value) *call {
	t.flush()
	start := t.clock
	end := t.tick(row)
	t.open = &call{agent: t.agent, request: t.next, id: new(span.ID), previous: t.latest, trace: t.trace, start: min(cmp.Or(start, end), end), end: end}
	t.latest, t.next = t.open.id, request{}
	return t.open
}

// flush writes the open call, if there is one.
func (t *thread) flush() {
	if t.open != nil {
		t.out.writeCall(t.open)
		t.open = nil
	}
}

// addText adds text or reasoning to the reply, unless the log only repeats it. Signatures are left out.
func (c *call) addText(kind, text string) {
	if part := `{"type":"` + kind + `","content":` + text + `}`; len(c.parts) == 0 || c.parts[len(c.parts)-1] != part {
		c.parts, c.answered = append(c.parts, part), c.answered || kind == "text"
	}
}

// addOther adds a block that is neither text nor a call of one of the agent's tools, for package genai to know or not.
func (c *call) addOther(block rawjson.Value) {
	c.parts, c.answered = append(c.parts, block.Raw()), true
}

// addToolCall adds a call to the reply, unless the log only repeats it. arguments is a JSON object, or a string that should hold one.
func (c *call) addToolCall(id, name, arguments string) {
	if id != "" && c.runsByID[id] != nil {
		return
	}
	c.parts, c.answered = append(c.parts, `{"type":"tool_call","id":`+rawjson.Quote(id)+`,"name":`+rawjson.Quote(name)+`,"arguments":`+arguments+`}`), true
	if quoted, isString := strings.CutPrefix(arguments, `"`); isString {
		arguments = string(jsonscan.Unescape([]byte(quoted)))
	}
	run := &toolRun{id: id, name: name, arguments: arguments, start: c.end}
	if c.runs = append(c.runs, run); c.runsByID == nil {
		c.runsByID = map[string]*toolRun{}
	}
	c.runsByID[id] = run
}

// run returns the open call's run with the id, or nil.
func (t *thread) run(id string) *toolRun {
	if t.open == nil {
		return nil
	}
	return t.open.runsByID[id]
}
