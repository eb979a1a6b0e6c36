package frame

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/archive/jaeger"
	"github.com/spanmend/spanmend/analyzer/internal/archive/otlp"
	"github.com/spanmend/spanmend/internal/jsonscan"
)

const (
	blank         = " \t\r\n"
	byteOrderMark = "\ufeff"
	// limitWholeBytes is the size past which a request is read element by element.
	limitWholeBytes = 24 << 20
	// openingBytes is room for a request's brace, first key and bracket, however they are indented.
	openingBytes = 256
	// rescans is how many damaged records may lie inside each other and still be searched for whole ones.
	rescans = 4
	// midLine is the indent of a position that has more than white space before it on its line.
	midLine = -1
)

// A jsonSplitter reads objects on lines, glued, pretty-printed or in an array, in any mix.
type jsonSplitter struct {
	w *window
	// whole and largest are limitWholeBytes and LimitRecordBytes.
	whole, largest int
	// lines allows a Line to stand for what it holds, which saves scanning it here.
	lines bool
	// indent is the position's column, or midLine.
	indent int

	// The position is inside an array of requests, then inside so many objects
	// of a request that is too large to take whole, then inside its list.
	inArray bool
	objects int
	list    string
	// damaged is true if a bracket that closes one of those may have been lost with a damaged record.
	damaged bool

	scanner jsonscan.Scanner
	// lastSize is a guess at the size of the next value.
	lastSize int
	// failedAt is the furthest offset at which a scan has failed, and nested counts the failures since that started before it.
	failedAt int64
	nested   int
}

func newJSONSplitter(w *window) *jsonSplitter {
	return &jsonSplitter{w: w, whole: limitWholeBytes, largest: LimitRecordBytes, lines: true}
}

func (j *jsonSplitter) next() (Record, bool) {
	for {
		head := j.passBlank()
		r := Record{Line: j.w.newlines + 1, Offset: j.w.offset, List: j.list}
		switch {
		case len(head) == 0 && j.inArray, j.objects > 0 && (len(head) == 0 || opensRequest(head)):
			j.inArray, j.objects, j.list = j.inArray && len(head) > 0, 0, ""
			if !j.damaged {
				r.Problem = "the list before this place is not closed, so records may be missing"
				return r, true
			}
		case len(head) == 0:
			return r, false
		case j.passPunctuation(head):
			j.indent = midLine
		case j.objects > 0 && j.list == "":
			if size, err := j.member(); err != nil {
				return j.lose(r, size, err), true
			}
		case head[0] != '{':
			return j.lose(r, 0, errNoObject), true
		case j.object(&r):
			return r, true
		}
	}
}

var (
	errNoObject = errors.New("not a JSON object")
	errTooLarge = errors.New(problemTooLarge)
)

// passBlank passes white space and byte order marks, which files that were joined have in their middle.
func (j *jsonSplitter) passBlank() (head []byte) {
	for {
		head = j.w.need(openingBytes)
		n := 0
		for ; n < len(head) && (head[n] == ' ' || head[n] == '\t' || head[n] == '\r' || head[n] == '\n'); n++ {
			if head[n] == '\n' {
				j.w.newlines++
				j.indent = 0
			} else if j.indent != midLine {
				j.indent++
			}
		}
		if n == 0 && bytes.HasPrefix(head, []byte(byteOrderMark)) {
			n = len(byteOrderMark)
		}
		if n == 0 {
			return head
		}
		j.w.pass(n)
	}
}

// passPunctuation passes a comma or a bracket that stands between records.
func (j *jsonSplitter) passPunctuation(head []byte) bool {
	switch c := head[0]; {
	case c == ',':
	case c == ']' && j.list != "":
		j.list = ""
	case c == '}' && j.objects > 0 && j.list == "":
		j.objects--
	case c == ']' && j.objects == 0 && (j.inArray || j.damaged):
		j.inArray = false
	case c == '[' && j.objects == 0 && opensArray(head):
		j.inArray, j.damaged = true, false
	default:
		return false
	}
	j.w.pass(1)
	return true
}

// opensArray tells an array of objects from a line of a log that starts with a bracket.
func opensArray(head []byte) bool {
	rest := bytes.TrimLeft(head[1:], blank)
	return len(rest) == 0 || rest[0] == '{' || rest[0] == ']'
}

