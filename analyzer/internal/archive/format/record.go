package format

import "errors"

// LimitRecordBytes is the size of the largest record, after decompression.
const LimitRecordBytes = 256 << 20

// A Form tells what a Record's Data is.
type Form uint8

// The forms of a record.
const (
	// Damaged is a stretch of a file that holds no record. It has no Data, unless its Cut is set.
	Damaged Form = iota
	// JSON is one valid JSON object.
	JSON
	// Line is a line that looks like one JSON object, and has not been checked. Only a Decoder meets it:
	// if decoding fails, the objects that the line really holds come again as JSON.
	Line
	// Proto is one OTLP request in protobuf.
	Proto
	// Zstd is a compressed JSON or Proto record. It is decompressed before a format sees it.
	Zstd
)

// ErrNoObject is the Err of text that does not start as a JSON object, such as a line of a program's own log.
var ErrNoObject = errors.New("not a JSON object")

// A Record is a piece of a file: most often one exported batch.
type Record struct {
	Form Form
	Data []byte
	// List is the key of the array that the record is an element of, if the object around it was not taken whole.
	List string
	// Line counts from 1, and is 0 where the framing has no lines.
	Line int64
	// Offset and Size place the record, with its length prefix, in the decompressed file.
	Offset, Size int64
	// Cut is, for a Damaged record that only ends early, the form of the part that Data holds.
	Cut Form
	// Prefix is the size of the length prefix that such a record has before Data.
	Prefix uint8
	// Err says why the record is Damaged.
	Err error
	// Recognized is true if the record, even a damaged one, shows that its file is in a known format.
	Recognized bool
	// Incidental is true for JSON in a program's output that may be the program's own. If no format knows it, it is no damage.
	Incidental bool
}
