package analyzer

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// A Format is a way to write a Report.
type Format string

// The formats.
const (
	Table    Format = Format(report.Terminal)
	JSON     Format = "json"
	Markdown Format = Format(report.Markdown)
	CSV      Format = Format(report.CSV)
	HTML     Format = "html"
)

// ParseFormat returns the Format with the given name.
func ParseFormat(name string) (Format, error) {
	format := Format(strings.ToLower(name))
	if !slices.Contains([]Format{Table, JSON, Markdown, CSV, HTML}, format) {
		return "", fmt.Errorf("unknown format %q; use table, json, markdown, csv or html", name)
	}
	return format, nil
}

// A Report is a command's answer. The same input and options give the same bytes.
type Report struct {
	// result is the JSON value.
	result any
	// streamed has the lists that result leaves empty.
	streamed []streamedList
	document func(terminal bool) report.Document
	failed   bool
	// writing is held by Write, since the lists are read from one place in their files.
	writing sync.Mutex
}

// Passed reports whether every rule of the gate passed. It is true where there are none.
func (r *Report) Passed() bool { return !r.failed }

// Write writes the report. Text from traces stays text in every format.
func (r *Report) Write(w io.Writer, format Format) (err error) {
	defer overflow.Catch(&err)
	r.writing.Lock()
	defer r.writing.Unlock()
	if format != JSON {
		return report.Write(w, r.document(format == Table), report.Format(format))
	}
	return writeJSON(w, r.result, r.streamed...)
}
