package frame

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/archive/otlp"
	"github.com/spanmend/spanmend/internal/jsonscan"
)

const (
	blank         = " \t\r\n"
	byteOrderMark = "\ufeff"
	// limitWholeBytes is the size past which a request is read element by element.
	limitWholeBytes = 24 << 20
	// rescans is how many damaged records may lie inside each other and still be searched for whole ones.
	rescans = 4
	// midLine is the indent of a position that has more than white space before it on its line.
	midLine = -1
)

// A jsonSplitter reads objects on lines, glued, pretty-printed or in an array, in any mix.
type jsonSplitter struct {
	w       *window
	formats []*format.Format
	// whole and largest are limitWholeBytes and format.LimitRecordBytes.
	whole, largest int
	// lines allows records of the form format.Line, which saves scanning here what a decoder scans anyway.
	lines bool
	// indent is the position's column, or midLine.
	indent int

	// These say what is open around the position, outermost first: an array of requests,
	// a number of objects of a request that is not taken whole, and that request's list.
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

func newJSONSplitter(w *window, formats []*format.Format, lines bool) *jsonSplitter {
	return &jsonSplitter{w: w, formats: formats, whole: limitWholeBytes, largest: format.LimitRecordBytes, lines: lines, scanner: jsonscan.Scanner{NonFinite: true}}
}

// SplitLine yields the objects and the damage that a record of the form format.Line really holds.
func SplitLine(line format.Record, formats []*format.Format) iter.Seq[format.Record] {
	return func(yield func(format.Record) bool) {
		j := newJSONSplitter(&window{buffer: line.Data, offset: line.Offset, newlines: line.Line - 1, ended: true}, formats, false)
		for r, ok := j.next(); ok && yield(r); {
			r, ok = j.next()
		}
	}
}

func (j *jsonSplitter) next() (format.Record, bool) {
	for {
		head := j.skipBlank()
		r := format.Record{Line: j.w.newlines + 1, Offset: j.w.offset, List: j.list}
		switch {
		case len(head) == 0 && j.inArray, j.objects > 0 && (len(head) == 0 || otlp.OpensRequest(head)):
			j.inArray, j.objects, j.list = j.inArray && len(head) > 0, 0, ""
			if !j.damaged {
				r.Err = errors.New("the list before this place is not closed, so records may be missing")
				return r, true
			}
		case len(head) == 0:
			return r, false
		case j.skipPunctuation(head):
			j.indent = midLine
		case j.objects > 0 && j.list == "":
			if size, err := j.member(); err != nil {
				return j.skipDamage(r, size, err), true
			}
		case head[0] != '{':
			return j.skipDamage(r, 0, format.ErrNoObject), true
		case j.object(&r):
			return r, true
		}
	}
}

// skipBlank skips white space and byte order marks, which concatenated files have in their middle.
func (j *jsonSplitter) skipBlank() (head []byte) {
	for {
		head = j.w.need(otlp.OpeningBytes)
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
		j.w.skip(n)
	}
}

// skipPunctuation skips a comma or a bracket that stands between records.
func (j *jsonSplitter) skipPunctuation(head []byte) bool {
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
	j.w.skip(1)
	return true
}

// opensArray tells an array of objects from a line of a log that starts with a bracket.
func opensArray(head []byte) bool {
	rest := bytes.TrimLeft(head[1:], blank)
	return len(rest) == 0 || rest[0] == '{' || rest[0] == ']'
}

// object takes the object at the position as a record or as damage, or else steps into it.
func (j *jsonSplitter) object(r *format.Record) bool {
	w := j.w
	r.Recognized = otlp.OpensRequest(w.rest())
	if size := j.line(); size > 0 {
		r.Form, r.Data, r.Size = format.Line, w.rest()[:size], int64(size)
		w.skip(size)
		return true
	}
	limit := j.whole
	if j.list != "" {
		limit = j.largest
	}
	size, err := j.scan(limit, (*jsonscan.Scanner).Skip)
	// In a download that is cut short, the traces before the cut are whole.
	cutDownload := errors.Is(err, jsonscan.ErrCut) && j.isDownload(w.rest()[:size])
	if (errors.Is(err, errTooLarge) || cutDownload) && j.list == "" {
		if j.scanner.Reset(w.rest()[:size]); j.hasList(&j.scanner) {
			j.objects, j.damaged, j.indent = 1, false, midLine
			w.skip(1)
			return false
		}
		size, err = j.scan(j.largest, (*jsonscan.Scanner).Skip)
	}
	if err != nil {
		*r = j.skipDamage(*r, size, err)
		return true
	}
	r.Form, r.Data, r.Size = format.JSON, withNulls(w.rest()[:size]), int64(size)
	w.skipText(size)
	j.indent, j.lastSize = midLine, size
	return true
}

// withNulls returns text with null for each NaN or infinity in its first value. Python writes them, though JSON
// has neither, and in a dataframe NaN stands for every missing value.
func withNulls(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return text
	}
	s := jsonscan.Scanner{Data: text, Editing: true, NonFinite: true}
	s.Skip()
	s.Pos = len(text)
	return s.AppendEdited(nil, 0)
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
		if at := lineEnd(data[searched:], searched); at >= 0 {
			end = searched + at
		} else if len(data) == searched {
			end = searched
		} else if searched = len(data); searched == j.whole {
			return 0
		}
	}
	data := j.w.need(end + otlp.OpeningBytes)
	line, after := bytes.TrimRight(data[:end], blank), bytes.TrimLeft(data[end:], blank)
	if line[len(line)-1] != '}' || len(after) > 0 && (after[0] == ',' || after[0] == ']' || after[0] == '}') {
		return 0
	}
	return len(line)
}

