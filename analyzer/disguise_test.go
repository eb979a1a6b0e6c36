package analyzer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/span/pspan"
	"github.com/spanmend/spanmend/internal/synth"
)

var (
	replyKey   = regexp.MustCompile(`^(gen_ai\.output\.messages|gen_ai\.completion|output\.value|llm\.output_messages|ai\.response\.(text|toolCalls))`)
	historyKey = regexp.MustCompile(`^(gen_ai\.input\.messages|input\.value|ai\.prompt\.messages)$`)
	usageKey   = regexp.MustCompile(`\.usage\.|token_count`)
	kindKey    = regexp.MustCompile(`^(gen_ai\.operation\.name|openinference\.span\.kind|llm\.request\.type)$`)
	// These find keys and block types in a recorded value, but not within a call's arguments, which are the model's.
	memberName = regexp.MustCompile(`[{,] ?"(role|content|parts|type|text|name|arguments|input|args|function|tool_calls|message|choices|output|generations|kwargs|toolName)":`)
	blockType  = regexp.MustCompile(`[{,] ?"type": ?"(text|output_text|message|tool_use|tool_call|tool-call|function_call|tool_result|tool-result|tool_call_response|thinking|reasoning)"`)
)

// A disguise changes how a model call's span says something, and not what it says. It returns what it did.
type disguise func(random *rand.Rand, attributes pcommon.Map) string

func pick[T any](random *rand.Rand, list ...T) T { return list[random.IntN(len(list))] }

