package ingest

import (
	"bytes"
	"encoding/gob"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/span"
)

// A spool is content that waits in a temporary file, with entries that say where each span's lies.
type spool[E any] struct {
	workspace
	content *spill.File
	entries *spill.Map[span.Key, E]
}

func newSpool[E any](w workspace) spool[E] {
	return spool[E]{w, w.newContentFile(), newSpanMap[E](w)}
}

func (w workspace) newContentFile() *spill.File {
	const largestBuffer = 16 << 20
	return w.NewFile(min(w.bytes(contentShare), largestBuffer))
}

func (w workspace) encode(item any) []byte {
	var encoded bytes.Buffer
	w.Check(gob.NewEncoder(&encoded).Encode(item))
	return encoded.Bytes()
}

// decode reads back what encode gave, and reports whether it could.
func (w workspace) decode(from *spill.File, at spill.Extent, into any) bool {
	encoded, ok := from.Read(at)
	return ok && w.CheckRead(gob.NewDecoder(bytes.NewReader(encoded)).Decode(into))
}
