package repairprocessor

import (
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// restoreReplies digests again the calls whose reply is whole only on another span of the batch.
func (b *batch) restoreReplies() {
	var wanted map[span.TraceID]map[string]genai.ReplyCopy
	for _, it := range b.items {
		if it.stripped != "" {
			if wanted == nil {
				wanted = map[span.TraceID]map[string]genai.ReplyCopy{}
			}
			if wanted[it.digest.Trace] == nil {
				wanted[it.digest.Trace] = map[string]genai.ReplyCopy{}
			}
			wanted[it.digest.Trace][it.stripped] = genai.ReplyCopy{}
		}
	}
	if wanted == nil {
		return
	}
	for _, it := range b.items {
		copies := wanted[it.digest.Trace]
		if copies == nil || b.now().After(b.deadline) {
			continue
		}
		for found := range genai.ReplyCopies(b.filler.Fill(it.raw)) {
			if kept, isWanted := copies[found.ID]; isWanted && (kept.ID == "" || found.Rank.Before(kept.Rank)) {
				copies[found.ID] = found
			}
		}
	}
	for _, it := range b.items {
		if it.reply = wanted[it.digest.Trace][it.stripped].JSON; it.reply != "" {
			b.digest(it, b.filler.Fill(it.raw), digest.ParentDefaults{})
		}
	}
}
