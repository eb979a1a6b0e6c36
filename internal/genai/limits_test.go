package genai

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

// cutTo returns s as an SDK with a limit on the length of values would have recorded it.
func cutTo(s *span.Span, limit int) *span.Span {
	var cut func(span.Attributes) span.Attributes
	cut = func(list span.Attributes) span.Attributes {
		list = slices.Clone(list)
		for i := range list {
			v := &list[i].Value
			if text := []rune(v.Str); len(text) > limit {
				v.Str = string(text[:limit])
			}
			v.Items = cut(v.Items)
		}
		return list
	}
	short := *s
	short.Attributes = cut(s.Attributes)
	return &short
}

// withAttributes returns s as an SDK would have recorded it that had room for only some of its attributes.
func withAttributes(s *span.Span, from, to int) *span.Span {
	short := *s
	short.Attributes = s.Attributes[from:to]
	short.DroppedAttributes = uint32(len(s.Attributes) - len(short.Attributes))
	return &short
}

// idsAndFlags matches what only one of a span's two copies of its content may have.
var idsAndFlags = regexp.MustCompile(`#\w*| failed`)

// checkSameOrLoss fails if a damaged span says something other than the whole span does, and has no Loss for it.
func checkSameOrLoss(t *testing.T, damage string, whole, damaged description) {
	t.Helper()
	if damaged["kind"] != whole["kind"] || damaged["dialect"] != whole["dialect"] {
		return
	}
	topics := []string{"reply", "tools", "system", "run"}
	if strings.Contains(damaged["shows"], "calls") {
		topics = append(topics, "history")
	}
	for _, topic := range topics {
		got, want := idsAndFlags.ReplaceAllString(damaged[topic], ""), idsAndFlags.ReplaceAllString(whole[topic], "")
		if got != want && !strings.Contains(got, "!"+string(CutBySDK)) && !strings.Contains(got, "!"+string(AttributesDropped)) &&
			!strings.HasPrefix(want, "!") {
			t.Errorf("%s: %s:\n got %s\nwant %s", damage, topic, got, want)
		}
	}
	got, want := strings.Fields(damaged["usage"]), strings.Fields(whole["usage"])
	for i := 1; i < 10; i += 2 {
		if got[i] != want[i] && got[i] != "?" && want[i] != "?" {
			t.Errorf("%s: usage is %s, want %s", damage, got, want)
		}
	}
}

func checkLimits(t *testing.T, path string) {
	r := NewReader(Config{})
	for _, s := range loadSpans(t, path) {
		whole := describe(r.Read(s))
		if whole["kind"] == "none" || strings.HasPrefix(whole["kind"], "container") {
			continue
		}
		for _, limit := range []int{64, 100, 128, 200, 256, 300, 512, 1000, 1024, 2048} {
			checkSameOrLoss(t, s.Name+" cut", whole, describe(r.Read(cutTo(s, limit))))
		}
		for n := 1; n < len(s.Attributes); n++ {
			checkSameOrLoss(t, s.Name+" without keys after "+s.Attributes[n-1].Key, whole, describe(r.Read(withAttributes(s, 0, n))))
			checkSameOrLoss(t, s.Name+" without keys before "+s.Attributes[n].Key, whole, describe(r.Read(withAttributes(s, n, len(s.Attributes)))))
		}
	}
}

func TestSDKLimitsGiveALossOrTheSameContent(t *testing.T) {
	for _, path := range captures(t) {
		t.Run(path, func(t *testing.T) { checkLimits(t, path) })
	}
}

func inLanguage(language string, s *span.Span) *span.Span {
	in := *s
	in.Resource = pairs{"telemetry.sdk.language", language}.attributes()
	return &in
}

func TestEachSDKDropsItsOwnEnd(t *testing.T) {
	const reply, kind = "llm.output_messages.0.message.content", "openinference.span.kind"
	first, last := pairs{reply, "a", kind, "LLM", "id", ""}, pairs{kind, "LLM", "id", "", reply, "a"}
	between, sorted := pairs{kind, "LLM", reply, "a", "id", ""}, pairs{"id", "", reply, "a", kind, "LLM"}
	for language, want := range map[string][4]string{
		"python": {wasDropped, "a", "a", wasDropped},
		"nodejs": {"a", wasDropped, "a", wasDropped},
		"go":     {"a", wasDropped, "a", wasDropped},
		"java":   {wasDropped, wasDropped, wasDropped, wasDropped},
		"":       {wasDropped, wasDropped, "a", wasDropped},
	} {
		for i, keys := range []pairs{first, last, between, sorted} {
			if got := describe(NewReader(Config{}).Read(inLanguage(language, dropped(spanOf("", keys)))))["reply"]; got != want[i] {
				t.Errorf("%q, %v: the reply is %s, want %s", language, keys, got, want[i])
			}
		}
	}
}

func TestAKnownSDKsLimitGivesALossOrTheSameContent(t *testing.T) {
	r := NewReader(Config{})
	for _, path := range captures(t) {
		for _, s := range loadSpans(t, path) {
			whole := describe(r.Read(s))
			for n := 1; n < len(s.Attributes) && strings.HasPrefix(whole["kind"], "call"); n++ {
				checkSameOrLoss(t, path+" in JavaScript", whole, describe(r.Read(inLanguage("nodejs", withAttributes(s, 0, n)))))
				if !strings.HasPrefix(s.ScopeName, "@traceloop/") { // Its keys are read in a way that only JavaScript's need.
					checkSameOrLoss(t, path+" in Python", whole, describe(r.Read(inLanguage("python", withAttributes(s, n, len(s.Attributes))))))
				}
			}
		}
	}
}

func TestDroppedEventsAreNamedAtEitherEnd(t *testing.T) {
	lacking := func(events ...span.Event) *span.Span {
		s := spanOf("", chat, events...)
		s.DroppedEvents = 1
		return s
	}
	checkCases(t, []readCase{
		{"the oldest", lacking(event(eventChoice, "content", "a")), description{"history": wasDropped, "reply": "a"}},
		{"the newest", lacking(event("gen_ai.user.message", "content", "a")), description{"history": wasDropped, "reply": wasDropped}},
		{"events of another kind", lacking(event("token")), description{"history": notRecorded, "reply": notRecorded}},
	})
}
