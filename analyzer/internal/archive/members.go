package archive

import (
	"context"
	"errors"
	"io"

	"github.com/spanmend/spanmend/analyzer/internal/archive/bundle"
	"github.com/spanmend/spanmend/analyzer/internal/parallel"
)

// prepare makes every input a file that can be read again and again: it copies pipes, and puts the members of each zip or tar archive in its place.
func (a *Archive) prepare(ctx context.Context) error {
	if a.inputs != nil {
		return nil
	}
	for _, f := range a.files {
		if err := f.spool(ctx); err != nil {
			return err
		}
	}
	// Each compressed file has to be started to tell whether it is a tar archive.
	isBundle := make([]bool, len(a.files))
	if err := parallel.Do(ctx, Workers(0), len(a.files), func() func(int) error {
		return func(i int) error { isBundle[i] = a.files[i].isBundle(ctx); return nil }
	}); err != nil {
		return err
	}
	all := &inputs{skipped: a.skipped}
	for i, f := range a.files {
		if !isBundle[i] {
			all.files = append(all.files, f)
		} else if err := a.unpack(ctx, f, all); err != nil {
			return pathError(f.name, err)
		}
	}
	if ctx.Err() == nil {
		a.inputs = all
	}
	return ctx.Err()
}

// inputs is what a pass reads, and what is known beforehand to be missing from it.
type inputs struct {
	files   []*file
	skipped []Skipped
	damaged []Damage
}

func (f *file) isBundle(ctx context.Context) bool {
	handle, err := f.open()
	if err != nil {
		return false // The pass meets the same error.
	}
	defer handle.Close()
	return bundle.Is(ctx, handle, f.size())
}

// unpack adds an archive's members as if they were the files of a folder.
func (a *Archive) unpack(ctx context.Context, f *file, to *inputs) error {
	handle, err := f.open()
	if err != nil {
		return err
	}
	defer handle.Close()
	contents, err := a.members.Unpack(ctx, &watchedReader{ReaderAt: handle, size: f.size(), progress: a.options.Progress}, f.size())
	if refusal, refused := errors.AsType[bundle.Refusal](err); refused && !f.named {
		to.skipped = append(to.skipped, Skipped{File: f.name, Reason: string(refusal), MayHoldSpans: refusal != bundle.ErrDocument})
		return nil
	}
	if err != nil {
		return err
	}
	within := func(member string) string {
		if member == "" {
			return f.name
		}
		return f.name + "/" + member
	}
	for i := range contents.Members {
		to.files = append(to.files, &file{name: within(contents.Members[i].Name), member: &contents.Members[i]})
	}
	for _, s := range contents.Skipped {
		to.skipped = append(to.skipped, Skipped{File: within(s.Name), Reason: s.Reason, MayHoldSpans: s.HasContent})
	}
	for _, d := range contents.Damaged {
		to.damaged = append(to.damaged, Damage{File: within(d.Name), Offset: d.Offset, BytesLost: d.BytesLost, Problem: d.Problem})
	}
	if len(contents.Members)+len(contents.Skipped)+len(contents.Damaged) == 0 {
		to.skipped = append(to.skipped, Skipped{File: f.name, Reason: "an archive with no files"})
	}
	return nil
}

// A watchedReader reports how much of a file has been read, if progress is not nil.
type watchedReader struct {
	io.ReaderAt
	done, size int64
	progress   func(done, total int64)
}

func (w *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	if w.done = min(w.done+int64(n), w.size); w.progress != nil {
		w.progress(w.done, w.size)
	}
	return n, err
}
