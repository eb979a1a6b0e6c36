// Package overflow holds what the answers are worked out from: in memory up to a budget, and past that in a temporary file.
//
// A Store holds the tables. A List (list.go) holds a part of an answer that grows with the input, and an Index (index.go)
// what one conversation needs to know of all others. A Sieve (sieve.go) spares most of the searches that would find nothing.
//
// Their users read deep inside loops that have no error to return, and a read that failed must never pass for zeros.
// So a failure of the file ends the work with a panic, which Catch turns into the error of the command.
package overflow

import (
	"context"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/analyzer/internal/tempfile"
)

// A File is where a Store puts what does not fit in memory.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// A Store is a budget of memory and the file behind it, which is made on first use and is gone once nothing refers to the Store.
// It is safe for concurrent use. A nil Store has room for everything.
type Store struct {
	create func() (File, error)
	memory int64
	// stopped, if set, says why the work should end.
	stopped func() error

	mutex sync.Mutex
	// room is what is left of the budget.
	room int64
	file File
	size int64
}

// New returns the Store of a command that has so many bytes of memory, of which it keeps a quarter.
func New(memory int64) *Store {
	return NewIn(memory, func() (File, error) { return tempfile.New("spanmend-tables-") })
}

// NewIn is New with another kind of file.
func NewIn(memory int64, create func() (File, error)) *Store {
	return &Store{create: create, memory: memory, room: memory / 4}
}

// StopWith makes CheckIn fail once stopped, which may be nil, returns an error. No other goroutine may be using the Store.
func (s *Store) StopWith(stopped func() error) { s.stopped = stopped }

// CheckIn ends work that is no longer wanted, as a failure of the file does.
func (s *Store) CheckIn() {
	if s != nil && s.stopped != nil {
		fail(s.stopped())
	}
}

// share returns the bytes that each List, Index or sorting may hold beside the quarter. Few of them are large at one time.
func (s *Store) share() int {
	if s == nil {
		return math.MaxInt
	}
	return int(min(s.memory/16, math.MaxInt))
}

// newSpace returns a Space whose files are gone once nothing refers to it. No context ends it, since a report outlives its command.
func newSpace() *spill.Space { return spill.NewSpace(context.Background()) }

// Reserve reports whether so many more bytes may stay in memory, and if so takes them from the budget for good.
func (s *Store) Reserve(bytes int) bool {
	if s == nil {
		return true
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if int64(bytes) > s.room {
		return false
	}
	s.room -= int64(bytes)
	return true
}

// An Extent is a place in a Store's file.
type Extent struct{ Offset, Size int64 }

// Write adds data to the file, compressed.
func (s *Store) Write(data []byte) Extent {
	compressed := s2.Encode(nil, data)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file == nil {
		file, err := s.create()
		fail(tempfile.WriteError(err))
		s.file = file
	}
	at := Extent{s.size, int64(len(compressed))}
	_, err := s.file.WriteAt(compressed, at.Offset)
	fail(tempfile.WriteError(err))
	s.size += at.Size
	return at
}

// Read returns a copy of what was written, whose start is aligned for any number.
func (s *Store) Read(at Extent) []byte {
	compressed := make([]byte, at.Size)
	_, err := s.file.ReadAt(compressed, at.Offset)
	fail(tempfile.ReadError(err))
	return decompress(compressed)
}

func decompress(compressed []byte) []byte {
	size, err := s2.DecodedLen(compressed)
	fail(tempfile.ReadError(err))
	data, err := s2.Decode(make([]byte, size, (size+7)&^7), compressed)
	fail(tempfile.ReadError(err))
	return data
}

// A failure is the value of this package's panics.
type failure struct{ error }

func fail(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Catch sets err if a Store's file fails. Every goroutine that uses a Store must defer it.
func Catch(err *error) {
	switch value := recover().(type) {
	case nil:
	case failure:
		*err = value.error
	default:
		panic(value)
	}
}
