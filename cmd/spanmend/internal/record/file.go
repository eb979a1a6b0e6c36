package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
)

// lineStart is how every line of a recording starts.
const lineStart = `{"resource`

// A file is a recording: OTLP/JSON, a request on each line. Nothing is buffered, so a kill loses no request that was answered.
type file struct {
	name string
	// earlier is the size that the file had when it was opened.
	earlier int64

	mutex  sync.Mutex
	handle *os.File
	// lost counts the requests that could not be written, and cause is the first one's error.
	lost  int
	cause error
	// unended is true if the last line has no line end.
	unended bool
}

// openFile creates a file for its owner alone, or opens an earlier recording to add to it.
func openFile(name string) (*file, error) {
	if info, err := os.Stat(name); name == "-" || err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("--out %s: name a regular file", name)
	}
	handle, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	f := &file{name: name, handle: handle}
	if err := f.adopt(); err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	return f, nil
}

// adopt checks that what the file holds can be added to, and takes it out of others' reach.
func (f *file) adopt() error {
	info, err := f.handle.Stat()
	if err != nil {
		return err
	}
	if f.earlier = info.Size(); f.earlier > 0 {
		first, last := make([]byte, min(f.earlier, int64(len(lineStart)))), make([]byte, 1)
		_, firstErr := f.handle.ReadAt(first, 0)
		_, lastErr := f.handle.ReadAt(last, f.earlier-1)
		if err := errors.Join(firstErr, lastErr); err != nil {
			return err
		}
		if !bytes.HasPrefix([]byte(lineStart), first) {
			return fmt.Errorf("%s exists and is not a recording; name another file", f.name)
		}
		f.unended = last[0] != '\n'
	}
	if runtime.GOOS == "windows" || info.Mode().Perm()&0o077 == 0 {
		return nil
	}
	if err := f.handle.Chmod(0o600); err != nil {
		return fmt.Errorf("%w; the file would hold prompts that others can read, so name another", err)
	}
	return nil
}

// writeLine adds one line. If only a part fits, as on a full disk, it takes that part back.
func (f *file) writeLine(line []byte) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.unended {
		line = append([]byte{'\n'}, line...)
	}
	n, err := f.handle.Write(append(line, '\n'))
	if err == nil {
		f.unended = false
		return nil
	}
	if f.lost++; f.cause == nil {
		f.cause = err
	}
	if n > 0 {
		end, err := f.handle.Seek(0, io.SeekCurrent)
		// Windows cannot truncate through a handle that appends, so this goes by name.
		f.unended = err != nil || os.Truncate(f.name, end-int64(n)) != nil || f.unended
	}
	return err
}

// isGone reports whether the name no longer leads to the file, as when the command cleans its folder.
func (f *file) isGone() bool {
	written, _ := f.handle.Stat() // What cannot be found is not the same file.
	named, _ := os.Stat(f.name)
	return !os.SameFile(written, named)
}

// failure returns an error unless the file has every line.
func (f *file) failure() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	switch {
	case f.cause != nil:
		return fmt.Errorf("the recording lacks %s: %w", plural(f.lost, "export"), f.cause)
	case f.isGone():
		return fmt.Errorf("%s was removed, moved or replaced during the recording; name a file that the command leaves alone", f.name)
	}
	return nil
}

// added returns what has been written since the file was opened.
func (f *file) added() io.Reader { return io.NewSectionReader(f.handle, f.earlier, 1<<62) }

func (f *file) close() error { return f.handle.Close() }
