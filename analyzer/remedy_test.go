package analyzer

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

// captureSettings has, for instrumentation scopes that follow the conventions, the setting that turns content on.
var captureSettings = [][2]string{
	{"any.library", "OTEL_INSTRUMENTATION_GENAI"}, {"gen_ai", "recordInputs"}, {"com.anthropic.sdk", "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE"},
	{"pydantic-ai", "include_content"}, {"litellm", "turn_off_message_logging"}, {"@traceloop/instrumentation-x", "TRACELOOP_TRACE_CONTENT"},
}

const inputKey, outputKey = "gen_ai.input.messages", "gen_ai.output.messages"

// A mishap changes what the span of a model call holds.
type mishap struct {
	name       string
	contentOff bool
	apply      func(ptrace.Span)
}

var mishaps = []mishap{
	{"none", false, func(ptrace.Span) {}},
	{"content off", true, func(s ptrace.Span) { s.Attributes().Remove(inputKey); s.Attributes().Remove(outputKey) }},
	{"no replies", false, func(s ptrace.Span) { s.Attributes().Remove(outputKey) }},
	{"replies that are no JSON", false, func(s ptrace.Span) {
		s.Attributes().Remove(inputKey)
		s.Attributes().PutStr(outputKey, "[Reply(blocks=3)]")
	}},
	{"replies in a wrapper", false, func(s ptrace.Span) {
		if reply, ok := s.Attributes().Get(outputKey); ok {
			reply.SetStr(`{"envelope":` + reply.AsString() + "}")
		}
	}},
}

func TestRemediesAndSamplingFollowTheEvidence(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many inputs in one way")
	}
	random, gaps := rand.New(rand.NewPCG(13, 1)), 0
	config := saved(t, "gate.yaml", "gate: {rules: [{metric: failed_calls, at_most: 1}]}")
	saysSampled, turnsOn := regexp.MustCompile(`(?i)sampl(ed|ing)`), regexp.MustCompile(`turn on content`)
	for round := range 2 * len(captureSettings) * len(mishaps) {
		library, mishap := captureSettings[round%len(captureSettings)], mishaps[round%len(mishaps)]
		sampled, loses := random.IntN(4) == 0, random.IntN(2) == 0
		traces := synth.Before.Conversation(random.IntN(80))
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				scope.Scope().SetName(library[0])
				scope.Spans().RemoveIf(func(s ptrace.Span) bool {
					if sampled {
						s.TraceState().FromRaw("ot=th:8")
					}
					operation, _ := s.Attributes().Get("gen_ai.operation.name")
					if operation.AsString() != "chat" {
						return false
					}
					mishap.apply(s)
					return loses && random.IntN(4) == 0
				})
			}
		}
		line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
		if err != nil {
			t.Fatal(err)
		}
		paths, options := []string{saved(t, "traces.jsonl", string(line))}, Options{ConfigFile: config}
		report, err := Analyze(t.Context(), paths, AnalyzeOptions{Options: options})
		pages := []string{
			written(t, Markdown)(report, err),
			written(t, Markdown)(Cost(t.Context(), paths, CostOptions{Options: options})),
			written(t, Markdown)(Diagnose(t.Context(), paths, DiagnoseOptions{Options: options})),
		}
		for _, page := range pages {
			if page = strings.ReplaceAll(page, t.Name(), ""); saysSampled.MatchString(page) != sampled {
				t.Fatalf("round %d: sampled is %t, and the report is\n%s", round, sampled, page)
			}
		}
		result := report.result.(*analysis)
		gaps += int(result.Totals.ConversationsWithGaps)
		var remedies string
		for _, spot := range result.Coverage {
			remedies += spot.Remedy + "\n"
		}
		wrong := slices.ContainsFunc(captureSettings, func(other [2]string) bool {
			return strings.Contains(remedies, other[1]) != (mishap.contentOff && other == library)
		})
		if wrong || !mishap.contentOff && turnsOn.MatchString(remedies) {
			t.Errorf("round %d, %s in %s: the remedies are\n%s", round, mishap.name, library[0], remedies)
		}
	}
	if gaps == 0 {
		t.Error("no round had a gap")
	}
}