func keysOf(attributes pcommon.Map, pattern *regexp.Regexp) (keys []string) {
	for key := range attributes.All() {
		if pattern.MatchString(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func renameAttribute(attributes pcommon.Map, from, to string) {
	kept := pcommon.NewValueEmpty()
	value, _ := attributes.Get(from)
	value.CopyTo(kept)
	attributes.Remove(from)
	kept.CopyTo(attributes.PutEmpty(to))
}

// misspell changes every match of one word that the pattern's group finds in the attributes' values.
func misspell(keys, word *regexp.Regexp) disguise {
	return func(random *rand.Rand, attributes pcommon.Map) (chosen string) {
		for _, key := range keysOf(attributes, keys) {
			value, _ := attributes.Get(key)
			if found := word.FindAllStringSubmatch(value.Str(), -1); chosen == "" && found != nil {
				chosen = pick(random, found...)[1]
			}
			if value.Type() == pcommon.ValueTypeStr && chosen != "" {
				value.SetStr(word.ReplaceAllStringFunc(value.Str(), func(match string) string {
					if word.FindStringSubmatch(match)[1] != chosen {
						return match
					}
					at := strings.LastIndex(match, chosen)
					return match[:at] + "zq" + match[at+len(chosen):]
				}))
			}
		}
		return "misspelt " + chosen
	}
}

var disguises = map[string]disguise{
	"key in the reply":      misspell(replyKey, memberName),
	"block in the reply":    misspell(replyKey, blockType),
	"block in the history":  misspell(historyKey, blockType),
	"flat key of the reply": disguiseFlatKey,
	"wrapper":               disguiseWithWrapper,
	"span kind": func(random *rand.Rand, attributes pcommon.Map) string {
		kind := pick(random, "TOOL", "execute_tool", "CHAIN", "RETRIEVER", "EMBEDDING", "GUARDRAIL", "UNKNOWN", "AGENT", "inference")
		for _, key := range keysOf(attributes, kindKey) {
			attributes.PutStr(key, kind)
		}
		return kind
	},
	"usage key": func(random *rand.Rand, attributes pcommon.Map) string {
		keys := keysOf(attributes, usageKey)
		if random.IntN(2) == 0 {
			keys = []string{pick(random, keys...)}
		}
		for _, key := range keys {
			renameAttribute(attributes, key, "acme."+key)
		}
		return fmt.Sprint(keys)
	},
	"dialect": func(_ *rand.Rand, attributes pcommon.Map) string {
		for _, key := range keysOf(attributes, regexp.MustCompile(``)) {
			renameAttribute(attributes, key, "acme."+key)
		}
		return ""
	},
}

func disguiseFlatKey(random *rand.Rand, attributes pcommon.Map) string {
	word := pick(random, ".tool_calls.", ".content", ".contents.", ".name", ".arguments", ".function.", ".message.", ".type", ".text")
	for _, key := range keysOf(attributes, replyKey) {
		if strings.Contains(key, word) && strings.Contains(key, ".0.") {
			renameAttribute(attributes, key, strings.Replace(key, word, strings.Replace(word, strings.Trim(word, "."), "zq", 1), 1))
		}
	}
	attributes.Remove("output.value")
	return word
}

func disguiseWithWrapper(random *rand.Rand, attributes pcommon.Map) string {
	wrapper := pick(random, `{"zq":VALUE}`, `[{"zq":VALUE}]`, `{"type":"zq","data":VALUE}`, `TEXT`, `{"zq":TEXT}`,
		`[{"role":"assistant","zq":VALUE}]`, `[{"role":"assistant","content":{"zq":VALUE}}]`, `[{"role":"assistant","parts":[{"type":"text","content":TEXT}]}]`)
	for _, key := range []string{"gen_ai.output.messages", "output.value"} {
		if value, found := attributes.Get(key); found && json.Valid([]byte(value.Str())) {
			value.SetStr(strings.NewReplacer("VALUE", value.Str(), "TEXT", strconv.Quote(value.Str())).Replace(wrapper))
		}
	}
	return wrapper
}

// An answer is the part of an analysis that a disguise may not change in silence.
type answer struct {
	Totals struct {
		Calls       int64   `json:"llm_calls"`
		Input       int64   `json:"input_tokens"`
		Output      int64   `json:"output_tokens"`
		CacheRead   int64   `json:"cache_read_tokens"`
		CacheWrite  int64   `json:"cache_write_tokens"`
		Cost        float64 `json:"cost_usd"`
		NotReported struct {
			Input      int64 `json:"input_tokens"`
			CacheWrite int64 `json:"cache_write_tokens"`
		} `json:"not_reported"`
		Aggregates int64 `json:"aggregates"`
	}
	Layers  map[string]struct{ OK, Repaired, Rejected, Unchecked int }
	Ledgers struct{ Usable, Unusable, Empty, Unchecked int }
	warned  bool
}

func answerFor(t *testing.T, traces ptrace.Traces) (a answer) {
	t.Helper()
	text, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	if err != nil {
		t.Fatal(err)
	}
	// The warning of an unknown reply excuses nothing: that reply must also be unchecked.
	warn := func(warning string) { a.warned = a.warned || !strings.HasPrefix(warning, "The reply of") }
	options := AnalyzeOptions{Options: Options{Workers: 1, Warn: warn}}
	if err := json.Unmarshal([]byte(written(t, JSON)(Analyze(t.Context(), []string{saved(t, "a.json", string(text))}, options))), &a); err != nil {
		t.Fatal(err)
	}
	return a
}

// silentChange says how got is confident and differs from want, or returns "".
func silentChange(got, want answer) string {
	// An agent's total, and a sum that lacks some calls, have caveats of their own.
	if g, w := got.Totals, want.Totals; got.warned || g.Aggregates > w.Aggregates || g.NotReported.Input > w.NotReported.Input || g.NotReported.CacheWrite > w.NotReported.CacheWrite {
		return ""
	}
	if got.Totals != want.Totals {
		return fmt.Sprintf("totals are %+v, and were %+v", got.Totals, want.Totals)
	}
	if g, w := got.Ledgers, want.Ledgers; g.Usable > w.Usable || g.Unusable > w.Unusable || g.Empty > w.Empty {
		return fmt.Sprintf("outcomes are %+v, and were %+v", g, w)
	}
	for layer, g := range got.Layers {
		w := want.Layers[layer]
		lost := g.OK+g.Repaired+g.Rejected < w.OK+w.Repaired+w.Rejected
		if g.OK > w.OK || g.Repaired > w.Repaired || g.Rejected > w.Rejected || lost && g.Unchecked <= w.Unchecked && got.Ledgers.Unchecked <= want.Ledgers.Unchecked {
			return fmt.Sprintf("layer %s has %+v, and had %+v", layer, g, w)
		}
	}
	return ""
}

func goodCaptures(t *testing.T) map[string]ptrace.Traces {
	t.Helper()
	captures := map[string]ptrace.Traces{}
	for task := range 3 {
		captures[fmt.Sprint("scripted-", task)] = synth.Before.Conversation(task)
	}
	paths, _ := filepath.Glob("../internal/genai/testdata/*.json")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all := ptrace.NewTraces()
		for line := range strings.Lines(string(data)) {
			traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(line))
			if err != nil {
				t.Fatal(err)
			}
			traces.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
		}
		captures[filepath.Base(path)] = all
	}
	if len(paths) == 0 {
		t.Fatal("there are no captures")
	}
	return captures
}

// modelCalls returns the spans that have usage and no child with usage.
func modelCalls(traces ptrace.Traces) (calls []ptrace.Span) {
	parents := map[pcommon.SpanID]bool{}
	for s := range pspan.All(traces) {
		if len(keysOf(s.Attributes(), usageKey)) > 0 && len(keysOf(s.Attributes(), replyKey)) > 0 && !strings.HasPrefix(s.Name(), "invoke_agent") {
			calls, parents[s.ParentSpanID()] = append(calls, s.Span), true
		}
	}
	return slices.DeleteFunc(calls, func(s ptrace.Span) bool { return parents[s.SpanID()] })
}

func TestDisguisedCapturesNeverChangeInSilence(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many inputs in one way")
	}
	for name, capture := range goodCaptures(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := answerFor(t, capture)
			if want.warned || want.Totals.Calls == 0 {
				t.Fatalf("the capture itself gives %+v", want)
			}
			for kind, apply := range disguises {
				random := rand.New(rand.NewPCG(uint64(len(name)), uint64(len(kind))))
				for range 8 {
					changed := ptrace.NewTraces()
					capture.CopyTo(changed)
					call := pick(random, modelCalls(changed)...)
					how := apply(random, call.Attributes())
					if change := silentChange(answerFor(t, changed), want); change != "" {
						t.Errorf("%s (%s) on span %s: %s", kind, how, call.SpanID(), change)
					}
				}
			}
		})
	}
}
