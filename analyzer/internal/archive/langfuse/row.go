package langfuse

import (
	"iter"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/jsonscan"
)

// limitNesting is how many objects may lie around an observation, as a page, a session and a trace do.
const limitNesting = 3

// A row is a JSON object or a line of CSV. Its keys are in lower case and have no underscores, since exports mix
// camelCase and snake_case. Null and empty values are left out.
type row map[string]cell

// A cell is a value as it stands in the file.
type cell struct {
	data []byte
	// quoted is true for a JSON string.
	quoted bool
}

func keyOf(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// readRow reads a JSON object. After an error the row has what came before it.
func readRow(data []byte) (row, error) {
	var s jsonscan.Scanner
	s.Reset(data)
	r := row{}
	for name := range s.Members() {
		key, quoted, start := keyOf(string(name)), s.Peek() == '"', s.Pos
		value, whole := skip(&s, start)
		if _, again := r[key]; !again && string(value) != `""` {
			r[key] = cell{value, quoted && whole}
		}
	}
	s.End()
	_, err := s.Err()
	return r, err
}

// skip returns the value at start or, if that is not whole, all that is left.
func skip(s *jsonscan.Scanner, start int) (value []byte, whole bool) {
	data := s.Data
	s.Skip()
	if _, err := s.Err(); err != nil {
		return data[min(start, len(data)):], false
	}
	return data[start:s.Pos], true
}

// has reports whether the row has any of the keys.
func (r row) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return r[key].data != nil })
}

// text returns what the first of the keys that the row has holds: a string's content, or any other value's JSON.
// Exports differ in whether they give JSON as it is or in a string.
func (r row) text(keys ...string) string {
	for _, key := range keys {
		if c := r[key]; c.quoted {
			return string(jsonscan.Unescape(c.data[1:]))
		} else if c.data != nil {
			return string(c.data)
		}
	}
	return ""
}

// objects yields the object under a key, or each object in the list there. It leaves out any other value, such as an id.
func (r row) objects(key string) iter.Seq[row] {
	return func(yield func(row) bool) {
		var s jsonscan.Scanner
		next := func() bool {
			opening, start := s.Peek(), s.Pos
			value, _ := skip(&s, start)
			if opening != '{' {
				return true
			}
			inner, _ := readRow(value) // Any error is that of the row around it too.
			return yield(inner)
		}
		if s.Reset(r[key].data); s.Peek() != '[' {
			next()
			return
		}
		for range s.Elements() {
			if !next() {
				return
			}
		}
	}
}

// holders are the keys under which traces and observations lie.
var holders = []string{"observations", "trace", "data", "traces"}

var observationTypes = []string{"GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL"}

func (r row) isObservation() bool {
	return r.has("id") && r.has("starttime") && r.has("type") && r.has("traceid", "projectid") && !r.has("spanid") &&
		(slices.Contains(observationTypes, r.text("type")) || r.has("parentobservationid", "usagedetails"))
}

func (r row) isTrace() bool {
	return r.has("id") && r.has("timestamp") && !r.has("traceid") &&
		(r.has("bookmarked", "htmlpath") || r.has("projectid", "public") && r.has("observations", "tags"))
}

// isLangfuse reports whether the row is a trace or an observation, holds one as its first, or is a page with none.
func (r row) isLangfuse(nesting int) bool {
	if r.isObservation() || r.isTrace() {
		return true
	}
	for _, key := range holders {
		for first := range r.objects(key) {
			if nesting > 0 && first.isLangfuse(nesting-1) {
				return true
			}
			break
		}
	}
	return len(r) == 2 && r.has("meta") && r.text("data") == "[]"
}
