package synth

import (
	"bytes"
	"encoding/binary"
	"io"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Write writes a batch as the file exporter does: a line of JSON, or protobuf after its length.
func Write(w io.Writer, batch ptrace.Traces, proto bool) error {
	var marshaler ptrace.Marshaler = &ptrace.JSONMarshaler{}
	if proto {
		marshaler = &ptrace.ProtoMarshaler{}
	}
	record, err := marshaler.MarshalTraces(batch)
	if err != nil {
		return err
	}
	if proto {
		record = append(binary.BigEndian.AppendUint32(nil, uint32(len(record))), record...)
	} else {
		record = append(record, '\n')
	}
	_, err = w.Write(record)
	return err
}

// Read returns the batches of an archive of OTLP/JSON lines.
func Read(archive []byte) (batches []ptrace.Traces, err error) {
	for line := range bytes.Lines(archive) {
		batch, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		if err != nil {
			return nil, err
		}
		batches = append(batches, batch)
	}
	return batches, nil
}
