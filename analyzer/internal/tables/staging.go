package tables

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// stagingPrefix starts the name of a staging folder.
const stagingPrefix = ".spanmend-export-"

// A staging is a temporary folder in which an export's files are finished. It lies inside
// the export's folder, so that renames stay on one file system and that folder is never replaced.
type staging struct {
	dir, work string
	// names lists the files in the order in which they were written.
	names []string
}

func newStaging(dir string) (*staging, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp(dir, stagingPrefix)
	return &staging{dir: dir, work: work}, withoutPath(err)
}

// stagingsIn lists the staging folders in dir, which are those of killed exports unless one is running.
func stagingsIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // What cannot be listed has none to remove.
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), stagingPrefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// write has fill write one file, syncs it, and returns its SHA-256. It gets the permissions of the file that it is to replace.
func (s *staging) write(ctx context.Context, name string, fill func(*stagedFile) error) (sum string, err error) {
	file, err := os.Create(filepath.Join(s.work, name))
	if err != nil {
		return "", fmt.Errorf("writing %s: %w", name, withoutPath(err))
	}
	if earlier, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
		_ = file.Chmod(earlier.Mode().Perm()) // Some file systems have no permissions.
	}
	digest := sha256.New()
	staged := &stagedFile{ctx: ctx, to: io.MultiWriter(file, digest)}
	for _, step := range []error{fill(staged), staged.Err(), file.Sync(), file.Close()} {
		if step != nil {
			return "", fmt.Errorf("writing %s: %w", name, withoutPath(step))
		}
	}
	s.names = append(s.names, name)
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}

// A move is one rename.
type move struct{ from, to string }

// moves lists the renames that put the files in place. All earlier tables leave before a new one arrives,
// so the folder never holds a mix, and until the last rename any manifest in it fails its checksums.
func (s *staging) moves(earlier []string) (moves []move) {
	for _, name := range earlier {
		moves = append(moves, move{filepath.Join(s.dir, name), filepath.Join(s.work, "earlier-"+name)})
	}
	for _, name := range s.names {
		moves = append(moves, move{filepath.Join(s.work, name), filepath.Join(s.dir, name)})
	}
	return moves
}

// commit makes all the moves, or undoes those that it made.
func (s *staging) commit(moves []move) error {
	for i, m := range moves {
		err := os.Rename(m.from, m.to)
		if err == nil {
			continue
		}
		for _, made := range slices.Backward(moves[:i]) {
			if undo := os.Rename(made.to, made.from); undo != nil {
				kept := s.work
				s.work = ""
				return fmt.Errorf("%w; the earlier tables could not all be put back, and are in %s", err, kept)
			}
		}
		return err
	}
	for _, left := range stagingsIn(s.dir) {
		_ = os.RemoveAll(left) // The export is whole with or without them.
	}
	return nil
}

// discard removes the staging folder, unless commit had to leave earlier tables in it.
func (s *staging) discard() { _ = os.RemoveAll(s.work) }

// withoutPath drops a temporary name, which would mean nothing to the user, from an error.
func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

// A stagedFile is a file being written. Write never fails, because the
// Parquet writer panics on some write errors: Err has the first, and later writes are dropped.
type stagedFile struct {
	ctx  context.Context
	to   io.Writer
	size int64
	err  error
}

func (f *stagedFile) Write(p []byte) (int, error) {
	if f.Err() == nil {
		_, f.err = f.to.Write(p)
	}
	f.size += int64(len(p))
	return len(p), nil
}

// Seek only tells the position, which is all that the Arrow IPC writer asks of it.
func (f *stagedFile) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return f.size, nil
}

// Err returns the first error in writing, or else the context's.
func (f *stagedFile) Err() error {
	if f.err != nil {
		return f.err
	}
	return f.ctx.Err()
}