// object takes the object at the position as a record or as damage, or else steps into it.
func (j *jsonSplitter) object(r *Record) bool {
	w := j.w
	r.Known = opensRequest(w.rest())
	if size := j.line(); size > 0 {
		r.Form, r.Data, r.Size = Line, w.rest()[:size], int64(size)
		w.pass(size)
		return true
	}
	limit := j.whole
	if j.list != "" {
		limit = j.largest
	}
	size, err := j.scan(limit, (*jsonscan.Scanner).Skip)
	// A download from Jaeger is one object, and the traces before a cut are whole.
	cutDownload := errors.Is(err, jsonscan.ErrCut) && jaeger.Resembles(w.rest()[:size])
	if (errors.Is(err, errTooLarge) || cutDownload) && j.list == "" {
		if j.scanner.Reset(w.rest()[:size]); hasList(&j.scanner) {
			j.objects, j.damaged, j.indent = 1, false, midLine
			w.pass(1)
			return false
		}
		size, err = j.scan(j.largest, (*jsonscan.Scanner).Skip)
	}
	if err != nil {
		*r = j.lose(*r, size, err)
		return true
	}
	r.Form, r.Data, r.Size = JSON, w.rest()[:size], int64(size)
	w.passText(size)
	j.indent, j.lastSize = midLine, size
	return true
}

// line returns the size of the rest of the line if that looks like one record, and else 0.
func (j *jsonSplitter) line() int {
	if !j.lines || j.indent == midLine || j.inArray || j.objects > 0 {
		return 0
	}
	end := -1
	for searched := 0; end < 0; {
		data := j.w.need(searched + 1)
		data = data[:min(len(data), j.whole)]
		if at := bytes.IndexByte(data[searched:], '\n'); at >= 0 {
			end = searched + at
		} else if len(data) == searched {
			end = searched
		} else if searched = len(data); searched == j.whole {
			return 0
		}
	}
	data := j.w.need(end + openingBytes)
	line, after := bytes.TrimRight(data[:end], blank), bytes.TrimLeft(data[end:], blank)
	if line[len(line)-1] != '}' || len(after) > 0 && (after[0] == ',' || after[0] == ']' || after[0] == '}') {
		return 0
	}
	return len(line)
}

// scan runs read at the position, on more and more of the file while it runs
// out of data. It returns how far read came, whether or not that ended in an error.
func (j *jsonSplitter) scan(limit int, read func(*jsonscan.Scanner)) (int, error) {
	defer j.scanner.Reset(nil)
	for want := j.lastSize + min(j.lastSize/2, leastBytes); ; {
		data := j.w.need(min(want, limit+1))
		data = data[:min(len(data), limit+1)]
		ended := j.w.ended && len(data) == len(j.w.rest())
		j.scanner.Reset(data)
		read(&j.scanner)
		pos, err := j.scanner.Err()
		switch {
		case err == nil && (ended || j.scanner.Pos < len(data)):
			return j.scanner.Pos, nil
		case err != nil && (ended || !errors.Is(err, jsonscan.ErrCut)):
			return pos, err
		case len(data) > limit:
			return len(data), errTooLarge
		}
		want = len(data) + max(len(data)/2, readBytes)
	}
}

func isList(key string) bool { return otlp.SignalOf(key) != otlp.None || key == jaeger.List }

// hasList tells whether an object that runs past the end of the data has a list of records in that much of it.
func hasList(s *jsonscan.Scanner) bool {
	for key := range s.Members() {
		switch name := string(key); {
		case isList(name) && s.Peek() == '[':
			return true
		case !otlp.Wraps(name) || s.Peek() != '{':
			s.Skip()
		case hasList(s):
			return true
		}
	}
	return false
}

// member passes a member of a large request, or steps into it.
func (j *jsonSplitter) member() (int, error) {
	var list string
	var wrapper bool
	size, err := j.scan(j.largest, func(s *jsonscan.Scanner) {
		list, wrapper = "", false
		switch key := string(s.Key()); {
		case isList(key) && s.Peek() == '[':
			list = key
			s.Pos++
		case otlp.Wraps(key) && s.Peek() == '{':
			wrapper = true
			s.Pos++
		default:
			s.Skip()
		}
	})
	if err == nil {
		if j.list, j.indent = list, midLine; wrapper {
			j.objects++
		}
		j.w.passText(size)
	}
	return size, err
}

