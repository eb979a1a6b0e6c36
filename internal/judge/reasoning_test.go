package judge

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
)

func signature(n int) string {
	return fmt.Sprintf("Eq%dBCkYIBxgCKkD+9fZ/1v0TtqXw3mJr8uHcL5sNaYd2oPeVi7GbK4zW%d==", n, n)
}

func thought(n int) object {
	return object{"type": "reasoning", "content": fmt.Sprint("Step ", n, " comes next."), "signature": signature(n)}
}

// thinks adds a step with signed reasoning, which the harness sends back as the given parts, or else unchanged.
func (a *agent) thinks(n int, sentBack ...[]object) *agent {
	finish := a.asks("read", fmt.Sprintf(`{"page":%d}`, n), thought(n))
	if sentBack != nil {
		last := len(a.history) - 1
		a.history[last] = assistant(append(sentBack[0], a.history[last]["parts"].([]object)[1])...)
	}
	return finish(fmt.Sprint("page ", n))
}

// showingRequests records each whole request, as an instrumentation does that shows signatures both ways.
func (a *agent) showingRequests() *agent {
	for _, s := range a.spans {
		if !isRun(s) {
			set(s, "openinference.span.kind", "LLM", keyInput, nil,
				"input.value", fmt.Sprintf(`{"model":%q,"messages":%s}`, s.Attributes.Get("gen_ai.request.model").Str, s.Attributes.Get(keyInput).Str))
		}
	}
	return a
}

func signedLoop() *agent {
	a := start()
	for n := range 24 {
		a.thinks(n)
	}
	return a.says("Done.").showingRequests()
}

func TestReasoning(t *testing.T) {
	const invalid, missing = "400 Invalid `signature` in `thinking` block", "400 Function call is missing a thought_signature in functionCall parts."
	changed := func(key string, value any) []object {
		block := thought(1)
		block[key] = value
		return []object{block}
	}
	once := func(sentBack ...[]object) *agent { return start().thinks(1, sentBack...).says("Done.") }
	unsigned := start().asks("read", "{}", object{"type": "reasoning", "content": "Hmm."})("1").says("Done.")
	runFoldCases(t, ofLayer(passes.Reasoning), []foldCase{
		{name: "intact", agent: start().thinks(1).thinks(2).says("Done.").showingRequests(), want: "ok ok"},
		{name: "dropped", agent: once(nil).showingRequests(), want: "repaired:dropped"},
		{name: "altered", agent: once(changed("signature", signature(9))).showingRequests(), want: "repaired:altered"},
		{name: "on a call", agent: start().with(func(a *agent) {
			call := callPart("g1", "read", "{}")
			call["thought_signature"] = signature(1)
			a.replies(assistant(call)).history[1] = assistant(callPart("g1", "read", "{}"))
			a.history = append(a.history, resultOf("g1", "1"))
		}).says("Done.").showingRequests(), want: "repaired:dropped"},
		{name: "as text", agent: once([]object{{"type": "text", "content": "Step 1 comes next."}}).showingRequests(), want: "repaired:plain-text"},
		{name: "only near", agent: once([]object{{"type": "reasoning", "content": "Step one comes next."}}).showingRequests(), want: "rejected:no-exact-match"},
		{name: "another model", agent: once(nil).with(func(a *agent) { set(a.spans[2], "gen_ai.request.model", "m2") }).showingRequests(), want: "rejected:other-model"},
		{name: "dropped once the loop is over", agent: start().thinks(1, nil).hears("Stop.").says("Done.").showingRequests()},
		{name: "no reasoning", agent: start().does("read a 1").says("Done.").showingRequests()},
		{name: "a history that may hide signatures", agent: once(nil), want: "unchecked:not-observable"},
		{name: "a reply that may hide them", agent: unsigned, want: "unchecked:not-observable"},
		{name: "no history", agent: once().without(keyInput), want: "unchecked:not-observable"},
		{name: "on the server", agent: once(nil).with(func(a *agent) { set(a.spans[2], "gen_ai.request.previous_response.id", "r") })},
		{name: "the signing call is lost", agent: once().showingRequests().losing(0, 1), want: "unchecked:gap"},
		{name: "a call is lost where nothing reasons", agent: start().does("read a 1").says("Done.").losing(0, 1)},
		{name: "a call is lost, and the history may hide its signature", agent: once(changed("signature", nil)).losing(0, 1), want: "unchecked:gap"},
		{name: "a call is lost, and the history shows that it was not signed", agent: once(changed("signature", nil)).showingRequests().losing(0, 1)},
		{name: "the reply's span left the signature out", agent: start().asks("read", "{}")("1").with(func(a *agent) {
			a.history[1] = assistant(thought(1), a.history[1]["parts"].([]object)[0])
		}).says("Done.").showingRequests(), want: "unchecked:not-observable"},
		{name: "a retry's reply is lost", agent: start().with(func(a *agent) {
			a.asks("read", "{}", thought(5))
			a.history = a.history[:1]
		}).thinks(1).says("Done.").showingRequests().losing(1, 3), want: "unchecked:gap"},
		{name: "a sub-agent between", agent: start().with(func(a *agent) {
			finish := a.asks("write", "{}", thought(7))
			a.subAgent(1, "Draft it.").thinks(1, nil).says("Draft.")
			finish("done").says("Done.")
		}).showingRequests(), want: "repaired:dropped ok"},
		{name: "an invalid signature, twice", agent: start().errs(invalid).errs(invalid), want: "repaired:invalid-signature rejected:invalid-signature-again"},
		{name: "an invalid signature in each of two turns", agent: start().errs(invalid).says("One.").hears("More.").errs(invalid), want: "repaired:invalid-signature repaired:invalid-signature"},
		{name: "a missing signature, restored on retry", agent: start().thinks(1, nil).errs(missing).
			with(func(a *agent) { a.history[1] = assistant(thought(1), a.history[1]["parts"].([]object)[0]) }).says("Done.").showingRequests(), want: "repaired:dropped ok"},
		{name: "a missing signature, and none known", agent: start().errs(missing), want: "rejected:missing-signature"},
		{name: "an overflow", agent: start().errs("400 prompt is too long: 231000 tokens > 200000 maximum")},
	})
}

