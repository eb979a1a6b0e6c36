// Package duplicatecases is the one table of cases for counting each call once, in cases.yaml.
//
// It is for tests. The analyzer's ingest, the processor's metrics and the ClickHouse query
// (in e2e) are each given the Batches of All cases, and must arrive at the same Totals.
package duplicatecases

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.yaml.in/yaml/v3"
)

//go:embed cases.yaml
var table []byte

// A Case is some spans, and what they come to. cases.yaml explains the fields.
type Case struct {
	Name       string
	Spans      []sketch
	Want       Totals
	LeftOut    map[string]int64 `yaml:"left_out"`
	Mismatches []string
	InLine     *struct {
		Why  string
		Want Totals
	} `yaml:"in_line"`
	number byte
}

// Totals are the model calls, their tokens, and the tool layer's verdicts.
type Totals struct{ Calls, Input, Output, OK, Rejected int64 }

type sketch struct {
	Name, Service              string
	Operation, Response, Scope string
	Trace, ID, Parent          byte
	Start, End, In, Out        int64
	With, Content              map[string]string
}

// All returns the cases. No two share a trace or a response id.
func All() ([]Case, error) {
	var file struct {
		Content yaml.Node
		Cases   []Case
	}
	decoder := yaml.NewDecoder(bytes.NewReader(table))
	decoder.KnownFields(true)
	err := decoder.Decode(&file)
	for i := range file.Cases {
		file.Cases[i].number = byte(i + 1)
	}
	return file.Cases, err
}

// HasContent reports whether any of the spans has messages.
func (c Case) HasContent() bool {
	return slices.ContainsFunc(c.Spans, func(s sketch) bool { return s.Content != nil })
}

// Batches returns one batch for each span, in the order in which they end. The service has the case's name, unless a span names another.
func (c Case) Batches() (batches []ptrace.Traces) {
	at := func(seconds int64) pcommon.Timestamp {
		return pcommon.NewTimestampFromTime(time.Unix(1.8e9+seconds, 0))
	}
	for _, s := range slices.SortedStableFunc(slices.Values(c.Spans), func(a, b sketch) int { return cmp.Compare(a.End, b.End) }) {
		batch := ptrace.NewTraces()
		resource := batch.ResourceSpans().AppendEmpty()
		resource.Resource().Attributes().PutStr("service.name", cmp.Or(s.Service, c.Name))
		scope := resource.ScopeSpans().AppendEmpty()
		scope.Scope().SetName(s.Scope)
		to := scope.Spans().AppendEmpty()
		to.SetName(s.Name)
		to.SetTraceID(pcommon.TraceID{14: c.number, 15: s.Trace})
		to.SetSpanID(pcommon.SpanID{7: s.ID})
		to.SetParentSpanID(pcommon.SpanID{7: s.Parent})
		to.SetStartTimestamp(at(s.Start))
		to.SetEndTimestamp(at(s.End))
		if s.Operation != "none" {
			to.Attributes().PutStr("gen_ai.operation.name", cmp.Or(s.Operation, "chat"))
		}
		if s.Response != "" {
			to.Attributes().PutStr("gen_ai.response.id", fmt.Sprint(s.Response, c.number))
		}
		if s.In > 0 {
			to.Attributes().PutInt("gen_ai.usage.input_tokens", s.In)
		}
		if s.Out > 0 {
			to.Attributes().PutInt("gen_ai.usage.output_tokens", s.Out)
		}
		for _, texts := range []map[string]string{s.With, s.Content} {
			for key, text := range texts {
				to.Attributes().PutStr(key, text)
			}
		}
		batches = append(batches, batch)
	}
	return batches
}
