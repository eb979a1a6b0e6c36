package flat

import (
	"bytes"
	"errors"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/lazy"
)

// secondKeys gives, by the first key of a span or a log record as Python prints it, the key after that.
var secondKeys = map[string]string{"name": "context", "body": "severity_number"}

// laterMembers are members near the end of those records, which show one whose start is lost.
var laterMembers = lazy.Regexp(`^"(kind": "SpanKind\.|resource": \{\s*"attributes": |schema_url": ")`)

// printed implements format.Format.Printed.
func printed(text []byte) format.Piece {
	if text[0] == '"' {
		if laterMembers().Match(text[:min(len(text), 64)]) {
			return format.Fragment
		}
		return format.NoPiece
	}
	var s jsonscan.Scanner
	s.Reset(text)
	s.Open('{', "an object")
	second := secondKeys[string(s.Key())]
	starts := second != ""
	if starts {
		s.Skip()
		starts = s.Next('}') && string(s.Key()) == second
	}
	if starts && second == "context" {
		starts = s.Open('{', "an object") && string(s.Key()) == "trace_id" && bytes.HasPrefix(s.Text(), []byte("0x"))
	}
	switch _, err := s.Err(); {
	case err == nil && starts:
		return format.Start
	// It broke off before it showed what it is. On one line, that is more likely JSON that the program shortened.
	case errors.Is(err, jsonscan.ErrCut), err != nil && second != "" && (text[1] == '\n' || text[1] == '\r'):
		return format.Fragment
	}
	return format.NoPiece
}
