// Package format is what an input format implements, and what it hands back.
//
// A format declares one Format, which package archive lists in its table, and recognises its own files by
// their content. It is given a decompressed file: as Records, one JSON value each, or whole as a File.
// The format reads each span with the Parse functions into a span.Span, adds it to a Batch, and
// reports what it cannot read as damage. It needs no writer: annotate writes any Batch as OTLP (topdata.go).
package format

import (
	"errors"
	"io"
	"iter"
)

// A Format is a kind of file that holds spans, or something that can be read as spans.
// It sets NewDecoder or Read. Files are read more than once, so both must give the same spans and ids each time.
type Format struct {
	// Name is how the error for an unknown file lists the format.
	Name string
	// Claims tells whether text is in this format. The text is the first few megabytes of a
	// file, without leading white space, or a damaged record. It may end anywhere.
	Claims func(text []byte) bool
	// List is, for a format that puts many traces in one JSON object, the key of their array. If that
	// object is very large or cut short, each element of the array becomes a Record of its own.
	List string
	// Printed is for a format with a NewDecoder whose records a program prints among its own output. It is
	// given text from a brace or a quote on, which may end anywhere, and tells what begins there.
	Printed func(text []byte) Piece

	// NewDecoder is for a format in which each JSON object stands alone. Several workers decode
	// such a file at once, each with its own Decoder, and one file may mix such formats. A Decoder may also be a Salvager.
	NewDecoder func(Options) Decoder
	// Read is for a format in which a line depends on earlier ones, or which is not JSON. It is called once for
	// each file that the format claims, and for several files at once. Its only errors are those of Sink.Deliver.
	Read func(File, Sink) error
}

// A Piece is what some text in a program's output is to a format.
type Piece uint8

const (
	// NoPiece is the program's own text.
	NoPiece Piece = iota
	// Fragment is a part of a record other than its whole start. Outside of valid JSON it is damage.
	Fragment
	// Start is the start of a record.
	Start
)

// Options is what a Decoder is told when it is made.
type Options struct {
	// Memory is about how many bytes it may keep from one record to the next.
	Memory int
	// Rewrite is true if Batch.Traces will be called.
	Rewrite bool
}

// ErrForeign is a Decoder's answer to a record in another format. The next format in the table is then tried.
var ErrForeign = errors.New("JSON that holds no telemetry in a known format")

// A Decoder decodes one record after another, on one goroutine.
type Decoder interface {
	// Decode returns what a record holds, which is valid until the next call. After an error the whole record counts as damage.
	Decode(Record) (*Batch, error)
	// Release drops every reference to the last record and its Batch.
	Release()
}

// A File is the content of one file, to be read once: as bytes or as JSON records. Neither holds the file in memory.
type File interface {
	io.Reader
	// Records yields the JSON objects, whether on lines, pretty-printed or in an array, and as Damaged
	// records what lies between them. A record's Data is valid until the next is yielded.
	Records() iter.Seq[Record]
}

// A Sink takes what Format.Read finds in one file.
type Sink interface {
	// Deliver passes a batch on, and does not keep it. Annotate writes each batch as one line.
	Deliver(*Batch) error
	// Damage lists a record that could not be read, by its Line, Offset and Size.
	Damage(r Record, cause error)
}
