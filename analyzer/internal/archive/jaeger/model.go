package jaeger

import (
	"encoding/json"
	"strings"
)

// A document is a response or a single trace.
type document struct {
	Data []trace
	trace
}

type trace struct {
	Spans     []jaegerSpan
	Processes map[string]*process
}

type jaegerSpan struct {
	TraceID, SpanID, ParentSpanID string
	OperationName                 string
	Flags                         json.Number
	References                    []reference
	StartTime, Duration           json.Number
	Tags                          []tag
	Logs                          []log
	ProcessID                     string
	Process                       *process
}

type reference struct{ RefType, TraceID, SpanID string }

type process struct {
	ServiceName string
	Tags        []tag
}

type log struct {
	Timestamp json.Number
	Fields    []tag
}

type tag struct {
	Key, Type string
	Value     json.RawMessage
}

func (t tag) isNull() bool { return len(t.Value) == 0 || t.Value[0] == 'n' }

// text returns a string as it is and any other value as JSON, in valid UTF-8.
func (t tag) text() string {
	var text string
	if json.Unmarshal(t.Value, &text) != nil {
		return string([]rune(string(t.Value)))
	}
	return text
}

// keyword returns a short value such as "client" or true in lower case, and "" for a long one.
func (t tag) keyword() string {
	if len(t.Value) > 16 {
		return ""
	}
	return strings.ToLower(t.text())
}
