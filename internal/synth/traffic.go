package synth

import (
	"encoding/binary"
	"encoding/hex"
	"io"
	"strconv"
)

// The shape of WriteTraffic's archive.
const (
	// SpansPerCall counts a trace's call, its root span and three queries.
	SpansPerCall = 5
	// CallsPerSession is also the traces of a conversation.
	CallsPerSession = 4
	// openSessions is how many conversations take turns.
	openSessions = 1000
	callsPerLine = 100
)

// WriteTraffic writes a web service's spans as OTLP/JSON lines, fast enough to feed a benchmark through a pipe. Each request is a
// trace with one small call to a model, which repeats the history of its session. Only the root span has the session's id.
func WriteTraffic(w io.Writer, calls int) error {
	var line trafficLine
	for first := 0; first < calls; first += callsPerLine {
		line = line[:0]
		line.add(`{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"web"}}]},"scopeSpans":[{"spans":[`)
		for call := first; call < min(first+callsPerLine, calls); call++ {
			line.addTrace(call)
		}
		line = line[:len(line)-1]
		line.add("]}]}]}\n")
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}

type trafficLine []byte

func (l *trafficLine) add(texts ...string) {
	for _, text := range texts {
		*l = append(*l, text...)
	}
}

// addID adds 16 hex digits that look random, and differ for each n.
func (l *trafficLine) addID(n int) {
	mixed := uint64(n+1) * 0x9e3779b97f4a7c15
	var id [8]byte
	binary.BigEndian.PutUint64(id[:], (mixed^mixed>>31)*0xbf58476d1ce4e5b9)
	*l = hex.AppendEncode(*l, id[:])
}

func (l *trafficLine) addTrace(call int) {
	turn := call / openSessions % CallsPerSession
	session := strconv.Itoa(call/(openSessions*CallsPerSession)*openSessions + call%openSessions)
	for query := range SpansPerCall - 2 {
		l.openSpan(call, 2+query, "SELECT")
		l.add(`{"key":"db.system.name","value":{"stringValue":"postgresql"}}]},`)
	}
	l.openSpan(call, 1, "chat")
	l.add(`{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},{"key":"gen_ai.provider.name","value":{"stringValue":"openai"}},`,
		`{"key":"gen_ai.request.model","value":{"stringValue":"gpt-4o-mini"}},`,
		`{"key":"gen_ai.response.id","value":{"stringValue":"chatcmpl-`, strconv.Itoa(call), `"}},`,
		`{"key":"gen_ai.usage.input_tokens","value":{"intValue":"`, strconv.Itoa(20+25*turn), `"}},`,
		`{"key":"gen_ai.usage.output_tokens","value":{"intValue":"9"}},{"key":"gen_ai.input.messages","value":{"stringValue":"[`)
	message := func(role, words string, turn int) {
		l.add(`{\"role\":\"`, role, `\",\"parts\":[{\"type\":\"text\",\"content\":\"`, words, session, "-", strconv.Itoa(turn), `\"}]}`)
	}
	for earlier := range turn {
		message("user", "Where is order ", earlier)
		l.add(",")
		message("assistant", "We have sent order ", earlier)
		l.add(",")
	}
	message("user", "Where is order ", turn)
	l.add(`]"}},{"key":"gen_ai.output.messages","value":{"stringValue":"[`)
	message("assistant", "We have sent order ", turn)
	l.add(`]"}}]},`)
	l.openSpan(call, 0, "POST /chat")
	l.add(`{"key":"session.id","value":{"stringValue":"s-`, session, `"}}]},`)
}

// openSpan adds span n of a call's trace, up to its first attribute. Span 0 is the root.
func (l *trafficLine) openSpan(call, n int, name string) {
	const firstStart, apart, length = 1_793_707_200e9, 10e6, 800e6
	l.add(`{"traceId":"`)
	l.addID(call)
	l.addID(^call)
	l.add(`","spanId":"`)
	if l.addID(call*SpansPerCall + n); n > 0 {
		l.add(`","parentSpanId":"`)
		l.addID(call * SpansPerCall)
	}
	start := firstStart + int64(call)*apart
	l.add(`","name":"`, name, `","startTimeUnixNano":"`)
	*l = strconv.AppendInt(*l, start, 10)
	l.add(`","endTimeUnixNano":"`)
	*l = strconv.AppendInt(*l, start+length, 10)
	l.add(`","attributes":[`)
}
