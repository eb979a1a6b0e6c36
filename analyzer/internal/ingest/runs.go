package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A runSpool holds the tool runs whose content the code layer needs in time
// order. They wait in a temporary file, so that memory does not follow content.
// A nil runSpool holds none.
type runSpool struct {
	sync.Mutex
	file    *os.File
	size    int64
	err     error
	entries map[span.Key]spooledRun
}

type spooledRun struct {
	offset int64
	size   int
	// content is the bytes of its arguments and result, and hash settles a tie.
	content int
	hash    uint64
}

// spoolRuns reads the source again for the wanted tool runs, if there are any.
func (l *loader) spoolRuns(ctx context.Context, wanted map[span.Key]bool) (*runSpool, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	file, err := os.CreateTemp("", "spanmend-runs-")
	if err != nil {
		return nil, fmt.Errorf("keeping the files that edits are judged against: %w", err)
	}
	s := &runSpool{file: file, entries: map[span.Key]spooledRun{}}
	err = l.reread(ctx, func(key span.Key) bool { return wanted[key] }, func() func(*span.Span) {
		reader := l.options.Judge.NewReader()
		return func(wanted *span.Span) {
			if record := reader.Read(wanted); record != nil && record.Kind == genai.ToolRun {
				s.add(wanted.Key, &record.Run)
			}
		}
	})
	return s, errors.Join(err, s.err)
}

// add keeps a run. Of a span's copies it keeps the fullest, whichever comes first.
func (s *runSpool) add(key span.Key, run *genai.Run) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(run)
	entry := spooledRun{size: encoded.Len(), content: len(run.Arguments) + len(run.Result), hash: xxhash.Sum64(encoded.Bytes())}
	s.Lock()
	defer s.Unlock()
	if kept := s.entries[key]; s.err != nil || cmp.Or(cmp.Compare(entry.content, kept.content), cmp.Compare(entry.hash, kept.hash)) <= 0 {
		return
	}
	if err == nil {
		_, err = s.file.Write(encoded.Bytes())
	}
	if err != nil {
		s.err = fmt.Errorf("keeping the files that edits are judged against: %w", err)
	}
	entry.offset = s.size
	s.entries[key], s.size = entry, s.size+int64(entry.size)
}

// fold folds a digest, with its run's content if that was kept.
func (s *runSpool) fold(history *judge.History, d *judge.Digest) error {
	if s == nil || s.entries[d.Key].size == 0 {
		history.Fold(d)
		return nil
	}
	entry := s.entries[d.Key]
	var run genai.Run
	if err := gob.NewDecoder(io.NewSectionReader(s.file, entry.offset, int64(entry.size))).Decode(&run); err != nil {
		return fmt.Errorf("reading back the files that edits are judged against: %w", err)
	}
	history.FoldRun(d, &run)
	return nil
}

func (s *runSpool) close() {
	if s != nil {
		// The verdicts stand even if the file cannot be removed.
		_, _ = s.file.Close(), os.Remove(s.file.Name())
	}
}
