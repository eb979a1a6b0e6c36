package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
)

// A worker is the state of one reading goroutine: it decodes records and delivers their batches.
type worker struct {
	decoders []format.Decoder
	chunk    frame.Chunk
	deliver  func(*format.Batch) error
}

func newWorker(options format.Options, deliver func(*format.Batch) error) *worker {
	w := &worker{deliver: deliver}
	for _, f := range formats {
		if f.NewDecoder != nil {
			w.decoders = append(w.decoders, f.NewDecoder(options))
		}
	}
	return w
}

// decodeChunk decodes and releases the worker's chunk.
func (w *worker) decodeChunk(to sink) error {
	err := w.decodeAll(slices.Values(w.chunk.Records), to)
	for _, decoder := range w.decoders {
		decoder.Release()
	}
	w.chunk.Release()
	return err
}

func (w *worker) decodeAll(records iter.Seq[format.Record], to sink) error {
	for r := range records {
		if err := to.ctx.Err(); err != nil {
			return err
		}
		if r.Form == format.Zstd {
			r = w.chunk.Decompress(r)
		}
		batch, err := w.decode(r)
		switch {
		case err == nil:
			err = to.Deliver(batch)
		case r.Incidental && errors.Is(err, format.ErrForeign):
			continue
		case r.Form == format.Line:
			err = w.decodeAll(frame.SplitLine(r, formats), to)
		case r.Cut != format.Damaged:
			err = w.salvage(r, to)
		default:
			to.Damage(r, err)
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// decode offers a record to each format until one knows it.
func (w *worker) decode(r format.Record) (*format.Batch, error) {
	if r.Form == format.Damaged {
		return nil, r.Err
	}
	for _, decoder := range w.decoders {
		if batch, err := decoder.Decode(r); !errors.Is(err, format.ErrForeign) {
			return batch, err
		}
	}
	for _, f := range formats {
		if f.Read != nil && f.Claims(r.Data) {
			return nil, fmt.Errorf("%s cannot share a file with another format", f.Name)
		}
	}
	return nil, format.ErrForeign
}

// salvage delivers the complete spans of a record that ends early, and lists the rest of it as damage.
func (w *worker) salvage(r format.Record, to sink) error {
	compressed := r.Cut == format.Zstd
	if compressed {
		r = w.chunk.Decompress(r)
	}
	for _, decoder := range w.decoders {
		salvager, ok := decoder.(format.Salvager)
		if !ok {
			continue
		}
		batch, salvaged := salvager.Salvage(r)
		if batch == nil {
			continue
		}
		read := int64(salvaged.Bytes)
		switch {
		case compressed:
			read = 0 // No place in the file stands for a place in the content.
		case r.Cut == format.Proto:
			read += int64(r.Prefix)
		default:
			r.Line += int64(bytes.Count(r.Data[:read], []byte("\n")))
		}
		r.Offset, r.Size = r.Offset+read, r.Size-read
		to.tally.addDamage(r, r.Err, Kept{len(batch.Spans), salvaged.NoResource, salvaged.NoScope})
		return to.Deliver(batch)
	}
	to.Damage(r, r.Err)
	return nil
}

// A sink is the format.Sink of one worker and one file.
type sink struct {
	ctx     context.Context
	tally   *tally
	deliver func(*format.Batch) error
}

func (s sink) Deliver(batch *format.Batch) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	s.tally.addBatch(batch)
	return s.deliver(batch)
}

func (s sink) Damage(r format.Record, cause error) { s.tally.addDamage(r, cause, Kept{}) }
