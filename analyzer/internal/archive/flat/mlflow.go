package flat

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// MLflow is the entry of MLflow's traces in the table of formats. Their spans are flat, with facts about the trace beside them.
var MLflow = &format.Format{
	Name:       "MLflow traces",
	Claims:     claimsMLflow,
	List:       "traces",
	NewDecoder: func(format.Options) format.Decoder { return &mlflowDecoder{} },
}

// An mlflowTrace is the parts of a trace's JSON that are read, in any of the places where MLflow puts them.
type mlflowTrace struct {
	spans          [][]byte
	metadata, tags []byte
	// recognised is true once there was a key that only MLflow writes.
	recognised bool
}

// scanTraces appends the traces in the value that comes next: a trace, a row of search_traces, or a list of either.
func scanTraces(traces []mlflowTrace, s *jsonscan.Scanner) []mlflowTrace {
	if s.Peek() == '[' {
		for range s.Elements() {
			traces = scanTraces(traces, s)
		}
		return traces
	}
	var t mlflowTrace
	if traces = t.scan(traces, s); t.recognised {
		traces = append(traces, t)
	}
	return traces
}

// scan reads an object of the trace, and appends to listed any traces that it lists.
func (t *mlflowTrace) scan(listed []mlflowTrace, s *jsonscan.Scanner) []mlflowTrace {
	if s.Peek() != '{' {
		s.Skip()
		return listed
	}
	for key := range s.Members() {
		switch name := string(key); {
		case name == "traces":
			listed = scanTraces(listed, s)
		case name == "trace" && s.Peek() == '"':
			var inner jsonscan.Scanner
			inner.Reset(slices.Clone(s.Text()))
			t.scan(nil, &inner)
			if _, err := inner.Err(); err != nil {
				t.spans = nil // A row has them again in a column of their own.
			}
		case name == "trace", name == "info", name == "trace_info", name == "data":
			listed = t.scan(listed, s)
		case name == "spans" && s.Peek() == '[':
			t.spans = nil
			for range s.Elements() {
				start := s.Pos
				t.recognised = hasKey(s, "attributes", "mlflow.traceRequestId") || t.recognised
				t.spans = append(t.spans, s.Data[start:s.Pos])
			}
		case name == "trace_metadata", name == "request_metadata":
			start := s.Pos
			t.recognised = hasKey(s, "mlflow.trace_schema.version") || t.recognised
			t.metadata = s.Data[start:s.Pos]
		case name == "tags":
			start := s.Pos
			s.Skip()
			t.tags = s.Data[start:s.Pos]
		default:
			s.Skip()
		}
	}
	return listed
}

// hasKey reads a value, and reports whether the keys lead into it.
func hasKey(s *jsonscan.Scanner, path ...string) (found bool) {
	if len(path) == 0 || s.Peek() != '{' {
		s.Skip()
		return len(path) == 0
	}
	for key := range s.Members() {
		if string(key) == path[0] {
			found = hasKey(s, path[1:]...) || found
		} else {
			s.Skip()
		}
	}
	return found
}

// tracesIn returns the traces in the JSON at the start of text, as far as that is valid.
func tracesIn(text []byte) (traces []mlflowTrace, err error) {
	if !bytes.Contains(text, []byte("mlflow.")) {
		return nil, nil // This only saves the scan.
	}
	var s jsonscan.Scanner
	s.Reset(text)
	traces = scanTraces(nil, &s)
	s.End()
	_, err = s.Err()
	return traces, err
}

func claimsMLflow(text []byte) bool {
	traces, _ := tracesIn(text)
	return len(traces) > 0
}

type mlflowDecoder struct{ json rawjson.Parser }

func (d *mlflowDecoder) Release() { d.json.Reset() }

func (d *mlflowDecoder) Decode(r format.Record) (*format.Batch, error) {
	traces, err := tracesIn(r.Data)
	if len(traces) == 0 {
		return nil, format.ErrForeign
	}
	var batch format.Batch
	for i := 0; i < len(traces) && err == nil; i++ {
		err = d.addTrace(&batch, &traces[i])
	}
	if err != nil {
		return nil, err
	}
	return &batch, nil
}

// Salvage implements format.Salvager.
func (d *mlflowDecoder) Salvage(cut format.Record) (*format.Batch, format.Salvaged) {
	return format.DecodeClosed(d, cut, func(key string) bool { return key == "data" })
}

func (d *mlflowDecoder) addTrace(batch *format.Batch, t *mlflowTrace) error {
	if len(t.spans) == 0 {
		return errors.New("an MLflow trace has no spans; export it with include_spans=True")
	}
	first := len(batch.Spans)
	for _, item := range t.spans {
		d.json.Reset()
		v, err := d.json.Parse(string(item))
		if err == nil && !isSpan(v) {
			err = errors.New("an MLflow span lacks its id, its name or its start time")
		}
		if err == nil {
			err = addSpan(batch, v)
		}
		if err != nil {
			return err
		}
	}
	spans := batch.Spans[first:]
	metadata, _ := d.json.Parse(string(t.metadata))
	tags, _ := d.json.Parse(string(t.tags))
	session := metadata.Get("mlflow.trace.session").Text()
	for i := range spans {
		s := &spans[i]
		d.decodeForeignAttributes(s.Attributes)
		if session != "" && genai.ConversationID(s) == "" {
			s.Attributes.Add("session.id", span.StringValue(session))
		}
		for key, tag := range tags.Members() {
			if s.Parent == (span.ID{}) && !strings.HasPrefix(key, "mlflow.") {
				s.Attributes.Add("mlflow.traceTag."+key, format.ValueOf(tag))
			}
		}
	}
	restoreNames(spans)
	return nil
}

// decodeForeignAttributes is for a span of another instrumentation, whose values MLflow's server has each written as JSON.
func (d *mlflowDecoder) decodeForeignAttributes(list span.Attributes) {
	isForeign := func(a span.Attribute) bool { return !strings.HasPrefix(a.Key, "mlflow.") }
	if !slices.ContainsFunc(list, func(a span.Attribute) bool { return isForeign(a) && genai.MarksSurely(a.Key) }) {
		return
	}
	for i, a := range list {
		if v, err := d.json.Parse(a.Value.Str); err == nil && isForeign(a) {
			list[i].Value = format.ValueOf(v)
		}
	}
}

// restoreNames takes off the numbers by which earlier versions of MLflow tell a trace's spans of one name apart, as in search_1 and search_2.
func restoreNames(spans []span.Span) {
	counts := map[string]int{}
	for i := range spans {
		counts[spans[i].Name]++
	}
	for i := range spans {
		name := spans[i].Name
		stem := strings.TrimRight(name, "0123456789")
		if bare, numbered := strings.CutSuffix(stem, "_"); numbered && stem != name && counts[stem+"1"] == 1 && counts[stem+"2"] == 1 && counts[bare] == 0 {
			spans[i].Name = bare
		}
	}
}
