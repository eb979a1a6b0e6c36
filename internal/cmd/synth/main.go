// Command synth writes a scripted archive to standard output, in a framing of the collector's file exporter.
package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"flag"
	"io"
	"log"
	"os"

	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

func main() {
	before := flag.Bool("before", false, "script the demo's earlier release")
	conversations := flag.Int("conversations", 80, "number of conversations")
	files := flag.Int("files", synth.After.Files, "files that each conversation edits")
	proto := flag.Bool("proto", false, "write length-prefixed protobuf, not JSON lines")
	compress := flag.Bool("zstd", false, "compress the stream")
	flag.Parse()

	release := synth.After
	if *before {
		release = synth.Before
	}
	release.Files = *files
	var out io.WriteCloser = os.Stdout
	var err error
	if *compress {
		out, err = zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	}
	if err == nil {
		err = errors.Join(write(out, release, *conversations, *proto), out.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func write(out io.Writer, release synth.Release, conversations int, proto bool) error {
	var marshaler ptrace.Marshaler = &ptrace.JSONMarshaler{}
	if proto {
		marshaler = &ptrace.ProtoMarshaler{}
	}
	buffered := bufio.NewWriter(out)
	for task := range conversations {
		record, err := marshaler.MarshalTraces(release.Conversation(task + 1))
		if err != nil {
			return err
		}
		if proto {
			record = append(binary.BigEndian.AppendUint32(nil, uint32(len(record))), record...)
		} else {
			record = append(record, '\n')
		}
		if _, err := buffered.Write(record); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
