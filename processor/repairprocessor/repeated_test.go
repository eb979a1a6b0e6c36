package repairprocessor

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/spanmend/spanmend/internal/synth"
)

func TestSpansOfABatchShareEqualTextsAndKeepTheirOwn(t *testing.T) {
	const key = "gen_ai.system_instructions"
	endings := []string{"Monday", "Monday", "Sunday", "Sunday", "Monday"}
	promptOf := func(ending string) string { return strings.Repeat("Follow the policy. ", 100) + ending }
	c := synth.Shop("c1")
	c.User("Hello")
	var calls []synth.Span
	for _, ending := range endings {
		calls = append(calls, c.Step("chat", key, promptOf(ending)))
	}
	out, _ := newRig(t, Config{}).processTraces(t.Context(), synth.Batch(calls...))
	var copies []*byte
	for call := range synth.All(out) {
		got, _ := call.Attributes().Get(key)
		if want := endings[len(copies)]; got.Str() != promptOf(want) {
			t.Errorf("prompt %d is not the one that ends in %s", len(copies), want)
		}
		copies = append(copies, unsafe.StringData(got.Str()))
	}
	if copies[0] != copies[1] || copies[2] != copies[3] {
		t.Errorf("equal prompts are held apart, at %v", copies)
	}
}
