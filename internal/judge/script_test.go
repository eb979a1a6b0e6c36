package judge

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

type object = map[string]any

func text(role, words string) object {
	return object{"role": role, "parts": []object{{"type": "text", "content": words}}}
}

func callPart(id, name, arguments string) object {
	return object{"type": "tool_call", "id": id, "name": name, "arguments": arguments}
}

func assistant(parts ...object) object { return object{"role": "assistant", "parts": parts} }

func resultOf(id, result string) object {
	return object{"role": "tool", "parts": []object{{"type": "tool_call_response", "id": id, "response": result}}}
}

func toolList(names ...string) (list []object) {
	for _, name := range names {
		list = append(list, object{"type": "function", "name": name, "parameters": object{"type": "object"}})
	}
	return list
}

// set gives the span attributes, as pairs of key and value. A nil value removes the key.
func set(s *span.Span, pairs ...any) *span.Span {
	s.Attributes = slices.Clone(s.Attributes)
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0].(string)
		s.Attributes = slices.DeleteFunc(s.Attributes, func(a span.Attribute) bool { return a.Key == key })
		var value span.Value
		switch v := pair[1].(type) {
		case nil:
			continue
		case string:
			value = span.StringValue(v)
		case int:
			value = span.IntValue(int64(v))
		default:
			encoded, _ := json.Marshal(v)
			value = span.StringValue(string(encoded))
		}
		s.Attributes = append(s.Attributes, span.Attribute{Key: key, Value: value})
	}
	return s
}

// The attributes that tests change most.
const (
	keyInput  = "gen_ai.input.messages"
	keyOutput = "gen_ai.output.messages"
	keyTools  = "gen_ai.tool.definitions"
	keyFinish = "gen_ai.response.finish_reasons"
	keyResult = "gen_ai.tool.call.result"
)

func spanID(n int) (id span.ID) {
	binary.BigEndian.PutUint64(id[:], uint64(n))
	return id
}

// chat returns a model call by itself.
func chat(pairs ...any) *span.Span {
	s := &span.Span{
		Key: span.Key{Trace: span.TraceID{1}, Span: spanID(1)}, Name: "chat", Start: 10, End: 20, ScopeName: "app",
		Resource: span.Attributes{{Key: "service.name", Value: span.StringValue("shop")}},
	}
	return set(set(s, "gen_ai.operation.name", "chat", "gen_ai.request.model", "m1"), pairs...)
}

func failing(s *span.Span, message string) *span.Span {
	s.Failed, s.StatusMessage = true, message
	return s
}

// A script is a conversation that agents take part in, with its spans in the order in which they end.
type script struct {
	spans []*span.Span
	clock int64
	trace span.TraceID
}

// An agent keeps its history as a harness would.
type agent struct {
	*script
	parent  span.ID
	system  string
	tools   []string
	history []object
}

func newAgent() *agent {
	return &agent{script: &script{trace: span.TraceID{1}, clock: 100}, parent: spanID(1000), system: "Help.", tools: []string{"read", "write", "ask"}}
}

// subAgent returns a sub-agent that has been given a task.
func (a *agent) subAgent(n int, task string) *agent {
	return &agent{script: a.script, parent: spanID(2000 + n), system: "Do the task.", tools: a.tools, history: []object{text("user", task)}}
}

func (a *agent) emit(s *span.Span) *span.Span {
	s.Trace, s.Span, s.Parent, s.Start, s.End = a.trace, spanID(len(a.spans)+1), a.parent, a.clock, a.clock+8
	a.clock += 10
	a.spans = append(a.spans, s)
	return s
}

// hears adds a human's message, in the same trace.
func (a *agent) hears(words string) *agent {
	a.history = append(a.history, text("user", words))
	return a
}

func (a *agent) newTrace() *agent {
	a.trace[1]++
	return a
}

func (a *agent) request() *span.Span {
	return a.emit(chat(keyInput, a.history, keyTools, toolList(a.tools...), "gen_ai.system_instructions", a.system,
		"gen_ai.usage.input_tokens", 100+len(a.history), "gen_ai.usage.output_tokens", 5))
}

func (a *agent) replies(message object) *agent {
	set(a.request(), keyOutput, []object{message})
	a.history = append(a.history, message)
	return a
}

func (a *agent) says(words string) *agent { return a.replies(text("assistant", words)) }

func (a *agent) errs(message string) *agent {
	set(failing(a.request(), message), "gen_ai.usage.input_tokens", nil, "gen_ai.usage.output_tokens", nil)
	return a
}

// asks has the model ask for a tool, and returns the function that runs it. A result that begins with "!" is a failure.
func (a *agent) asks(name, arguments string, before ...object) func(result string) *agent {
	id := fmt.Sprint("call", len(a.spans))
	a.replies(assistant(append(before, callPart(id, name, arguments))...))
	return func(result string) *agent {
		run := a.emit(chat("gen_ai.operation.name", "execute_tool", "gen_ai.request.model", nil,
			"gen_ai.tool.name", name, "gen_ai.tool.call.id", id, "gen_ai.tool.call.arguments", arguments, keyResult, result))
		if strings.HasPrefix(result, "!") {
			failing(run, result)
		}
		a.history = append(a.history, resultOf(id, result))
		return a
	}
}

