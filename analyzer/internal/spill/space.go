// Package spill groups and looks up more values than fit in memory. A Map keeps its values as they are up to a limit.
// Past that it writes them, sorted, to a temporary file (run.go), and merges those runs when it is read (merge.go).
//
// No method returns an error. A failure of the disk ends the context of the Space, and all work in it stops short.
// So nothing that was read counts until Space.Err has returned nil.
package spill

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/tempfile"
)

// A Space owns the temporary files of one piece of work. It is safe for concurrent use.
type Space struct {
	parent, ctx context.Context
	cancel      context.CancelFunc
	// writers counts the goroutines that write a run.
	writers sync.WaitGroup

	mutex sync.Mutex
	err   error
	files []*File
}

// NewSpace returns an empty Space, which must be closed.
func NewSpace(ctx context.Context) *Space {
	s := &Space{parent: ctx}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s
}

// Context returns a context that ends with that of NewSpace, or at the first failure.
func (s *Space) Context() context.Context { return s.ctx }

// Check makes err, unless it is nil, a failure of the Space. It reports whether err was nil.
func (s *Space) Check(err error) bool {
	if err != nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.err = cmp.Or(s.err, err)
		s.cancel()
	}
	return err == nil
}

// Err returns the first failure, or else the error of the context of NewSpace.
func (s *Space) Err() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return cmp.Or(s.err, s.parent.Err())
}

// Close removes all files. Nothing in the Space may be used afterwards.
func (s *Space) Close() {
	s.cancel()
	s.writers.Wait()
	for _, f := range s.files {
		f.Close()
	}
}

// A File is a temporary file that is made only once its buffer is full. It is safe for concurrent use.
type File struct {
	space  *Space
	buffer int

	mutex sync.RWMutex
	file  *os.File
	// The first written bytes are in the file, and the rest in tail.
	written int64
	tail    []byte
}

// An Extent is where one item lies in a File.
type Extent struct {
	offset int64
	Size   int
}

// NewFile returns an empty File that keeps up to buffer bytes in memory.
func (s *Space) NewFile(buffer int) *File {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	f := &File{space: s, buffer: buffer}
	s.files = append(s.files, f)
	return f
}

// Append adds an item.
func (f *File) Append(item []byte) Extent {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	at := Extent{f.written + int64(len(f.tail)), len(item)}
	if f.tail = append(f.tail, item...); len(f.tail) > f.buffer {
		f.space.Check(tempfile.WriteError(f.flush()))
		f.written, f.tail = f.written+int64(len(f.tail)), f.tail[:0]
	}
	return at
}

func (f *File) flush() (err error) {
	if f.file == nil {
		if f.file, err = tempfile.New("spanmend-spill-"); err != nil {
			return err
		}
	}
	_, err = f.file.WriteAt(f.tail, f.written)
	return err
}

// Read returns a copy of an item. It returns false once the Space has failed.
func (f *File) Read(at Extent) (item []byte, ok bool) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	item = make([]byte, at.Size)
	switch {
	case f.space.ctx.Err() != nil:
		return nil, false
	case at.offset >= f.written:
		copy(item, f.tail[at.offset-f.written:])
		return item, true
	}
	_, err := f.file.ReadAt(item, at.offset)
	return item, f.space.CheckRead(err)
}

// CheckRead is Check for an error in reading or decoding an item.
func (s *Space) CheckRead(err error) bool { return s.Check(tempfile.ReadError(err)) }

// Close frees the File's memory and its room on the disk.
func (f *File) Close() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.file != nil {
		_ = f.file.Close() // Nothing in it is needed any more.
	}
	f.file, f.tail = nil, nil
}
