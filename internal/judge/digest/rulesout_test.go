package digest

import (
	"testing"

	"github.com/spanmend/spanmend/internal/genai"
)

func TestAWholeHistoryOutweighsOneThatWasLost(t *testing.T) {
	for reason, kept := range map[genai.Loss]int{genai.AttributesDropped: 0, genai.CutBySDK: 1} {
		whole := &Digest{Kind: genai.ModelCall, Call: &Call{Position: Position{Traits: HistoryRecorded}}}
		whole.Merge(&Digest{Kind: genai.ModelCall, Call: &Call{ReplyLoss: genai.CutBySDK}, Findings: []*Finding{{Result: Unchecked(reason)}}})
		if len(whole.Findings) != kept {
			t.Errorf("%s: %d findings are kept, want %d", reason, len(whole.Findings), kept)
		}
	}
}
