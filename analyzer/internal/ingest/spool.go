package ingest

import (
	"bufio"
	"errors"
	"io"
	"os"
)

// A spool is a temporary file in which content waits, so that memory does not follow content.
// It is created, written, flushed and then read, the last by any number of goroutines.
type spool struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
}

// An extent is where one item lies in a spool.
type extent struct {
	offset int64
	size   int
}

func (s *spool) create(pattern string) (err error) {
	if s.file, err = os.CreateTemp("", pattern); err == nil {
		s.writer = bufio.NewWriter(s.file)
	}
	return err
}

func (s *spool) write(item []byte) extent {
	_, _ = s.writer.Write(item) // Flush returns the error.
	s.size += int64(len(item))
	return extent{s.size - int64(len(item)), len(item)}
}

func (s *spool) reader(at extent) io.Reader {
	return io.NewSectionReader(s.file, at.offset, int64(at.size))
}

// close removes the file, if one was created.
func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.Remove(s.file.Name()))
}
