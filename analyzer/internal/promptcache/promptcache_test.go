package promptcache

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A step is a call. Each letter of messages is a message of 10 bytes, and a capital is a reply.
type step struct {
	agent, model, system, tools, messages string
	input                                 int64
	parent                                byte
	// with starts the call together with the one before; late starts it just before that one ends.
	with, late, failed, gap, onServer bool
	// kept is how many links a recorded span kept, or 0 for all.
	kept int
}

func block(text string, size int) digest.Block {
	return digest.Block{Hash: xxhash.Sum64String(text), Size: int64(size)}
}

func (s step) prompt() *digest.Prompt {
	if s.messages == "" {
		return nil
	}
	prompt := &digest.Prompt{System: block(s.system, len(s.system))}
	if tools := strings.Fields(s.tools); len(tools) > 0 {
		prompt.Tools = &digest.ToolList{Block: block(s.tools, 100*len(tools))}
		for _, tool := range tools {
			prompt.Tools.Names = append(prompt.Tools.Names, strings.TrimSuffix(tool, "'"))
			prompt.Tools.Each = append(prompt.Tools.Each, block(tool, 100))
		}
	}
	for i := range len(s.messages) {
		if s.kept == 0 || i >= len(s.messages)-s.kept {
			prompt.Last = &digest.Link{Previous: prompt.Last, Block: block(s.messages[:i+1], 10*(i+1)), Index: int32(i)}
		}
	}
	return prompt
}

func digests(steps ...step) []Call {
	var calls []Call
	var start int64
	for _, s := range steps {
		switch {
		case s.late:
			start += 4
		case !s.with:
			start += 10
		}
		d := &digest.Digest{Kind: genai.ModelCall, Start: start, End: start + 5, Failed: s.failed, Gap: s.gap,
			Origin: &digest.Origin{RequestModel: s.model},
			Call:   &digest.Call{Prompt: s.prompt(), Usage: genai.Usage{Input: count.Of(s.input)}}}
		d.Parent[0] = s.parent
		if s.messages != strings.ToLower(s.messages) {
			d.Call.Flags = digest.CarriesHistory
		}
		if s.onServer {
			d.Call.Flags = digest.CarriesHistory | digest.HistoryOnServer
		}
		calls = append(calls, Call{d, s.agent})
	}
	return calls
}

