package archive

import "github.com/spanmend/spanmend/analyzer/internal/archive/frame"

// A Summary says what one pass read and what it left out. It is the same for any number of workers.
type Summary struct {
	// Spans counts all spans, copies too.
	Spans int64
	// LogRecords counts all log records, with ids or without.
	LogRecords int64
	// MetricRecords counts batches of metrics.
	MetricRecords int64
	// Files lists the files that hold telemetry. It, Damaged and Skipped are sorted by name.
	Files   []File
	Damaged []Damage
	Skipped []Skipped
}

// A File is one input.
type File struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	// Hash names its method, as in "xxh3:…". It covers the bytes as stored.
	Hash string `json:"hash"`
}

// Damage is a stretch of a file from which no span was delivered.
type Damage struct {
	File string `json:"file"`
	// Line is 0 where the framing has no lines.
	Line int64 `json:"line,omitempty"`
	// Offset counts decompressed bytes in a gzip or zstd stream.
	Offset    int64  `json:"offset"`
	BytesLost int64  `json:"bytes_lost"`
	Problem   string `json:"problem"`
	Kept
}

// Kept counts the complete spans that were read from a record that ends early, and those of them whose resource or scope was cut off.
type Kept struct {
	Spans      int `json:"spans_kept,omitempty"`
	NoResource int `json:"spans_without_resource,omitempty"`
	NoScope    int `json:"spans_without_scope,omitempty"`
}

// Add adds other's counts.
func (k *Kept) Add(other Kept) {
	k.Spans, k.NoResource, k.NoScope = k.Spans+other.Spans, k.NoResource+other.NoResource, k.NoScope+other.NoScope
}

// Skipped is a file that was not read.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
	// MayHoldSpans is true for an archive or a member of one that could not be unpacked, or is an export in a form that is not read.
	MayHoldSpans bool `json:"may_hold_spans,omitempty"`
}

// noSpans is the reason for a file in a known format that gave no span.
const noSpans = "holds no spans"

// HoldsNothing reports whether the file is known to have no spans, and was not merely beyond reading.
func (s Skipped) HoldsNothing() bool { return s.Reason == noSpans || s.Reason == frame.EmptyFile }
