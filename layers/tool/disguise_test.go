package tool_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// delimiterWords finds the word of each tag or token in what leaks returns.
var delimiterWords = regexp.MustCompile(`(<[/|｜]*(?:DSML｜|minimax:)?|\[)([A-Za-z][A-Za-z_▁]+)([ =|｜>\]])`)

// disguise renames about the given share of a call's kinds of tag and token, and reports whether it renamed any.
// The tool's name and the keys stay.
func disguise(r *rand.Rand, leak string, share float64) (string, bool) {
	renamed := map[string]string{"act": "act", "true": "true"}
	disguised := delimiterWords.ReplaceAllStringFunc(leak, func(token string) string {
		parts := delimiterWords.FindStringSubmatch(token)
		word := parts[2]
		if _, decided := renamed[word]; !decided {
			renamed[word] = word
			if r.Float64() < share && word != "minimax" && word != "Oslo" {
				renamed[word] = fmt.Sprintf("z%c%c", 'a'+r.IntN(26), 'a'+r.IntN(26))
			}
		}
		if parts[1] == "[" && word == strings.ToUpper(word) {
			return parts[1] + strings.ToUpper(renamed[word]) + parts[3]
		}
		return parts[1] + renamed[word] + parts[3]
	})
	return disguised, disguised != leak
}

func TestADisguisedCallIsNeverProseOrAnotherValue(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	wrappers := []string{"%s", "%s", "<|zap|>%s<|zip|>", "<zap>\n%s\n</zap>", "[ZAP]%s[/ZAP]", "<｜zap▁begin｜>%s"}
	leads := []string{"", "One moment.\n", "I'll look it up: "}
	counts := map[layers.Verdict]int{}
	forRandomCalls(40, func(set *tool.Set, arguments field, members []field) {
		all := leaks(arguments.value, members)
		for _, format := range slices.Sorted(maps.Keys(all)) {
			for _, share := range []float64{0, 0.4, 1} {
				text, changed := disguise(r, all[format], share)
				wrapped := fmt.Sprintf(wrappers[r.IntN(len(wrappers))], text)
				if !changed && wrapped == text || strings.HasPrefix(text, "```") {
					continue
				}
				wrapped = leads[r.IntN(len(leads))] + wrapped
				got := tool.Check(tool.Reply{Text: wrapped}, set, tool.Config{})
				if counts[got.Verdict]++; got.Verdict != layers.Rejected && !holds(got, 1, arguments.value) {
					t.Errorf("%s: %q is %s", format, wrapped, show(got))
				}
			}
		}
	})
	if t.Log(counts); counts[layers.Rejected] == 0 || counts[layers.Repaired] == 0 {
		t.Errorf("the disguises gave only %v", counts)
	}
}