// lineEnd finds the first line end in the next part of a line, of which so many bytes had none.
// Most parts of a long line have none either, and bytes.Count shows that in little more than half the time.
func lineEnd(part []byte, searched int) int {
	if searched > 0 && bytes.Count(part, []byte("\n")) == 0 {
		return -1
	}
	return bytes.IndexByte(part, '\n')
}

// scan runs read at the position, on more and more of the file while it runs
// out of data. It returns how far read came, whether or not that ended in an error.
func (j *jsonSplitter) scan(limit int, read func(*jsonscan.Scanner)) (int, error) {
	defer j.scanner.Reset(nil)
	measured := j.w.ahead == nil
	for want := min(j.lastSize+min(j.lastSize/2, minBufferBytes), j.whole+1); ; {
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
		if want > j.whole && limit > j.whole && !measured {
			size := j.w.ahead.measure(j.w.offset, limit)
			if size > limit {
				return len(data), errTooLarge
			}
			want, measured = max(want, size+1), true
		}
	}
}

// isList tells whether key names an array whose elements are records in themselves.
func (j *jsonSplitter) isList(key string) bool {
	return otlp.IsList(key) || key != "" && slices.ContainsFunc(j.formats, func(f *format.Format) bool { return f.List == key })
}

// isDownload tells whether text starts a file that is one object with all traces in a List, as Jaeger's is.
func (j *jsonSplitter) isDownload(text []byte) bool {
	return slices.ContainsFunc(j.formats, func(f *format.Format) bool { return f.List != "" && f.Claims(text) })
}

// claimed tells whether text is in any of the formats.
func claimed(formats []*format.Format, text []byte) bool {
	return slices.ContainsFunc(formats, func(f *format.Format) bool { return f.Claims(text) })
}

// hasList tells whether an object that runs past the end of the data has a list of records in that much of it.
func (j *jsonSplitter) hasList(s *jsonscan.Scanner) bool {
	for key := range s.Members() {
		switch name := string(key); {
		case j.isList(name) && s.Peek() == '[':
			return true
		case !otlp.Wraps(name) || s.Peek() != '{':
			s.Skip()
		case j.hasList(s):
			return true
		}
	}
	return false
}

// member skips a member of a large request, or steps into it.
func (j *jsonSplitter) member() (int, error) {
	var list string
	var wrapper bool
	size, err := j.scan(j.largest, func(s *jsonscan.Scanner) {
		list, wrapper = "", false
		switch key := string(s.Key()); {
		case j.isList(key) && s.Peek() == '[':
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
		j.w.skipText(size)
	}
	return size, err
}

// skipDamage marks the record at the position as damaged, after a scan of it failed at the given byte, and moves to the next.
func (j *jsonSplitter) skipDamage(r format.Record, failedAfter int, cause error) format.Record {
	w := j.w
	failedLine := r.Line + int64(bytes.Count(w.rest()[:failedAfter], []byte("\n")))
	atLineEnd := bytes.HasPrefix(w.rest()[failedAfter:], []byte("\r\n"))
	// A crash can leave zeros in place of a file's last bytes.
	scanned, atZero := w.rest()[:failedAfter], bytes.HasPrefix(w.rest()[failedAfter:], []byte{0})
	r.Recognized = r.Recognized || claimed(j.formats, scanned)
	// The scan of a cut record may have run through whole records after it, so the search starts inside it.
	from := 1
	if j.nested++; r.Offset >= j.failedAt {
		j.nested = 0
	}
	if j.nested >= rescans {
		from = max(1, failedAfter-otlp.OpeningBytes)
	}
	j.failedAt, j.damaged = max(j.failedAt, r.Offset+int64(failedAfter)), true
	w.skipText(from)
	j.resume()

	r.Form, r.Size = format.Damaged, w.offset-r.Offset
	switch {
	case errors.Is(cause, format.ErrNoObject) || errors.Is(cause, errTooLarge):
		r.Err = cause
	case errors.Is(cause, jsonscan.ErrCut) || atLineEnd || int64(failedAfter) >= r.Size:
		r.Err = jsonscan.ErrCut
	case failedLine > r.Line:
		r.Err = fmt.Errorf("%w on line %d", cause, failedLine)
	default:
		r.Err = fmt.Errorf("%w at byte %d of the record", cause, failedAfter)
	}
	if errors.Is(r.Err, jsonscan.ErrCut) || atZero {
		r.Cut, r.Data = format.JSON, scanned[:min(int64(failedAfter), r.Size)]
	}
	return r
}

// resume moves to the next request, the next element of a list, or the next line
// that opens an object no deeper than the damaged one did, whichever comes first.
func (j *jsonSplitter) resume() {
	w, deepest := j.w, min(max(j.indent, 0), otlp.OpeningBytes/2)
	for j.indent = midLine; ; {
		data := w.need(readBytes)
		stretch := len(data)
		if !w.ended {
			stretch -= otlp.OpeningBytes
		}
		for at, c := range data[:stretch] {
			if c == '{' && (otlp.OpensRequest(data[at:]) || j.list != "" && otlp.OpensElement(data[at:])) {
				w.skipText(at)
				return
			}
			if c == '\n' && opensLine(data[at+1:], deepest) {
				w.skipText(at)
				if data[at+1] == '{' && deepest > 0 {
					j.objects, j.list = 0, ""
				}
				return
			}
		}
		if w.skipText(stretch); w.ended && len(w.rest()) == 0 {
			return
		}
	}
}

func opensLine(line []byte, deepest int) bool {
	text := bytes.TrimLeft(line[:min(len(line), deepest+1)], " \t")
	return len(text) > 0 && text[0] == '{'
}