// does adds steps, each written "tool argument result".
func (a *agent) does(steps ...string) *agent {
	for _, s := range steps {
		words := strings.SplitN(s, " ", 3)
		a.asks(words[0], fmt.Sprintf(`{"q":%q}`, words[1]))(words[2])
	}
	return a
}

func times(n int, step string) []string { return slices.Repeat([]string{step}, n) }

func isRun(s *span.Span) bool { return s.Attributes.Get("gen_ai.tool.name").Str != "" }

// without removes attributes from every span.
func (a *agent) without(keys ...string) *agent {
	for _, s := range a.spans {
		for _, key := range keys {
			set(s, key, nil)
		}
	}
	return a
}

func (a *agent) keeping(keep func(*span.Span) bool) *agent {
	a.spans = slices.DeleteFunc(a.spans, func(s *span.Span) bool { return !keep(s) })
	return a
}

func (a *agent) callsOnly() *agent { return a.keeping(func(s *span.Span) bool { return !isRun(s) }) }
func (a *agent) runsOnly() *agent  { return a.keeping(isRun) }

// losing drops the spans from one index up to another.
func (a *agent) losing(from, to int) *agent {
	a.spans = slices.Delete(a.spans, from, to)
	return a
}

func mustJudge(t testing.TB, config Config) *Judge {
	t.Helper()
	j, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

// defaultJudge writes attributes, which depend on no setting.
var defaultJudge, _ = New(Config{})

func attributesOf(d *digest.Digest) span.Attributes { return defaultJudge.AppendAttributes(nil, d) }

func infoOf(name digest.Layer) digest.LayerInfo {
	return defaultJudge.layers[passes.Order(name)].info
}

func digestAll(j *Judge, spans []*span.Span) (digests []*digest.Digest) {
	digester := j.NewDigester()
	for _, s := range spans {
		digests = append(digests, digester.Digest(s))
	}
	return digests
}

// habitsOf returns the habits of an application that has long been sending such spans.
func habitsOf(digests []*digest.Digest) (habits timeline.Habits) {
	for _, d := range slices.Repeat(digests, 1+32/max(1, len(digests))) {
		habits = habits.With(d)
	}
	return habits
}

// foldAll digests the spans and folds them: in-line in the order given, else in the order of Order.
func foldAll(j *Judge, options timeline.Options, spans []*span.Span) []*digest.Digest {
	digests, history := digestAll(j, spans), j.NewHistory(options)
	history.SetHabits(habitsOf(digests))
	if !options.Inline {
		slices.SortFunc(digests, timeline.Order)
	}
	for _, d := range digests {
		history.Fold(d)
	}
	return digests
}

// brief writes a finding as verdict[:reason][-skipped].
func brief(f *digest.Finding) string {
	if f == nil {
		return ""
	}
	out := string(f.Verdict)
	if f.Reason != "" {
		out += ":" + f.Reason
	}
	for _, skipped := range f.Skipped {
		if skipped != "schema" && skipped != "syntax" {
			out += "-" + skipped
		}
	}
	return out
}

// briefs lists the layer's findings.
func briefs(digests []*digest.Digest, layer digest.Layer) string {
	var out []string
	for _, d := range digests {
		if f := d.Finding(layer); f != nil {
			out = append(out, brief(f))
		}
	}
	return strings.Join(out, " ")
}

// A foldCase gives one layer's findings over a conversation. In-line they are the same unless inline is set.
type foldCase struct {
	name         string
	config       Config
	agent        *agent
	want, inline string
}

func runFoldCases(t *testing.T, describe func([]*digest.Digest) string, cases []foldCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			j := mustJudge(t, c.config)
			if got := describe(foldAll(j.Offline(1<<20), timeline.Options{}, c.agent.spans)); got != c.want {
				t.Errorf("offline:\n got %s\nwant %s", got, c.want)
			}
			if got, want := describe(foldAll(j, timeline.Options{Inline: true}, c.agent.spans)), cmp.Or(c.inline, c.want); got != want {
				t.Errorf("in-line:\n got %s\nwant %s", got, want)
			}
		})
	}
}

func ofLayer(layer digest.Layer) func([]*digest.Digest) string {
	return func(digests []*digest.Digest) string { return briefs(digests, layer) }
}

// turnsOfCalls lists the calls' turns, with "!" after a gap.
func turnsOfCalls(digests []*digest.Digest) string {
	var out []string
	for _, d := range digests {
		if d.Kind == genai.ModelCall {
			out = append(out, fmt.Sprint(d.Turn, map[bool]string{true: "!"}[d.Gap]))
		}
	}
	return strings.Join(out, " ")
}

// with applies a change that does not fit in a chain of calls.
func (a *agent) with(change func(*agent)) *agent {
	change(a)
	return a
}

func start() *agent { return newAgent().hears("Book a trip.") }

func decode(t testing.TB, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
}
