package judge

import (
	"reflect"
	"testing"
	"time"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

const (
	keyID           = "gen_ai.response.id"
	keyInputTokens  = "gen_ai.usage.input_tokens"
	keyOutputTokens = "gen_ai.usage.output_tokens"
)

func TestDuplicates(t *testing.T) {
	type change = func(a, b *span.Span)
	var (
		otherScope = func(_, b *span.Span) { b.ScopeName = "sdk" }
		noScope    = func(a, b *span.Span) { a.ScopeName, b.ScopeName = "", "" }
		nested     = func(a, b *span.Span) { b.Parent = a.Span }
		later      = func(a, b *span.Span) { b.Start, b.End = a.End, a.End+10 }
		otherTrace = func(_, b *span.Span) { b.Trace[0]++ }
		sameKey    = func(a, b *span.Span) { b.Span = a.Span }
		instant    = func(a, b *span.Span) { a.End, b.Start, b.End = a.Start, a.Start, a.Start }
		// This instrumentation leaves cached tokens out of the input, which is then only a lower bound.
		lowerBound = func(_, b *span.Span) { b.ScopeName = "@traceloop/x"; set(b, "gen_ai.system", "anthropic") }
		bothFail   = func(a, b *span.Span) { failing(a, "503"); failing(b, "503") }
	)
	both := func(pairs ...any) change { return func(a, b *span.Span) { set(a, pairs...); set(b, pairs...) } }
	second := func(pairs ...any) change { return func(_, b *span.Span) { set(b, pairs...) } }
	first := func(pairs ...any) change { return func(a, _ *span.Span) { set(a, pairs...) } }
	firstFails, secondFails := func(a, _ *span.Span) { failing(a, "bad JSON") }, func(_, b *span.Span) { failing(b, "503") }
	noUsage := []any{keyInputTokens, nil, keyOutputTokens, nil}
	runs := both("gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "read", "gen_ai.tool.call.arguments", "{}")
	hello, bye := []object{text("assistant", "Hello.")}, []object{text("assistant", "Bye.")}
	for _, c := range []struct {
		name    string
		changes []change
		want    bool
	}{
		{"a copy", []change{sameKey}, true},
		{"one span id, used again", []change{sameKey, later}, false},
		{"one id", []change{both(keyID, "r1"), second(keyOutputTokens, 75, keyInputTokens, 4)}, true},
		{"one id, later and in another trace", []change{both(keyID, "r1"), later, otherTrace}, true},
		{"one id for a later, larger request", []change{both(keyID, "r1"), later, second(keyInputTokens, 150)}, false},
		{"one id for a later request in other words", []change{both(keyID, "r1", keyInput, hello), later, second(keyInput, bye)}, false},
		{"one id on a later record that lacks the cached input", []change{both(keyID, "r1"), later, first("gen_ai.usage.cache_read.input_tokens", 40), second(keyInputTokens, 60)}, true},
		{"two ids", []change{both(keyID, "r1"), second(keyID, "r2"), otherScope, nested}, false},
		{"nested", []change{nested}, true},
		{"two instrumentations", []change{otherScope}, true},
		{"two instrumentations, one id", []change{otherScope, second(keyID, "r1")}, true},
		{"two instrumentations, within one tick of the clock", []change{otherScope, instant}, true},
		{"an instant at the start of another call", []change{otherScope, func(a, b *span.Span) { b.Start, b.End = a.Start, a.Start }}, false},
		{"two instrumentations, of which one saw an error", []change{otherScope, firstFails}, true},
		{"two dialects under one scope", []change{second("gen_ai.operation.name", nil, "openinference.span.kind", "LLM", "llm.token_count.prompt", 100, "llm.token_count.completion", 10)}, true},
		{"a lower bound below the input", []change{lowerBound, second(keyInputTokens, 40)}, true},
		{"a lower bound above the input", []change{lowerBound, second(keyInputTokens, 101)}, false},
		{"parallel calls of one instrumentation", nil, false},
		{"no instrumentation named", []change{noScope}, true},
		{"no instrumentation named, and one has no usage", []change{noScope, second(noUsage...), both(keyOutput, hello)}, false},
		{"no instrumentation named, other requests", []change{noScope, both(keyInput, hello), second(keyInput, bye)}, false},
		{"no instrumentation named, other replies", []change{noScope, both(keyOutput, hello), second(keyOutput, bye)}, false},
		{"no instrumentation named, other models", []change{noScope, second("gen_ai.request.model", "m2")}, false},
		{"no instrumentation named, one model's other name", []change{noScope, second("gen_ai.request.model", "openai/m1-2025-04-14")}, true},
		{"no instrumentation named, a model's other size", []change{noScope, second("gen_ai.request.model", "m1-20b")}, false},
		{"one id, and a later record that has 0 for its input", []change{both(keyID, "r1"), later, second(keyInputTokens, 0)}, true},
		{"one after the other", []change{otherScope, later}, false},
		{"two traces", []change{otherScope, otherTrace}, false},
		{"other input", []change{nested, second(keyInputTokens, 101)}, false},
		{"other output", []change{nested, second(keyOutputTokens, 11)}, false},
		{"nothing to compare", []change{otherScope, both(noUsage...)}, false},
		{"no usage on one, one reply", []change{otherScope, second(noUsage...), both(keyOutput, hello)}, true},
		{"the inner one lost all", []change{otherScope, second(noUsage...)}, true},
		{"the outer one failed on the reply", []change{otherScope, first(noUsage...), firstFails}, true},
		{"the inner one failed in mid-stream", []change{otherScope, second(keyOutputTokens, nil), secondFails}, true},
		{"an attempt that was refused", []change{otherScope, second(noUsage...), secondFails}, false},
		{"one lost all, of one instrumentation", []change{second(noUsage...)}, false},
		{"one lost all, for another model", []change{otherScope, second(noUsage...), second("gen_ai.request.model", "m2")}, false},
		{"one lost its output, for other input", []change{otherScope, second(keyOutputTokens, nil, keyInputTokens, 101)}, false},
		{"one lost all, and ends later", []change{otherScope, second(noUsage...), func(a, b *span.Span) { b.End = a.End + 5 }}, false},
		{"no usage on one, other replies", []change{otherScope, second(noUsage...), first(keyOutput, hello), second(keyOutput, bye)}, false},
		{"one failed, and neither has usage", []change{otherScope, both(noUsage...), secondFails}, false},
		{"no output on either, and other input", []change{otherScope, both(keyOutputTokens, nil, keyOutput, hello), second(keyInputTokens, 101)}, false},
		{"both failed", []change{otherScope, both(noUsage...), bothFail}, true},
		{"an agent over its call", []change{nested, second("gen_ai.operation.name", "invoke_agent")}, false},
		{"two agents", []change{nested, both("gen_ai.operation.name", "invoke_agent")}, false},
		{"parallel tool runs", []change{runs}, false},
		{"one tool call id", []change{runs, both("gen_ai.tool.call.id", "t1")}, true},
		{"one tool call id, used again", []change{runs, both("gen_ai.tool.call.id", "t1"), later}, false},
		{"a tool run on client and server", []change{runs, nested}, true},
		{"a tool that runs another", []change{runs, nested, second("gen_ai.tool.name", "write")}, false},
		{"a tool that runs itself", []change{runs, nested, second("gen_ai.tool.call.arguments", `{"n":1}`)}, false},
	} {
		a, b := chat(keyInputTokens, 100, keyOutputTokens, 10), chat(keyInputTokens, 100, keyOutputTokens, 10)
		b.Span, b.Start, b.End = spanID(2), 11, 19
		for _, change := range c.changes {
			change(a, b)
		}
		for _, at := range []*int64{&a.Start, &a.End, &b.Start, &b.End} {
			*at *= int64(time.Second)
		}
		digester := mustJudge(t, Config{}).NewDigester()
		first, other := digester.Digest(a), digester.Digest(b)
		if timeline.Duplicates(first, other) != c.want || timeline.Duplicates(other, first) != c.want {
			t.Errorf("%s: want %v both ways round", c.name, c.want)
		}
	}
}

// merged returns the two spans' digests merged, and checks that the order does not matter.
func merged(t *testing.T, outer, inner *span.Span) *digest.Digest {
	t.Helper()
	inner.Span, inner.Parent, inner.ScopeName, inner.Start, inner.End = spanID(2), outer.Span, "sdk", outer.Start+1, outer.End-1
	outer.Parent = spanID(9)
	digester := mustJudge(t, Config{}).NewDigester()
	a, b := digester.Digest(outer), digester.Digest(inner)
	a.Merge(digester.Digest(inner))
	b.Merge(digester.Digest(outer))
	if !reflect.DeepEqual(a, b) {
		t.Errorf("the order matters:\n%+v\n%+v", a, b)
	}
	return a
}

func TestMergeKeepsWhatEachKnows(t *testing.T) {
	d := merged(t,
		chat(keyInputTokens, 100, keyOutputTokens, 75, "gen_ai.conversation.id", "c1", "gen_ai.provider.name", "openai"),
		chat(keyInputTokens, 100, keyOutputTokens, 3, "gen_ai.usage.cache_read.input_tokens", 40, keyID, "r1",
			"gen_ai.response.model", "m1-0613", keyInput, []object{text("user", "Hi.")}, keyOutput, []object{text("assistant", "Hello.")}))
	usage := d.Call.Usage
	if usage.Output != count.Of(75) || usage.CacheRead != count.Of(40) || usage.Input != count.Of(100) || usage.CacheWrite.Known() {
		t.Errorf("usage: %+v", usage)
	}
	if d.Conversation != "c1" || d.Provider != "openai" || d.ResponseModel != "m1-0613" || d.Call.ResponseID != "r1" || d.Call.Prompt == nil {
		t.Errorf("facts: %+v %+v", d.Origin, d.Call)
	}
	if d.Span != spanID(2) || d.Parent != spanID(9) || d.Start != 10 || d.End != 20 {
		t.Errorf("place: %+v", d)
	}
}

func TestMergeKeepsTheVerdictThatCheckedMost(t *testing.T) {
	for _, c := range []struct {
		name         string
		outer, inner *span.Span
		want         string
	}{
		{"judged over unchecked", chat(keyFinish, `["tool_calls"]`), calling("read", "{}"), "ok"},
		{"with a tool list", calling("erase", "{}", keyTools, toolList("read")), calling("erase", "{}", keyInput, []object{}), "rejected:unknown-tool"},
		{"a schema over none", calling("read", "{}", keyTools, toolList("read")), calling("read", "{'a': 1}", keyInput, []object{}), "ok"},
		{"prose over unread", chat(keyTools, toolList("read")), chat(keyOutput, []object{text("assistant", "Hello.")}), ""},
	} {
		if got := brief(merged(t, c.outer, c.inner).Finding(passes.Tool)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestMergeKeepsTheDuplicatesSignedReasoning(t *testing.T) {
	reply := []object{assistant(thought(1), callPart("1", "read", "{}"))}
	d := merged(t, calling("read", "{}", keyInput, []object{text("user", "Hi.")}), chat(keyOutput, reply))
	signed := defaultJudge.NewDigester().Digest(chat(keyOutput, reply))
	if len(d.Notes) != 1 || !reflect.DeepEqual(d.Notes, signed.Notes) || d.Span != spanID(1) {
		t.Errorf("span %s has %+v", d.Span, d.Notes)
	}
}

func TestAMergedRunHasOnesResultAndTheOthersFailure(t *testing.T) {
	run := func(pairs ...any) *span.Span {
		return chat(append(pairs, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "read")...)
	}
	d := merged(t, failing(run(), ""), run(keyResult, "busy"))
	if s := d.Steps[0]; !d.Failed || !s.Failed || s.Result == 0 || s.Result != defaultJudge.NewDigester().Digest(run(keyResult, "busy")).Steps[0].Result {
		t.Errorf("got %+v", s)
	}
}

func TestAMergedCallIsNoDuplicateOfAParallelOne(t *testing.T) {
	usage := []any{keyInputTokens, 100, keyOutputTokens, 10}
	parallel := chat(usage...)
	parallel.Span, parallel.ScopeName = spanID(3), "sdk"
	if timeline.Duplicates(merged(t, chat(usage...), chat(usage...)), mustJudge(t, Config{}).NewDigester().Digest(parallel)) {
		t.Error("a second span of the same instrumentation was taken for a duplicate")
	}
}

// bareDuplicates returns two records of a call that know nothing. The second ends later, so it wins a tie.
func bareDuplicates() (first, second *digest.Digest) {
	first, second = &digest.Digest{Call: &digest.Call{}}, &digest.Digest{Call: &digest.Call{}}
	first.Span, second.Span, second.End = spanID(1), spanID(2), 1
	return first, second
}

func TestMergeKeepsTheIDsOfTheRecordThatKnowsMore(t *testing.T) {
	full := mustJudge(t, Config{}).NewDigester().Digest(calling("read", "{}", keyTools, toolList("read"), keyInput, []object{text("user", "Hi.")}))
	for name, tell := range map[string]func(first, second *digest.Digest){
		"a note":    func(d, _ *digest.Digest) { d.AddNote(digest.IsNote{}) },
		"the tools": func(d, _ *digest.Digest) { d.Call.Offered = full.Call.Offered },
		"a prompt":  func(d, _ *digest.Digest) { d.Call.Prompt = full.Call.Prompt },
		"a run's arguments": func(d, other *digest.Digest) {
			d.Call, d.Steps, other.Call, other.Steps = nil, []digest.Step{{Arguments: 1}}, nil, []digest.Step{{}}
		},
	} {
		d, duplicate := bareDuplicates()
		tell(d, duplicate)
		if d.Merge(duplicate); d.Span != spanID(1) {
			t.Errorf("the record with %s lost", name)
		}
	}
}

func TestMergeTakesFromTheLesserRecord(t *testing.T) {
	lesser, d := bareDuplicates()
	lesser.Parent, lesser.Call.ToolCalls, d.Call.Flags = spanID(9), 1, digest.AnnouncedStep
	lesser.Call.Usage = genai.Usage{Input: count.Of(100), Basis: genai.BasisAssumed}
	lesser.AddNote(digest.IsNote{})
	d.AddNote(digest.IsNote{})
	d.Merge(lesser)
	if d.Span != spanID(2) || d.Parent != spanID(9) || d.Call.Flags != 0 || d.Call.Usage != lesser.Call.Usage || len(d.Notes) != 1 {
		t.Errorf("got %+v with %+v", d, d.Call)
	}
}

func TestMergeTakesTheLesserRecordsFindings(t *testing.T) {
	finding := func(layer digest.Layer, verdict layers.Verdict) []*digest.Finding {
		return []*digest.Finding{{LayerInfo: infoOf(layer), Result: layers.Result{Verdict: verdict}}}
	}
	for name, c := range map[string]struct {
		own, lesser []*digest.Finding
		loss        genai.Loss
		want        layers.Verdict
	}{
		"a worse verdict":                  {finding(passes.Tool, layers.OK), finding(passes.Tool, layers.Rejected), "", layers.Rejected},
		"a call that only it saw":          {nil, finding(passes.Tool, layers.OK), "", layers.OK},
		"unchecked, in another layer":      {nil, finding(passes.Output, layers.Unchecked), "", layers.Unchecked},
		"unchecked, where neither is read": {nil, finding(passes.Tool, layers.Unchecked), genai.NotRecorded, layers.Unchecked},
	} {
		lesser, d := bareDuplicates()
		d.Findings, lesser.Findings, d.Call.ReplyLoss, lesser.Call.ReplyLoss = c.own, c.lesser, c.loss, c.loss
		if d.Merge(lesser); len(d.Findings) != 1 || d.Findings[0].Verdict != c.want {
			t.Errorf("%s: got %+v", name, d.Findings)
		}
	}
}

func TestMergeKeepsItsParentAndTakesWhatItLacks(t *testing.T) {
	lesser, d := bareDuplicates()
	d.Parent, lesser.Parent, lesser.Cancelled, lesser.End, d.End = spanID(8), spanID(9), true, 1, 2
	lesser.Origin, lesser.Call = &digest.Origin{Service: "shop"}, nil
	if d.Merge(lesser); d.Parent != spanID(8) || !d.Cancelled || d.Service != "shop" || d.Call == nil {
		t.Errorf("got %+v", d)
	}
}

func TestTwoRecordsOfARunThatWorkedAreNoFailure(t *testing.T) {
	run := func() *span.Span { return chat("gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "read") }
	if d := merged(t, run(), run()); d.Failed || d.Steps[0].Failed {
		t.Errorf("got %+v", d.Steps[0])
	}
}

func TestOnlyAToolRunTakesTheOutcomeOfItsExecution(t *testing.T) {
	for _, c := range []struct {
		kind      genai.Kind
		operation string
		want      bool
	}{{genai.ToolRun, genai.OperationExecution, true}, {genai.ToolRun, "chat", false}, {genai.Container, genai.OperationExecution, false}} {
		d := &digest.Digest{Kind: c.kind}
		if taken := d.TakeOutcome(&digest.Digest{Origin: &digest.Origin{Operation: c.operation}, Failed: true}); d.Failed != c.want || taken != c.want {
			t.Errorf("%+v: failed is %v", c, d.Failed)
		}
	}
}
