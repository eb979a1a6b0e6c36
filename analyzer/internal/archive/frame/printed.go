package frame

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/archive/otlp"
	"github.com/spanmend/spanmend/internal/jsonscan"
)

// pieceBytes is how much text a format is first shown to tell a piece of its records.
const pieceBytes = readBytes / 2

var errNoStart = errors.New("the end of a record whose start is missing")

// A printedSplitter reads a program's output, in which an exporter's records lie among any other text.
// That text is no damage, unless it is a piece of such a record.
type printedSplitter struct {
	json *jsonSplitter
	// after is the place after the last of the exporter's records, where one without a start may have begun.
	after format.Record
}

func newPrintedSplitter(w *window, formats []*format.Format) *printedSplitter {
	return &printedSplitter{json: newJSONSplitter(w, formats, false), after: format.Record{Line: w.newlines + 1, Offset: w.offset}}
}

func (p *printedSplitter) next() (format.Record, bool) {
	for w := p.json.w; skipTo(w, `{"`, func() bool { return true }); w.skip(1) {
		r := format.Record{Line: w.newlines + 1, Offset: w.offset}
		piece := pieceAt(w, p.json.formats)
		if w.rest()[0] == '"' {
			if piece == format.NoPiece {
				continue
			}
			return p.skipDamage(p.after, errNoStart), true
		}
		// Inside the program's broken JSON, scanning at each brace would take quadratic time.
		if piece != format.Start && r.Offset < p.json.failedAt {
			continue
		}
		size, err := p.json.scan(format.LimitRecordBytes, (*jsonscan.Scanner).Skip)
		if err == nil {
			r.Form, r.Data, r.Size, r.Incidental = format.JSON, withNulls(w.rest()[:size]), int64(size), piece != format.Start
			if w.skipText(size); !r.Incidental {
				p.after.Line, p.after.Offset = w.newlines+1, w.offset
			}
			return r, true
		}
		p.json.failedAt = r.Offset + int64(size)
		if piece == format.NoPiece {
			continue
		}
		if !errors.Is(err, jsonscan.ErrCut) && !errors.Is(err, errTooLarge) {
			err = fmt.Errorf("the record is cut, or other output breaks into it, on line %d", r.Line+int64(bytes.Count(w.rest()[:size], []byte("\n"))))
		}
		return p.skipDamage(r, err), true
	}
	return format.Record{}, false
}

// skipDamage lists as damaged all from r to the next start of a record.
func (p *printedSplitter) skipDamage(r format.Record, cause error) format.Record {
	w := p.json.w
	w.skip(1)
	skipTo(w, "{", func() bool { return pieceAt(w, p.json.formats) == format.Start })
	r.Size, r.Err, r.Recognized = w.offset-r.Offset, cause, true
	return r
}

// pieceAt tells what the text at the position, which is a brace or a quote, is to any format.
func pieceAt(w *window, formats []*format.Format) (piece format.Piece) {
	if otlp.OpensRequest(w.peek(0, pieceBytes)) {
		return format.Start
	}
	for _, f := range formats {
		if f.Printed == nil {
			continue
		}
		found := f.Printed(w.peek(0, pieceBytes))
		if found == format.Fragment {
			found = f.Printed(w.peek(0, sniffBytes)) // A log record's body comes before the keys that show what it is.
		}
		piece = max(piece, found)
	}
	return piece
}

// skipToPrinted moves to the next record that shows the file to be a program's output, which an OTLP request does not.
func skipToPrinted(w *window, formats []*format.Format) bool {
	return skipTo(w, "{", func() bool { return pieceAt(w, formats) == format.Start && !otlp.OpensRequest(w.rest()) })
}

// skipTo moves to the next of the given bytes at which found is true, or else to the end of the file.
func skipTo(w *window, anyOf string, found func() bool) bool {
	for len(w.need(pieceBytes)) > 0 {
		at := bytes.IndexAny(w.rest(), anyOf)
		if at < 0 {
			w.skipText(len(w.rest()))
			continue
		}
		if w.skipText(at); found() {
			return true
		}
		w.skip(1)
	}
	return false
}

// isPrinted tells whether the start of a file is a program's output with an exporter's record in it. A record
// inside a JSON document is not that, and in a folder neither is one in a block of code, as a README has it.
func isPrinted(text []byte, formats []*format.Format, named bool) bool {
	w := &window{buffer: text, ended: true}
	if !skipToPrinted(w, formats) {
		return false
	}
	before := bytes.TrimRight(text[:w.pos], blank)
	var s jsonscan.Scanner
	s.Reset(text[:w.pos+1])
	s.Skip()
	_, err := s.Err()
	inDocument := errors.Is(err, jsonscan.ErrCut) && len(before) > 0
	return !inDocument && (named || !followsCodeFence(before))
}

// followsCodeFence is true if text ends with the line that opens a block of code in Markdown.
func followsCodeFence(text []byte) bool {
	return bytes.HasPrefix(text[bytes.LastIndexByte(text, '\n')+1:], []byte("```")) && bytes.Count(text, []byte("```"))%2 == 1
}
