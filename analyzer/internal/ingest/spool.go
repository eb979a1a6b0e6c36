package ingest

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/tempfile"
)

// A spool is a temporary file in which content waits, so that memory does not follow content.
// It is written once, and then read by any number of goroutines.
type spool struct {
	file   *os.File
	writer *bufio.Writer
	size   int64

	mutex sync.Mutex
	// err is the first error in encoding or decoding an item.
	err error
}

// An extent is where one item lies in a spool.
type extent struct {
	offset int64
	size   int
}

// create makes the file, and has writeAll fill it. The spool's own errors start with its purpose.
func (s *spool) create(pattern, purpose string, writeAll func() error) (err error) {
	if s.file, err = tempfile.New(pattern); err == nil {
		s.writer = bufio.NewWriter(s.file)
		if err := writeAll(); err != nil {
			return err
		}
		err = cmp.Or(s.err, s.writer.Flush())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", purpose, err)
	}
	return nil
}

func (s *spool) write(item []byte) extent {
	_, _ = s.writer.Write(item) // Flush returns the error.
	s.size += int64(len(item))
	return extent{s.size - int64(len(item)), len(item)}
}

func (s *spool) read(at extent) ([]byte, error) {
	item := make([]byte, at.size)
	_, err := s.file.ReadAt(item, at.offset)
	return item, err
}

// close removes the file, if one was created.
func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
