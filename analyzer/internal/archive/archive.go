// Package archive reads exported traces, however they were stored, as spans.
//
// Open resolves paths to files. Read then hands every span to callbacks (a Visitor), in
// parallel, and Rewrite writes the spans again with new verdicts. Both may be
// called any number of times before Close, and see the same input each time.
//
// The members of a zip or tar archive stand in for it as files (members.go). Each call is one pass,
// with a job for each file and several workers. Package frame
// decompresses a file and cuts it into records, an entry in the table of formats turns those
// into spans, and the job's count of spans and of unreadable records (damage) ends up in the Summary.
// A new format implements package format's Format, and gets a line in formats.go.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spanmend/spanmend/analyzer/internal/archive/bundle"
	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
	"github.com/spanmend/spanmend/analyzer/internal/tempfile"
)

// limitDefaultWorkers keeps memory flat on machines with many cores.
const limitDefaultWorkers = 8

// Workers returns the number of workers that was asked for, or else one a core, up to 8.
func Workers(asked int) int {
	if asked > 0 {
		return asked
	}
	return min(runtime.GOMAXPROCS(0), limitDefaultWorkers)
}

// Options adjusts reading. The zero value gives the defaults.
type Options struct {
	// Stdin is what the path "-" stands for: by default os.Stdin.
	Stdin io.Reader
	// Progress is told how many bytes of the current pass are done, as they are on disk. Calls never overlap.
	Progress func(done, total int64)
	// Memory is the budget of the whole command in bytes, or 0 for no limit.
	Memory int64
}

// An Archive is a set of files. Its methods are for one goroutine at a time.
type Archive struct {
	options Options
	files   []*file
	// skipped lists the entries of folders that cannot be read as files.
	skipped []Skipped
	// inputs is nil until the first pass, and members then holds those that came out of zip and tar archives.
	inputs  *inputs
	members bundle.Spool
}

// A file is one input. Bytes that are appended to it after Open are not read.
type file struct {
	name string
	// named is true for a path that the user gave, and false for one found in a folder.
	named bool
	info  fs.FileInfo
	// pipe opens an input that can be read only once, and is nil for a regular file.
	pipe func() (io.ReadCloser, error)
	// spooled is the temporary copy of such an input, once spool has made it.
	spooled *os.File
	// member is set, in place of info, for a member of a zip or tar archive.
	member *bundle.Member
}

func (f *file) size() int64 {
	if f.member != nil {
		return f.member.Content.Size()
	}
	return f.info.Size()
}

// Open resolves files, folders and "-". Folders are searched recursively, in
// the order of names, and a file that is reached twice is read once.
func Open(paths []string, options Options) (*Archive, error) {
	if len(paths) == 0 {
		return nil, errors.New("no input: name a file, a folder or - for standard input")
	}
	if options.Stdin == nil {
		options.Stdin = os.Stdin
	}
	r := resolver{Archive: &Archive{options: options}, seen: map[string]*file{}}
	for _, path := range paths {
		if err := r.add(path, true); err != nil {
			return nil, err
		}
	}
	return r.Archive, nil
}

// Close removes the temporary copies of standard input, of pipes and of members.
func (a *Archive) Close() error {
	errs := []error{a.members.Close()}
	for _, f := range a.files {
		if f.spooled != nil {
			errs = append(errs, f.spooled.Close())
			f.spooled = nil
		}
	}
	return errors.Join(errs...)
}

// FirstTelemetry returns the name of the first regular file that starts like telemetry or is a zip or tar archive, or "".
func (a *Archive) FirstTelemetry(ctx context.Context) string {
	for _, f := range a.files {
		if f.pipe != nil {
			continue
		}
		j := job{file: f}
		err := j.start(ctx, frame.NewLimiter(), func(int64) {})
		if j.close(); err == nil || f.isBundle(ctx) {
			return f.name
		}
	}
	return ""
}

// A resolver collects the files of an Archive.
type resolver struct {
	*Archive
	// seen holds files, and folders as nil, by their realPath.
	seen map[string]*file
}

func (r *resolver) add(path string, named bool) error {
	if named && path == "-" {
		r.keep(path, &file{name: "stdin", named: true, pipe: func() (io.ReadCloser, error) { return io.NopCloser(r.options.Stdin), nil }})
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil && !named && errors.Is(err, fs.ErrNotExist):
		r.skipped = append(r.skipped, Skipped{File: path, Reason: "a link to nothing"})
	case err != nil:
		return pathError(path, err)
	case info.IsDir():
		return r.addFolder(path)
	case info.Mode().IsRegular():
		r.keep(realPath(path), &file{name: path, named: named, info: info})
	case named:
		r.keep(realPath(path), &file{name: path, named: true, pipe: func() (io.ReadCloser, error) { return os.Open(path) }})
	default:
		r.skipped = append(r.skipped, Skipped{File: path, Reason: "not a regular file"})
	}
	return nil
}

func (r *resolver) addFolder(path string) error {
	id := realPath(path)
	if _, again := r.seen[id]; again {
		return nil
	}
	r.seen[id] = nil
	entries, err := os.ReadDir(path)
	if err != nil {
		return pathError(path, err)
	}
	for _, entry := range entries {
		if err := r.add(filepath.Join(path, entry.Name()), false); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) keep(id string, f *file) {
	if first := r.seen[id]; first != nil {
		first.named = first.named || f.named
		return
	}
	r.seen[id] = f
	r.files = append(r.files, f)
}

// realPath is the same for all paths that lead to one place, as far as that can be told.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}

// pathError names the file once, without the system call that failed.
func pathError(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// spool copies standard input or a pipe to a temporary file, once.
func (f *file) spool(ctx context.Context) error {
	if f.info != nil {
		return nil
	}
	if f.spooled != nil {
		return fmt.Errorf("%s: an earlier read stopped part of the way through", f.name)
	}
	temporary, err := tempfile.New("spanmend-input-")
	if err != nil {
		return fmt.Errorf("%s: cannot keep a copy: %w", f.name, tempfile.CopyError(err))
	}
	f.spooled = temporary

	// A read from a terminal or a pipe cannot be interrupted, so cancellation leaves this goroutine running.
	copied := make(chan error, 1)
	go func() {
		source, err := f.pipe()
		if err == nil {
			defer source.Close()
			_, err = io.Copy(copyWriter{temporary}, source)
		}
		copied <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-copied:
		if err != nil {
			return fmt.Errorf("%s: cannot keep a copy: %w", f.name, err)
		}
	}
	f.info, err = temporary.Stat()
	return err
}

// A copyWriter words the errors of the temporary copy, which io.Copy does not tell from those of its source.
type copyWriter struct{ file *os.File }

func (w copyWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	return n, tempfile.CopyError(err)
}

type readerAtCloser interface {
	io.ReaderAt
	io.Closer
}

// keptOpen lends a temporary copy, which has no name to open it by, to one pass.
type keptOpen struct{ io.ReaderAt }

func (keptOpen) Close() error { return nil }

// open opens the file that Open found, and no other that has since taken its name.
func (f *file) open() (readerAtCloser, error) {
	if f.member != nil {
		return keptOpen{f.member.Content}, nil
	}
	if f.pipe != nil {
		return keptOpen{f.spooled}, nil
	}
	handle, err := os.Open(f.name)
	if err != nil {
		return nil, err
	}
	info, err := handle.Stat()
	if err == nil && (!os.SameFile(info, f.info) || info.Size() < f.info.Size()) {
		err = errors.New("it was rotated or replaced while being read; run again, or read a copy")
	}
	if err != nil {
		handle.Close()
		return nil, err
	}
	return handle, nil
}
