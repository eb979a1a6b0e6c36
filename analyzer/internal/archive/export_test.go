package archive

import (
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