func TestPredecessors(t *testing.T) {
	// want gives each call's chain, and after "<" the index of its previous call.
	for name, c := range map[string]struct {
		want  string
		steps []step
	}{
		"one history": {"1 1<0 1<1", []step{{messages: "a"}, {messages: "aAb"}, {messages: "aAbBc"}}},
		"named sub-agent": {"1 2 2<1 1<0", []step{
			{agent: "x", messages: "a"}, {agent: "y", messages: "a"}, {agent: "y", messages: "aAb"}, {agent: "x", messages: "aAb"}}},
		"unnamed sub-agent": {"1 2 2<1 1<0", []step{
			{system: "main", tools: "t", messages: "a"}, {system: "s", tools: "t", messages: "x"},
			{system: "s", tools: "t", messages: "xXy"}, {system: "main", tools: "t", messages: "aAb"}}},
		"copy of the agent under another span": {"1 2 1<0", []step{{messages: "a"}, {messages: "x", parent: 1}, {messages: "aAb"}}},
		"a span for each step":                 {"1 1<0", []step{{messages: "a"}, {messages: "aAb", parent: 1}}},
		"title from the same message": {"1 2 1<0", []step{
			{system: "main", messages: "a"}, {system: "title", messages: "a"}, {system: "main", messages: "aAb"}}},
		"rerun, then back":     {"1 1<0 1<0", []step{{messages: "a"}, {messages: "x"}, {messages: "aAb"}}},
		"branch, then back":    {"1 1<0 1<1 1<1", []step{{messages: "a"}, {messages: "aAb"}, {messages: "aAx"}, {messages: "aAbBc"}}},
		"edit of an old reply": {"1 1<0 1<1", []step{{messages: "a"}, {messages: "aAb"}, {messages: "aXbBc"}}},
		"clock, no history":    {"1 1<0", []step{{system: "10:00", messages: "a"}, {system: "10:01", messages: "b"}}},
		"window and clock":     {"1 1<0", []step{{system: "9:00", messages: "aAb"}, {system: "10:00", messages: "bBc"}}},
		"named, new system": {"1 1<0", []step{
			{agent: "x", system: "9:00", tools: "t", messages: "a"}, {agent: "x", system: "10:00", tools: "t", messages: "b"}}},
		"new tools, no system": {"1 2", []step{{tools: "t", messages: "a"}, {tools: "u", messages: "b"}}},
		"prefers the same system prompt and tools": {"1 1<0 1<0", []step{
			{system: "s", tools: "t", messages: "a"}, {system: "s", tools: "u", messages: "b"}, {system: "s", tools: "t", messages: "c"}}},
		"parallel": {"1 2 1<0 2<1", []step{
			{messages: "a"}, {messages: "x", with: true}, {messages: "aAb"}, {messages: "xXy", with: true}}},
		"fan-out":               {"1 1<0 2", []step{{messages: "a"}, {messages: "aAb"}, {messages: "aAc", with: true}}},
		"span that ends late":   {"1 1<0", []step{{messages: "a"}, {messages: "aAb", late: true}}},
		"hedged request":        {"1 2", []step{{messages: "aAb"}, {messages: "aAb", late: true}}},
		"refused request":       {"1 1<0 1<0", []step{{messages: "a"}, {messages: "aAb", failed: true}, {messages: "aAb"}}},
		"no content":            {"1 1<0 1<1", []step{{input: 10}, {input: 20}, {input: 30}}},
		"no content, parallel":  {"1 2", []step{{input: 10}, {input: 10, with: true}}},
		"no content, sub-agent": {"1 1<0 1<1 1<0", []step{{input: 100}, {input: 10}, {input: 20}, {input: 110}}},
		"no content, side job":  {"1 2 1<0", []step{{model: "big", input: 100}, {model: "small", input: 49}, {model: "big", input: 110}}},
		"no content, new model": {"1 1<0", []step{{model: "big", input: 100}, {model: "small", input: 50}}},
	} {
		var got []string
		for _, prefix := range Predecessors(digests(c.steps...)) {
			text := fmt.Sprint(prefix.Thread)
			if prefix.Previous.Known() {
				text += fmt.Sprint("<", prefix.Previous.Value())
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestAggregatesAreNoCalls(t *testing.T) {
	calls := digests(step{input: 1}, step{input: 2}, step{input: 3})
	calls[1].Kind = genai.Container
	if got := Predecessors(calls); got[1] != (tables.Prefix{}) || got[2].Previous != count.Of(0) {
		t.Errorf("got %+v", got)
	}
}

func TestFirstDifference(t *testing.T) {
	base := step{system: "rules", tools: "t u", messages: "aAb"}
	for _, c := range []struct {
		step   step
		change tables.Change
		item   string
		shared int64
	}{
		{step{system: "rules", tools: "t u", messages: "aAbBc"}, tables.Extends, "", 235},
		{base, tables.Extends, "", 235},
		{step{system: "other", tools: "t u'", messages: "aAbBc"}, tables.ToolsChanged, "u", 100},
		{step{system: "rules", tools: "u t", messages: "aAbBc"}, tables.ToolsChanged, "u", 0},
		{step{system: "rules", tools: "u", messages: "aAbBc"}, tables.ToolsChanged, "t", 0},
		{step{system: "rules", tools: "t u v", messages: "aAbBc"}, tables.ToolsChanged, "v", 200},
		{step{system: "rules", messages: "aAbBc"}, tables.ToolsChanged, "t", 0},
		{step{system: "other", tools: "t u", messages: "aXbBc"}, tables.SystemChanged, "", 200},
		{step{system: "rules", tools: "t u", messages: "aXbBc"}, tables.MessagesChanged, "message 2", 215},
		{step{system: "rules", tools: "t u", messages: "bBc"}, tables.MessagesChanged, "message 1", 205},
		{step{system: "rules", tools: "t u", messages: "a"}, tables.MessagesChanged, "message 2", 215},
		{step{system: "rules", tools: "t u", messages: "aAbBc", kept: 3}, tables.Extends, "", 235},
		{step{system: "rules", tools: "t u", messages: "aXbBc", kept: 3}, tables.MessagesChanged, "", -1},
		{step{system: "rules", tools: "t u", messages: "aAbBc", kept: 2}, tables.NotObservable, "", -1},
		{step{system: "rules", tools: "t u", messages: "aAbBcCd", gap: true}, tables.NotObservable, "", -1},
		{step{system: "rules", tools: "t u", messages: "c", onServer: true}, tables.NotObservable, "", -1},
		{step{system: "other", tools: "t u", messages: "c", onServer: true}, tables.SystemChanged, "", 200},
		{step{}, tables.NotObservable, "", -1},
	} {
		got := Predecessors(digests(base, c.step))
		if p := got[1]; p.Change != c.change || p.Item != c.item || p.SharedBytes != count.Of(c.shared) {
			t.Errorf("%+v: got %+v", c.step, p)
		}
		if p := got[0]; p.PromptBytes != count.Of(235) || p.Messages != count.Of(3) || p.Change != "" {
			t.Fatalf("first call: got %+v", p)
		}
	}
}

func TestMissed(t *testing.T) {
	for _, c := range []struct {
		previous, input, read int64
		change                tables.Change
		want                  bool
	}{
		{100, 120, 49, tables.Extends, true}, {100, 120, 50, tables.Extends, false}, {101, 120, 50, tables.Extends, true},
		{100, 120, -1, tables.Extends, false}, {-1, 120, 0, tables.Extends, false}, {100, -1, 49, tables.Extends, true},
		{300, 100, 50, tables.Extends, false}, {300, 100, 49, tables.Extends, true},
		{300, 100, 90, tables.NotObservable, false}, {300, 100, 89, tables.NotObservable, true},
		{300, 100, 95, tables.MessagesChanged, true},
	} {
		current := &tables.Call{Usage: genai.Usage{Input: count.Of(c.input), CacheRead: count.Of(c.read)}, Prefix: tables.Prefix{Change: c.change}}
		if got := Missed(&tables.Call{Usage: genai.Usage{Input: count.Of(c.previous)}}, current); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestOffset(t *testing.T) {
	// Tools and messages are separated by spaces, and a message's parts by "|". A "!" marks a part as failed.
	request := func(tools, system, messages string) *genai.Request {
		r := &genai.Request{System: genai.Text{Value: system}, Tools: &genai.ToolSet{}}
		for _, tool := range strings.Fields(tools) {
			r.Tools.Tools = append(r.Tools.Tools, genai.Tool{Definition: genai.Text{Value: tool, Hash: xxhash.Sum64String(tool)}})
		}
		for _, text := range strings.Fields(messages) {
			message := &genai.Message{Hash: xxhash.Sum64String(text)}
			for part := range strings.SplitSeq(text, "|") {
				text, failed := strings.CutSuffix(part, "!")
				message.Parts = append(message.Parts, genai.Part{Text: text, Failed: failed})
			}
			r.Messages = append(r.Messages, message)
		}
		return r
	}
	previous := request("alpha beta", "It is 10:00", "hello one|two")
	for _, c := range []struct {
		tools, system, messages string
		want                    int64
	}{
		{"alpha bets", "other", "", 3},
		{"alpha", "It is 10:00", "hello one|two", 0},
		{"alpha beta", "It is 10:30", "other", 9},
		{"alpha beta", "It is 10:00 UTC", "", 11},
		{"alpha beta", "It is 10:00", "hello one|twin more", 5},
		{"alpha beta", "It is 10:00", "hello on|two", 2},
		{"alpha beta", "It is 10:00", "hello one|two!", 3},
		{"alpha beta", "It is 10:00", "hello one|two|three", 6},
		{"alpha beta", "It is 10:00", "hello", 0},
		{"alpha beta", "It is 10:00", "hello one|two more", -1},
	} {
		if got := FirstDifference(previous, request(c.tools, c.system, c.messages)).Offset; got != count.Of(c.want) {
			t.Errorf("%+v: got %d (known: %v)", c, got.Value(), got.Known())
		}
	}
}

// Whatever the calls, each follows an earlier one of its own agent and chain, and shares no more than its prompt.
func TestChainsAreWellFormed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		steps := make([]step, 8)
		for i := range steps {
			s := &steps[i]
			s.with, s.failed, s.kept, s.input = random.IntN(4) == 0, random.IntN(8) == 0, random.IntN(4), random.Int64N(4)
			s.agent, s.system = fmt.Sprint(random.IntN(4) == 0), fmt.Sprint(random.IntN(4) == 0)
			for range random.IntN(5) {
				s.messages += string("aA"[random.IntN(2)])
			}
		}
		prefixes := Predecessors(digests(steps...))
		for i, p := range prefixes {
			at := p.Previous.Value()
			if p.Previous.Known() && (at >= int64(i) || steps[at].agent != steps[i].agent || prefixes[at].Thread != p.Thread) ||
				p.Previous.Known() == (p.Change == "") || p.SharedBytes.Value() > p.PromptBytes.Value() {
				t.Fatalf("call %d of %+v: %+v", i, steps, p)
			}
		}
	}
}

func BenchmarkPredecessors(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		calls := digests(make([]step, n)...)
		var link *digest.Link
		for i, call := range calls {
			link = &digest.Link{Previous: link, Block: digest.Block{Hash: uint64(i + 1)}, Index: int32(i)}
			call.Call.Prompt, call.Call.Flags = &digest.Prompt{Last: link}, digest.CarriesHistory
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				Predecessors(calls)
			}
		})
	}
}
