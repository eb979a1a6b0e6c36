package sessionlog

import (
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// What the spans mean is tested through the commands, in package analyzer.

const claudeRows = `{"type":"mode","sessionId":"s"}
{"parentUuid":null,"type":"user","sessionId":"s","uuid":"1","timestamp":"2026-10-01T09:00:00Z","message":{"content":[{"type":"text","text":"Hi"},{"type":"image"}]}}
{"parentUuid":"1","type":"assistant","uuid":"2","message":{"id":"m","content":[{"type":"thinking","thinking":""},{"type":"tool_use","id":"t","name":"Read","input":{}}],"usage":{"output_tokens":1}}}
{"parentUuid":"2","type":"user","uuid":"3","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"a","is_error":true}]}}
{"isSidechain":true,"agentId":"a","type":"system","subtype":"api_error","uuid":"4","error":{"status":529}}`

const codexRows = `{"timestamp":"2026-10-01T09:00:00Z","type":"session_meta","payload":{"id":"s","source":{"subagent":"review"}}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"text":"Hi"}]}}
{"type":"response_item","payload":{"type":"function_call","name":"shell","call_id":"c","arguments":"{}"}}
{"type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"input_tokens":1}}}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"c","output":"Exit code: 2\nOutput:\nno"}}
{"type":"compacted","payload":{}}`

func TestEachFormatClaimsOnlyItsOwn(t *testing.T) {
	for text, want := range map[string]*format.Format{
		claudeRows: ClaudeCode, codexRows: Codex,
		"end of a row}\n" + codexRows:                                       Codex,
		`{"parentUuid":null,"isSidechain":false,"message":{"content":"iVBO`: ClaudeCode,
		`{"type":"summary","summary":"A title","leafUuid":"1"}`:             ClaudeCode,
		`{"display":"Hi","project":"/src","sessionId":"s"}`:                 nil,
		`{"name":"a","attributes":{"type":"session_meta","payload":{}}}`:    nil,
		`{"type":"note","text":"{\"type\":\"event_msg\",\"payload\":{}}"}`:  nil,
		"# Notes\n\nA row looks like this:\n":                               nil,
	} {
		for _, f := range []*format.Format{ClaudeCode, Codex} {
			if got := f.Claims([]byte(text)); got != (f == want) {
				t.Errorf("%s: claims %.60q is %t", f.Name, text, got)
			}
		}
	}
}

// lines is a format.File with a record on each line.
type lines struct {
	io.Reader
	text string
}

func (l lines) Records() iter.Seq[format.Record] {
	return func(yield func(format.Record) bool) {
		for line := range strings.Lines(l.text) {
			if !yield(format.Record{Form: format.JSON, Data: []byte(line)}) {
				return
			}
		}
	}
}

// A checker is a format.Sink that checks each span, and counts.
type checker struct {
	t             *testing.T
	spans, damage int
}

func (c *checker) Damage(format.Record, error) { c.damage++ }

func (c *checker) Deliver(batch *format.Batch) error {
	for _, s := range batch.Spans {
		if c.spans++; s.Span == (span.ID{}) || s.Trace == (span.TraceID{}) || s.End < s.Start {
			c.t.Errorf("a span has the key %v, and runs from %d to %d", s.Key, s.Start, s.End)
		}
		for _, a := range s.Attributes {
			if _, err := new(rawjson.Parser).Parse(a.Value.Str); strings.HasSuffix(a.Key, ".messages") && err != nil && len(a.Value.Str) < rawjson.LimitDepth {
				c.t.Errorf("%s is %s: %v", a.Key, a.Value.Str, err)
			}
		}
	}
	_, err := batch.Traces()
	return err
}

func TestWhatIsNoRowIsDamage(t *testing.T) {
	for f, rows := range map[*format.Format]string{ClaudeCode: claudeRows, Codex: codexRows} {
		sink, want := checker{t: t}, map[*format.Format]int{ClaudeCode: 3, Codex: 2}[f]
		if err := f.Read(lines{text: rows + "\n{\"resourceSpans\":[]}\n{\"type\":"}, &sink); err != nil || sink.spans != want || sink.damage != 2 {
			t.Errorf("%s: got %d spans, %d damaged rows and %v", f.Name, sink.spans, sink.damage, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(claudeRows)
	f.Add(codexRows)
	f.Fuzz(func(t *testing.T, text string) {
		for _, each := range []*format.Format{ClaudeCode, Codex} {
			each.Claims([]byte(text))
			if err := each.Read(lines{text: text}, &checker{t: t}); err != nil {
				t.Error(err)
			}
		}
	})
}
