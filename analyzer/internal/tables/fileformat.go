package tables

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
)

// An Encoding is a file format for tables, and the files' extension.
type Encoding string

// The encodings.
const (
	Parquet  Encoding = "parquet"
	ArrowIPC Encoding = "arrow"
)

type recordWriter interface {
	Write(arrow.Record) error
	io.Closer
}

// Validate returns an error unless e is one of the encodings.
func (e Encoding) Validate() error {
	if e != Parquet && e != ArrowIPC {
		return fmt.Errorf("tables are written as %s or %s, not %q", Parquet, ArrowIPC, string(e))
	}
	return nil
}

func (e Encoding) write(file *stagedFile, schema *arrow.Schema, records iter.Seq[arrow.Record]) error {
	writer, err := e.newWriter(file, schema)
	if err != nil {
		return err
	}
	for record := range records {
		if err := cmp.Or(writer.Write(record), file.Err()); err != nil {
			return err
		}
	}
	return writer.Close()
}

func (e Encoding) newWriter(file *stagedFile, schema *arrow.Schema) (recordWriter, error) {
	if e == ArrowIPC {
		return ipc.NewFileWriter(file, ipc.WithSchema(schema))
	}
	return pqarrow.NewFileWriter(schema, file,
		parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Zstd)), pqarrow.DefaultWriterProps())
}

func (e Encoding) read(data []byte) ([]arrow.Record, error) {
	if e == ArrowIPC {
		return readIPC(data)
	}
	table, err := pqarrow.ReadTable(context.Background(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	var records []arrow.Record
	for reader := array.NewTableReader(table, 0); reader.Next(); {
		reader.Record().Retain()
		records = append(records, reader.Record())
	}
	return records, nil
}

func readIPC(data []byte) ([]arrow.Record, error) {
	reader, err := ipc.NewFileReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	records := make([]arrow.Record, reader.NumRecords())
	for i := range records {
		if records[i], err = reader.RecordAt(i); err != nil {
			return nil, err
		}
	}
	return records, nil
}
