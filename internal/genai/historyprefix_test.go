package genai

import (
	"fmt"
	"strings"
	"testing"
)

func TestConversationsThatTakeTurnsEachGoOnFromTheirOwnHistory(t *testing.T) {
	r, histories, latest := NewReader(Config{}), make([]string, limitPrefixes), make([]*Message, limitPrefixes)
	for turn := range 4 {
		for i := range histories {
			histories[i] += fmt.Sprintf(`,{"role":"user","parts":[{"type":"text","content":"%d"}]}`, i)
			messages := r.Read(chatWith(inputKey, "["+histories[i][1:]+"]")).Request.Messages
			if len(messages) != turn+1 || turn > 0 && messages[turn-1] != latest[i] {
				t.Fatalf("turn %d of conversation %d was read from its start", turn, i)
			}
			latest[i] = messages[turn]
		}
	}
}

func TestKeptHistoriesStayWithinTheirLimits(t *testing.T) {
	var kept historyPrefixes
	for i := range 4 * limitPrefixes {
		kept.keep(&historyPrefix{open: strings.Repeat("a", i/(2*limitPrefixes)*i*100)}, parseCacheBytes)
		held := 0
		for _, p := range kept.recent {
			held += p.size()
		}
		if held != kept.bytes || held > parseCacheBytes || len(kept.recent) > limitPrefixes {
			t.Fatalf("%d histories hold %d bytes, and %d are counted", len(kept.recent), held, kept.bytes)
		}
	}
}
