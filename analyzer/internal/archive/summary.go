package archive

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
	Name  string
	Bytes int64
	// Hash is "xxh3:" and the hash of the bytes as stored.
	Hash string
}

// Damage is a stretch of a file from which no span was delivered.
type Damage struct {
	File string
	// Line is 0 where the framing has no lines.
	Line int64
	// Offset counts decompressed bytes in a gzip or zstd stream.
	Offset    int64
	BytesLost int64
	Problem   string
}

// Skipped is a file that was not read.
type Skipped struct {
	File   string
	Reason string
}
