//go:build e2e

package e2e

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

// trafficStart is when the first of the traffic's conversations may start. They start within a week.
var trafficStart = time.Date(2026, 11, 2, 0, 0, 0, 0, time.UTC)

// A scripted is one of the coding agent's conversations, while it is changed to look like a fleet's.
type scripted struct {
	spans  []synth.Span
	random *rand.Rand
}

// usualHabits are what instrumentations and samplers often do, in the order in which they apply. ClickHouse's servers count such conversations.
var usualHabits = []func(*scripted){
	func(c *scripted) { c.useModel("anthropic", "claude-sonnet-4-5", 60) }, // Prompts cross its long-context tier.
	func(c *scripted) { c.useModel("deepseek", "deepseek-flash", 1) },      // Its price changes with the hour and the weekday.
	func(c *scripted) { c.useModel("gateway", "house-model", 1) },
	func(c *scripted) { c.put("chat", "openai.response.service_tier", "flex") },
	func(c *scripted) { c.put("invoke_agent", "task.kind", fmt.Sprint("kind", c.random.IntN(2))) },
	func(c *scripted) { c.remove("", "gen_ai.conversation.id") },
	func(c *scripted) { c.remove("chat", "gen_ai.conversation.id", "gen_ai.response.id") },
	func(c *scripted) {
		c.remove("", "gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions")
	},
	(*scripted).idOnServerSpans, (*scripted).dropATurn, (*scripted).sumOnRoots, (*scripted).embed, (*scripted).recordTwice,
	func(c *scripted) { c.spans = append(c.spans, c.spans[0]) },
	func(c *scripted) {
		for _, s := range c.spans {
			s.TraceState().FromRaw(fmt.Sprintf("ot=rv:%014x;th:8", c.random.Uint64()>>8))
		}
	},
}

// oddHabits are rare. Most need rules that only the client has.
var oddHabits = []func(*scripted){
	func(c *scripted) { c.spans = slices.Delete(c.spans, 2, 4) },
	func(c *scripted) { c.spans[1].Service = "tools" },
	func(c *scripted) { c.spans[0].Attributes().PutDouble("operation.cost", 0.5) },
	func(c *scripted) { c.spans[0].Attributes().PutStr("gen_ai.response.id", "reused") },
	func(c *scripted) { c.spans[0].Attributes().PutStr("gen_ai.conversation.id", "shared") },
	func(c *scripted) { c.spans[0].Attributes().PutInt("gen_ai.usage.reasoning.output_tokens", 1e6) },
	func(c *scripted) { c.spans[0].SetEndTimestamp(0) },
	func(c *scripted) {
		c.spans[0].SetName("claude.assistant.turn")
		c.spans[0].Attributes().Remove("gen_ai.usage.output_tokens")
	},
	// The servers do count these: an agent that made no call, and totals with no calls that are aggregates or not.
	func(c *scripted) { c.spans = c.of("invoke_agent") },
	func(c *scripted) { c.totalsAlone("invoke_agent") },
	func(c *scripted) { c.totalsAlone("invoke_workflow") },
}

// traffic returns conversations of which each has some usual habits, and one in oddOneIn an odd one. Each GenAI span has so many children that are not.
func traffic(conversations, oddOneIn, children int) (all [][]synth.Span) {
	for task := range conversations {
		c := &scripted{random: rand.New(rand.NewPCG(17, uint64(task)))}
		release := []synth.Release{synth.Before, synth.After}[task%2]
		release.Files, release.Start = 1, trafficStart.Add(time.Duration(c.random.Int64N(int64(7*24*time.Hour))))
		c.spans = slices.Collect(synth.All(release.Conversation(task + 1)))
		for i := range c.spans {
			c.spans[i].ServiceVersion = release.Version
		}
		for _, habit := range usualHabits {
			if c.random.IntN(5) == 0 {
				habit(c)
			}
		}
		if task%oddOneIn == oddOneIn-1 {
			oddHabits[task/oddOneIn%len(oddHabits)](c)
		}
		for _, s := range c.spans {
			for range children {
				c.child(s, "GET").Attributes().PutStr("http.request.method", "GET")
			}
		}
		if task%10 == 0 {
			c.spans = append(c.spans, c.spans[len(c.spans)-1])
		}
		all = append(all, c.spans)
	}
	return all
}

// of returns the spans of an operation, or all for "".
func (c *scripted) of(operation string) []synth.Span {
	return slices.DeleteFunc(slices.Clone(c.spans), func(s synth.Span) bool { return !strings.HasPrefix(s.Name(), operation) })
}

