//go:build unix

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

// benchmarkFiles is how many files a task edits. With it, a call has about as many bytes as in real tau-bench runs.
const benchmarkFiles = 10

// conversations yields n distinct conversations.
func conversations(n, files int) iter.Seq[ptrace.Traces] {
	release := synth.After
	release.Files = files
	return release.Conversations(n)
}

// payloads yields n conversations, each with one tool call whose arguments need repair and list the given number of items.
func payloads(n, items int) iter.Seq[ptrace.Traces] {
	return func(yield func(ptrace.Traces) bool) {
		for task := range n {
			batch := synth.After.Conversation(task)
			spans := batch.ResourceSpans().At(0).ScopeSpans().At(0).Spans()
			for _, s := range spans.All() {
				if _, isCall := s.Attributes().Get("gen_ai.tool.definitions"); isCall {
					s.Attributes().PutStr("gen_ai.tool.definitions",
						`[{"name":"store","parameters":{"type":"object","properties":{"rows":{"type":"array","items":{"type":"object"}}}}}]`)
					s.Attributes().PutStr("gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"tool_call","name":"store",`+
						`"arguments":"{'rows': [`+strings.Repeat(`{'id': 7, 'name': '`+s.SpanID().String()+`'}, `, items)+`]}"}]}]`)
					break
				}
			}
			if !yield(batch) {
				return
			}
		}
	}
}

// save writes batches to path until it holds at least size bytes, or all of them if size is 0.
func save(path string, batches iter.Seq[ptrace.Traces], proto bool, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	for batch := range batches {
		if err = synth.Write(file, batch, proto); err != nil {
			break
		}
		if written, _ := file.Seek(0, io.SeekCurrent); size > 0 && written >= size {
			break
		}
	}
	return errors.Join(err, file.Close())
}

// toProto writes an archive of OTLP/JSON lines again as protobuf.
func toProto(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<30)
	var unreadable error
	err = save(to, func(yield func(ptrace.Traces) bool) {
		for lines.Scan() {
			var batch ptrace.Traces
			if batch, unreadable = new(ptrace.JSONUnmarshaler).UnmarshalTraces(lines.Bytes()); unreadable != nil || !yield(batch) {
				return
			}
		}
	}, true, 0)
	return errors.Join(err, unreadable, lines.Err())
}

// unmarshal is the baseline for protobuf: it reads each record into pdata and does nothing with it.
func unmarshal(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var record []byte
	for {
		var size uint32
		if err := binary.Read(file, binary.BigEndian, &size); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		record = slices.Grow(record[:0], int(size))[:size]
		if _, err := io.ReadFull(file, record); err != nil {
			return err
		}
		if _, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(record); err != nil {
			return err
		}
	}
}
