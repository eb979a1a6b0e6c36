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
