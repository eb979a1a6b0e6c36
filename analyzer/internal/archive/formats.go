package archive

import (
	"errors"

	"github.com/spanmend/spanmend/analyzer/internal/archive/flat"
	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/archive/jaeger"
	"github.com/spanmend/spanmend/analyzer/internal/archive/langfuse"
	"github.com/spanmend/spanmend/analyzer/internal/archive/langsmith"
	"github.com/spanmend/spanmend/analyzer/internal/archive/otlp"
	"github.com/spanmend/spanmend/analyzer/internal/archive/sessionlog"
)

// formats lists what can be read. A file goes to the first format with a Read that claims it. Otherwise
// each of its records is offered to the decoders in this order; OTLP stays first, and takes all protobuf.
var formats = []*format.Format{
	otlp.Format,
	jaeger.Format,
	langfuse.Format,
	langfuse.CSV,
	langsmith.Format,
	flat.MLflow,
	flat.Format,
	sessionlog.ClaudeCode,
	sessionlog.Codex,
}

// unknownFormat returns the error for a file that the user named and that cannot be read.
func unknownFormat(reason string) error {
	text := reason + "\nthese formats are read, each plain, gzip or zstd, and in a zip or tar archive too:"
	for _, f := range formats {
		text += "\n  - " + f.Name
	}
	return errors.New(text)
}
