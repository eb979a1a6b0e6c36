package archive

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/internal/span/pspan"
)

// A Visitor receives what one worker reads. Its arguments and their slices
// are reused after the call; their strings may be kept.
type Visitor interface {
	Span(*span.Span)
	// Log receives each log record that names a trace and a span.
	Log(span.Key, *span.Event)
}

// Read hands every span to a Visitor. It calls newVisitor once for each worker, before any starts.
func (a *Archive) Read(ctx context.Context, newVisitor func() Visitor) (Summary, error) {
	visitor := newVisitor()
	return a.Rewrite(ctx, nil, func(s *span.Span) span.Attributes { visitor.Span(s); return nil })
}

// Rewrite writes every span to w as OTLP/JSON lines, in input order, with
// its repair.* attributes replaced by those that annotate returns.
func (a *Archive) Rewrite(ctx context.Context, w io.Writer, annotate func(*span.Span) span.Attributes) (Summary, error) {
	var summary Summary
	for _, f := range a.files {
		if err := errors.Join(f.spool(ctx), f.lines(ctx, &summary, w, annotate)); err != nil {
			return summary, err
		}
	}
	return summary, nil
}

func (f *file) lines(ctx context.Context, summary *Summary, w io.Writer, annotate func(*span.Span) span.Attributes) error {
	handle, err := f.open()
	if err != nil {
		return err
	}
	defer handle.Close()
	hash := xxhash.New()
	in := bufio.NewReader(io.TeeReader(handle, hash))
	if magic, _ := in.Peek(4); string(magic) == "\x28\xb5\x2f\xfd" {
		decoder, err := zstd.NewReader(in)
		if err != nil {
			return err
		}
		defer decoder.Close()
		in = bufio.NewReader(decoder)
	}
	var filler pspan.Filler
	for number, offset := int64(1), int64(0); ctx.Err() == nil; number++ {
		line, end := in.ReadBytes('\n')
		traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(line)
		if err == nil && traces.SpanCount() > 0 {
			for _, resource := range traces.ResourceSpans().All() {
				for _, scope := range resource.ScopeSpans().All() {
					for _, s := range scope.Spans().All() {
						summary.Spans++
						pspan.ReplaceRepair(s, annotate(filler.Fill(s, resource.Resource(), scope.Scope())))
					}
				}
			}
			if w != nil {
				out, _ := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
				if _, err := w.Write(append(out, '\n')); err != nil {
					return err
				}
			}
		} else if err != nil && len(bytes.TrimSpace(line)) > 0 {
			summary.Damaged = append(summary.Damaged, Damage{f.name, number, offset, int64(len(line)), "not OTLP/JSON"})
		}
		offset += int64(len(line))
		if errors.Is(end, io.EOF) {
			break
		} else if end != nil {
			return pathError(f.name, end)
		}
	}
	summary.Files = append(summary.Files, File{f.name, f.info.Size(), fmt.Sprintf("xxh64:%016x", hash.Sum64())})
	return ctx.Err()
}