func TestRestoringNamesTheSpanThatHoldsTheSignature(t *testing.T) {
	spans := start().thinks(1).thinks(2, nil).says("Done.").showingRequests().spans
	source, _ := foldAll(mustJudge(t, Config{}), inline, spans)[4].Finding(passes.Reasoning).Fact("source_span")
	if source.Text != spans[2].Span.String() {
		t.Errorf("got %+v", source)
	}
}

func TestTheDuplicateThatShowsSignaturesIsJudgedInLine(t *testing.T) {
	var spans []*span.Span
	for i, s := range start().thinks(1, nil).says("Done.").showingRequests().callsOnly().spans {
		inner := chat(keyID, fmt.Sprint("r", i))
		inner.ScopeName, inner.Span, inner.Start, inner.End = "sdk", spanID(500+i), s.Start+1, s.End-1
		spans = append(spans, inner, set(s, keyID, fmt.Sprint("r", i)))
	}
	if got := briefs(foldAll(mustJudge(t, Config{}), inline, spans), passes.Reasoning); got != "repaired:dropped" {
		t.Errorf("got %s", got)
	}
}

func TestNoSignatureReachesAnAttribute(t *testing.T) {
	const pieceBytes = 8
	known, stranger := signature(1), "Zm9yZWlnbi1zaWduYXR1cmUtYnl0ZXM9PQ"
	wantsJSON := func(reply string) *span.Span {
		return chat("gen_ai.output.type", "json", keyInput, []object{assistant(thought(1))}, keyOutput, []object{text("assistant", reply)})
	}
	spans := slices.Concat(start().thinks(1, nil).says("Done.").showingRequests().spans, []*span.Span{
		wantsJSON("I signed " + known + " before."),
		wantsJSON(strings.Repeat("a ", 140) + known + strings.Repeat(" b", 200)),
		wantsJSON(strings.Repeat("a ", 200) + known + strings.Repeat(" b", 85)),
		wantsJSON("Here: ```json\n{\"s\": \"" + strings.ReplaceAll(known, "/", `\/`) + "\"}\n```"),
		wantsJSON(`[{"type":"thinking","signature":"` + stranger + `"},`),
		wantsJSON(`"{\"thoughtSignature\": \"` + stranger + `\"}`),
		chat(keyOutput, []object{assistant(thought(1), callPart("1", "read", `{"note": "`+known))}),
	})
	digester := mustJudge(t, Config{Evidence: evidenceContent}).NewDigester()
	digests := foldAll(digester.judge, inline, spans[:3])
	for _, s := range spans[3:] {
		digests = append(digests, digester.Digest(s))
	}
	for i, d := range digests {
		written := fmt.Sprint(attributesOf(d))
		if i >= 3 && !strings.Contains(written, "<signature>") {
			t.Errorf("span %d quotes nothing: %s", i, written)
		}
		for _, secret := range []string{known, stranger} {
			for at := 0; at+2*pieceBytes <= len(secret); at++ {
				if strings.Contains(written, secret[at:at+2*pieceBytes]) {
					t.Fatalf("span %d: %s", i, written)
				}
			}
		}
	}
}
