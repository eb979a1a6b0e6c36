package archive

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
	"github.com/spanmend/spanmend/analyzer/internal/archive/jaeger"
	"github.com/spanmend/spanmend/analyzer/internal/archive/otlp"
)

// A worker decodes records and delivers their content.
type worker struct {
	decoder *otlp.Decoder
	batch   frame.Batch
	// full asks for the traces with all their fields.
	full    bool
	deliver func(content) error
}

// content is what one record holds.
type content struct {
	*otlp.Batch
	// traces holds the same spans in the same order, if the worker asks for them in full.
	traces ptrace.Traces
}

func (w *worker) decodeBatch(ctx context.Context, t *tally) error {
	defer w.decoder.Release()
	return w.decodeAll(ctx, slices.Values(w.batch.Records), t)
}

func (w *worker) decodeAll(ctx context.Context, records iter.Seq[frame.Record], t *tally) error {
	for r := range records {
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.Form == frame.Zstd {
			r = w.batch.Inflate(r)
		}
		content, err := w.decode(r)
		switch {
		case err == nil:
			t.count(content.Batch)
			err = w.deliver(content)
		case r.Form == frame.Line:
			err = w.decodeAll(ctx, frame.Split(r), t)
		default:
			t.lose(r, err)
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) decode(r frame.Record) (c content, err error) {
	switch {
	case r.Form == frame.Lost:
		return c, errors.New(r.Problem)
	case r.Form == frame.Proto && w.full:
		c.Batch, c.traces, err = w.decoder.ProtoTraces(r.Data)
		return c, err
	case r.Form == frame.Proto:
		c.Batch, err = w.decoder.Proto(r.Data)
		return c, err
	case r.List != jaeger.List:
		if c, err = w.decodeJSON(r.Data, r.List); !errors.Is(err, otlp.ErrForeign) {
			return c, err
		}
	}
	converted, err := jaeger.ToOTLP(r.Data)
	if err != nil {
		return c, err
	}
	c, err = w.decodeJSON(converted, "")
	return c, cmp.Or(errors.Unwrap(err), err) // A position in the converted text would mislead.
}

func (w *worker) decodeJSON(data []byte, list string) (c content, err error) {
	if w.full {
		c.Batch, c.traces, err = w.decoder.JSONTraces(data, list)
	} else {
		c.Batch, err = w.decoder.JSON(data, list)
	}
	return c, err
}
