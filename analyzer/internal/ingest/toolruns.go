package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/parallel"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// A toolRunSpool holds the content of the tool runs that the code layer needs
// in time order, such as the read of a file that is later edited. The zero toolRunSpool holds none.
type toolRunSpool struct {
	spool
	entries map[span.Key]toolRunEntry
}

type toolRunEntry struct {
	extent
	// content is the bytes of its arguments and result, and hash decides between copies with as many.
	content int
	hash    uint64
}

// fill reads the source again for the tool runs that the conversations need, if there are any.
func (s *toolRunSpool) fill(ctx context.Context, batches []batch, again rereader) error {
	wanted, err := neededToolRuns(ctx, batches, again.options)
	if err != nil || len(wanted) == 0 {
		return err
	}
	s.entries = map[span.Key]toolRunEntry{}
	return s.create("spanmend-runs-", "keeping the files that edits are judged against", func() error {
		return again.readRecords(ctx, wanted, s.add)
	})
}

func neededToolRuns(ctx context.Context, batches []batch, options Options) (map[span.Key]bool, error) {
	runs := make([][]span.Key, len(batches))
	err := parallel.Do(ctx, options.Workers, len(batches), func() func(int) error {
		var buffer conversationBuffer
		var digests []*digest.Digest
		return func(i int) error {
			for _, c := range batches[i].conversations {
				if !c.mayReread {
					continue
				}
				digests = digests[:0]
				for _, s := range buffer.unpack(c) {
					digests = append(digests, s.Digest)
				}
				for _, run := range options.Judge.RunsToReread(digests) {
					runs[i] = append(runs[i], run.Key)
				}
			}
			return nil
		}
	})
	wanted := map[span.Key]bool{}
	for _, key := range slices.Concat(runs...) {
		wanted[key] = true
	}
	return wanted, err
}

// add keeps a run. Of a span's copies it keeps the fullest, whichever comes first.
func (s *toolRunSpool) add(key span.Key, record *genai.Record) {
	if record.Kind != genai.ToolRun {
		return
	}
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(&record.Run)
	content, hash := len(record.Run.Arguments)+len(record.Run.Result), xxhash.Sum64(encoded.Bytes())
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.err = cmp.Or(s.err, err)
	if kept := s.entries[key]; cmp.Or(cmp.Compare(content, kept.content), cmp.Compare(hash, kept.hash)) > 0 {
		s.entries[key] = toolRunEntry{s.write(encoded.Bytes()), content, hash}
	}
}

// get returns a span's run, or nil if it was not kept.
func (s *toolRunSpool) get(key span.Key) (run *genai.Run, err error) {
	entry, kept := s.entries[key]
	if !kept {
		return nil, nil
	}
	run = new(genai.Run)
	encoded, err := s.read(entry.extent)
	if err = cmp.Or(err, gob.NewDecoder(bytes.NewReader(encoded)).Decode(run)); err != nil {
		return nil, fmt.Errorf("reading back the files that edits are judged against: %w", err)
	}
	return run, nil
}
