package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/arrio"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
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

func (e Encoding) write(to *stagedFile, schema *arrow.Schema, records iter.Seq[arrow.Record]) error {
	writer, err := e.newWriter(to, schema)
	if err != nil {
		return err
	}
	for record := range records {
		if err := cmp.Or(writer.Write(record), to.Err()); err != nil {
			return err
		}
	}
	return writer.Close()
}

func (e Encoding) newWriter(to *stagedFile, schema *arrow.Schema) (recordWriter, error) {
	if e == ArrowIPC {
		return ipc.NewFileWriter(to, ipc.WithSchema(schema))
	}
	return pqarrow.NewFileWriter(schema, to,
		parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Zstd)), pqarrow.DefaultWriterProps())
}

// read gives add each record of a file in turn. A record is valid until add returns.
func (e Encoding) read(from *os.File, add func(arrow.Record) error) error {
	reader, err := e.newReader(from)
	for err == nil {
		var record arrow.Record
		if record, err = reader.Read(); err == nil {
			err = add(record)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (e Encoding) newReader(from *os.File) (arrio.Reader, error) {
	if e == ArrowIPC {
		return ipc.NewFileReader(from)
	}
	rows, err := file.NewParquetReader(from)
	if err != nil {
		return nil, err
	}
	columns, err := pqarrow.NewFileReader(rows, pqarrow.ArrowReadProperties{BatchSize: batchRows}, allocator)
	if err != nil {
		return nil, err
	}
	return columns.GetRecordReader(context.Background(), nil, nil)
}
