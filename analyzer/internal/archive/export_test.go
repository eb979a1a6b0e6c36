package archive

import (
	"context"
	"slices"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

// AddFormat adds a line to the table of formats until the test ends.
func AddFormat(t *testing.T, f *format.Format) {
	before := formats
	formats = append(slices.Clone(formats), f)
	t.Cleanup(func() { formats = before })
}

// ReadAlone reads with one worker.
func (a *Archive) ReadAlone(ctx context.Context, visitor Visitor) (Summary, error) {
	return a.Read(ctx, 1, func() Visitor { return visitor })
}

// The compressors of framing_test.go.
var GzipOf, ZstdOf = gzipOf, zstdOf
