// Package synth scripts the conversations of an imaginary coding agent, for the
// demo archive and for benchmarks. No model is involved: faults are planted at
// the rates that a Release names, and the same seed gives the same spans.
package synth

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A Release is one version of the agent.
type Release struct {
	Version string
	Start   time.Time
	// ClockInPrompt puts the time into the system prompt, so that the cache never hits.
	ClockInPrompt bool
	// ListsLabels tells the model which labels its summary may use.
	ListsLabels bool
	// Sloppiness scales the chance of each fault of the model's own.
	Sloppiness float64
	// Files is how many files each task edits, which sets a conversation's length.
	Files int
}

// The two releases of the demo.
var (
	Before = Release{Version: "1.4.0", Start: time.Date(2026, 11, 2, 9, 0, 0, 0, time.UTC), ClockInPrompt: true, Sloppiness: 1, Files: 2}
	After  = Release{Version: "1.5.0", Start: time.Date(2026, 11, 2, 9, 2, 0, 0, time.UTC), ListsLabels: true, Sloppiness: 0.35, Files: 2}
)

// Conversations yields the tasks from 1 to n.
func (r Release) Conversations(n int) iter.Seq[ptrace.Traces] {
	return func(yield func(ptrace.Traces) bool) {
		for task := range n {
			if !yield(r.Conversation(task + 1)) {
				return
			}
		}
	}
}

// Conversation returns the spans of one task, with one trace for each turn, in the order in which they end.
func (r Release) Conversation(task int) ptrace.Traces {
	random := rand.New(rand.NewPCG(uint64(r.Start.Unix()), uint64(task)))
	a := &agent{
		Release: r, random: random, task: task,
		recorder: newRecorder(r.Version, fmt.Sprintf("%s-%04d", r.Version, task), r.Start.Add(time.Duration(task)*5*time.Minute), random),
	}
	a.work()
	return a.traces
}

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