// lose gives up the record at the position, in which a scan failed after so many bytes, and moves to the next.
func (j *jsonSplitter) lose(r Record, failedAfter int, cause error) Record {
	w := j.w
	failedLine := r.Line + int64(bytes.Count(w.rest()[:failedAfter], []byte("\n")))
	atLineEnd := bytes.HasPrefix(w.rest()[failedAfter:], []byte("\r\n"))
	r.Known = r.Known || jaeger.Resembles(w.rest()[:failedAfter])
	// A cut record may have swallowed whole ones before it failed, so the search starts inside it.
	from := 1
	if j.nested++; r.Offset >= j.failedAt {
		j.nested = 0
	}
	if j.nested >= rescans {
		from = max(1, failedAfter-openingBytes)
	}
	j.failedAt, j.damaged = max(j.failedAt, r.Offset+int64(failedAfter)), true
	w.passText(from)
	j.resume()

	r.Form, r.Size = Lost, w.offset-r.Offset
	switch {
	case errors.Is(cause, errNoObject) || errors.Is(cause, errTooLarge):
		r.Problem = cause.Error()
	case errors.Is(cause, jsonscan.ErrCut) || atLineEnd || int64(failedAfter) >= r.Size:
		r.Problem = jsonscan.ErrCut.Error()
	case failedLine > r.Line:
		r.Problem = fmt.Sprintf("%v on line %d", cause, failedLine)
	default:
		r.Problem = fmt.Sprintf("%v at byte %d of the record", cause, failedAfter)
	}
	return r
}

// resume moves to the next request, the next element of a list, or the next line
// that opens an object no deeper than the damaged one did, whichever comes first.
func (j *jsonSplitter) resume() {
	w, deepest := j.w, min(max(j.indent, 0), openingBytes/2)
	for j.indent = midLine; ; {
		data := w.need(readBytes)
		stretch := len(data)
		if !w.ended {
			stretch -= openingBytes
		}
		for at, c := range data[:stretch] {
			if c == '{' && (opensRequest(data[at:]) || j.list != "" && opensElement(data[at:])) {
				w.passText(at)
				return
			}
			if c == '\n' && opensLine(data[at+1:], deepest) {
				w.passText(at)
				if data[at+1] == '{' && deepest > 0 {
					j.objects, j.list = 0, ""
				}
				return
			}
		}
		if w.passText(stretch); w.ended && len(w.rest()) == 0 {
			return
		}
	}
}

func opensLine(line []byte, deepest int) bool {
	text := bytes.TrimLeft(line[:min(len(line), deepest+1)], " \t")
	return len(text) > 0 && text[0] == '{'
}

// firstKey returns the first key of the object that data starts with, and the byte that its value starts with.
func firstKey(data []byte) (key []byte, value byte) {
	rest, object := bytes.CutPrefix(data[:min(len(data), openingBytes)], []byte("{"))
	rest, quoted := bytes.CutPrefix(bytes.TrimLeft(rest, blank), []byte(`"`))
	if !object || !quoted {
		return nil, 0
	}
	key, rest, _ = bytes.Cut(rest, []byte(`"`))
	rest, colon := bytes.CutPrefix(bytes.TrimLeft(rest, blank), []byte(":"))
	if rest = bytes.TrimLeft(rest, blank); !colon || len(rest) == 0 {
		return nil, 0
	}
	return key, rest[0]
}

// opensRequest tells whether data starts with a request. No string
// inside a record can look like that, since its quotes would be escaped.
func opensRequest(data []byte) bool {
	key, value := firstKey(data)
	return value == '[' && otlp.SignalOf(string(key)) != otlp.None
}

// opensElement tells whether data starts with an element of a request's list.
func opensElement(data []byte) bool {
	key, value := firstKey(data)
	return value == '{' && string(key) == "resource"
}

// findList returns the position of the first key in text that names a request's list, or -1.
func findList(text []byte) int {
	for at := 0; ; at++ {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 {
			return -1
		}
		at += quote
		key, rest, _ := bytes.Cut(text[at+1:min(len(text), at+openingBytes)], []byte(`"`))
		if otlp.SignalOf(string(key)) != otlp.None && bytes.HasPrefix(bytes.TrimLeft(rest, blank), []byte(":")) {
			return at
		}
	}
}