func (c *scripted) put(operation, key, value string) {
	for _, s := range c.of(operation) {
		s.Attributes().PutStr(key, value)
	}
}

func (c *scripted) remove(operation string, keys ...string) {
	for _, s := range c.of(operation) {
		s.Attributes().RemoveIf(func(key string, _ pcommon.Value) bool { return slices.Contains(keys, key) })
	}
}

// child adds a span with no attributes that runs within another.
func (c *scripted) child(parent synth.Span, name string) synth.Span {
	child := synth.Span{Span: ptrace.NewSpan(), Origin: parent.Origin}
	parent.CopyTo(child.Span)
	var id pcommon.SpanID
	binary.BigEndian.PutUint64(id[:], c.random.Uint64())
	child.SetSpanID(id)
	child.SetParentSpanID(parent.SpanID())
	child.SetName(name)
	child.Attributes().Clear()
	c.spans = append(c.spans, child)
	return child
}

// useModel gives the calls of the first turn or of all another model, and multiplies their counts.
func (c *scripted) useModel(provider, model string, times int64) {
	all := c.random.IntN(2) == 0
	for _, s := range c.of("chat") {
		if !all && s.TraceID() != c.spans[0].TraceID() {
			break
		}
		for key, value := range s.Attributes().All() {
			switch {
			case key == "gen_ai.provider.name":
				value.SetStr(provider)
			case strings.HasSuffix(key, ".model"):
				value.SetStr(model)
			case strings.HasPrefix(key, "gen_ai.usage."):
				value.SetInt(value.Int() * times)
			}
		}
		s.Attributes().Remove("server.address")
	}
}

// idOnServerSpans moves the conversation's id to a span around each turn that is not GenAI, and masks a more telling one on the first.
func (c *scripted) idOnServerSpans() {
	for i, root := range c.of("invoke_agent") {
		server := c.child(root, "POST")
		server.SetParentSpanID(pcommon.SpanID{})
		root.SetParentSpanID(server.SpanID())
		if id, ok := root.Attributes().Get("gen_ai.conversation.id"); ok {
			server.Attributes().PutStr("conversation.id", id.Str())
		}
		if i == 0 {
			server.Attributes().PutStr("session.id", "[REDACTED]")
		}
	}
	c.remove("", "gen_ai.conversation.id")
}

// totalsAlone leaves only the turns' roots, with the usage of their calls.
func (c *scripted) totalsAlone(operation string) {
	c.sumOnRoots()
	c.put("invoke_agent", "gen_ai.operation.name", operation)
	c.put("invoke_agent", "gen_ai.request.model", "gpt-4o")
	c.spans = c.of("invoke_agent")
}

// dropATurn leaves out one trace of several, as a sampler does.
func (c *scripted) dropATurn() {
	if roots := c.of("invoke_agent"); len(roots) > 1 {
		dropped := roots[c.random.IntN(len(roots))].TraceID()
		c.spans = slices.DeleteFunc(c.spans, func(s synth.Span) bool { return s.TraceID() == dropped })
	}
}

// sumOnRoots has each turn's agent span repeat the usage of its calls.
func (c *scripted) sumOnRoots() {
	for _, root := range c.of("invoke_agent") {
		for _, key := range []string{"gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"} {
			var sum int64
			for _, call := range c.of("chat") {
				if tokens, ok := call.Attributes().Get(key); ok && call.TraceID() == root.TraceID() {
					sum += tokens.Int()
				}
			}
			root.Attributes().PutInt(key, sum)
		}
	}
}

func (c *scripted) embed() {
	root := c.of("invoke_agent")[0]
	for range 2 {
		a := c.child(root, "embeddings").Attributes()
		a.PutStr("gen_ai.operation.name", "embeddings")
		a.PutStr("gen_ai.request.model", "text-embedding-3-small")
		a.PutInt("gen_ai.usage.input_tokens", c.random.Int64N(900)+1)
	}
}

// recordTwice has a second instrumentation record each answered call within the first, without its content.
func (c *scripted) recordTwice() {
	for _, call := range c.of("chat") {
		if _, answered := call.Attributes().Get("gen_ai.usage.output_tokens"); answered {
			twin := c.child(call, "twin")
			call.Attributes().CopyTo(twin.Attributes())
			c.spans[len(c.spans)-1].Scope = "sdk"
		}
	}
	c.remove("twin", "gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.definitions")
}
