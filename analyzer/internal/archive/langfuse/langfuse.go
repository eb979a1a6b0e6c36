// Package langfuse reads what Langfuse exports: a trace's download, the API's traces and pages,
// and the rows of a batch export or a blob storage export, in JSON or CSV.
//
// Each of those holds traces and observations, which are read as rows (row.go, csv.go) and made into spans (convert.go).
// An observation's fields go under the attributes that Langfuse's SDKs write. One that reached Langfuse as another
// instrumentation's span also gets back the attributes that it came with (original.go).
package langfuse

import (
	"bytes"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

// Format is the entry of Langfuse's JSON in the table of formats.
var Format = &format.Format{
	Name: "Langfuse JSON",
	Claims: func(text []byte) bool {
		r, _ := readRow(bytes.TrimLeft(text, "[ \t\r\n"))
		return r.isLangfuse(limitNesting)
	},
	List:       "data",
	NewDecoder: func(format.Options) format.Decoder { return decoder{} },
}

type decoder struct{}

func (decoder) Release() {}

func (decoder) Decode(record format.Record) (*format.Batch, error) {
	r, err := readRow(record.Data)
	if !r.isLangfuse(limitNesting) {
		return nil, format.ErrForeign
	}
	if err != nil {
		return nil, err
	}
	var c converter
	if err := c.add(r, "", limitNesting); err != nil {
		return nil, err
	}
	return &c.batch, nil
}
