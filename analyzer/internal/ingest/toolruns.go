package ingest

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// A toolRunSpool holds the content of the tool runs that the code layer needs
// in time order, such as the read of a file that is later edited.
type toolRunSpool struct{ spool[toolRunEntry] }

type toolRunEntry struct {
	spill.Extent
	// content is the bytes of its arguments and result, and hash decides between copies with as many.
	content int
	hash    uint64
}

// addNeededRuns notes the tool runs whose content the fold of a conversation needs.
func addNeededRuns(to *spill.Map[span.Key, struct{}], spans []countedSpan, j *judge.Judge) {
	if !slices.ContainsFunc(spans, func(s countedSpan) bool { return s.MayBeReread() }) {
		return
	}
	digests := make([]*digest.Digest, len(spans))
	for i := range spans {
		digests[i] = spans[i].Digest
	}
	for _, run := range j.RunsToReread(digests) {
		to.Add(run.Key, struct{}{}, 0)
	}
}

// fill reads the source again for the needed tool runs, if there are any. It closes needed.
func (s toolRunSpool) fill(needed *spill.Map[span.Key, struct{}], again rereader) {
	defer needed.Close()
	if needed.Empty() {
		return
	}
	again.readRecords(needed.Has, func(key span.Key, record *genai.Record) {
		if run := &record.Run; record.Kind == genai.ToolRun {
			encoded := s.encode(run)
			s.entries.Add(key, toolRunEntry{s.content.Append(encoded), len(run.Arguments) + len(run.Result), xxhash.Sum64(encoded)}, 0)
		}
	})
}

// get returns a span's run, or nil if it was not kept. Of a span's copies it takes the fullest, whichever came first.
func (s toolRunSpool) get(d *digest.Digest) *genai.Run {
	if _, noted := digest.NoteOf[*digest.RunContent](d); !noted {
		return nil
	}
	copies := s.entries.Find(d.Key)
	if len(copies) == 0 {
		return nil
	}
	fullest := slices.MaxFunc(copies, func(a, b toolRunEntry) int {
		return cmp.Or(cmp.Compare(a.content, b.content), cmp.Compare(a.hash, b.hash))
	})
	run := new(genai.Run)
	s.decode(s.content, fullest.Extent, run) // A failure ends the whole work.
	return run
}
