package frame

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/archive/otlp"
)

// EmptyFile is the Reason for a file with nothing but white space.
const EmptyFile = "empty"

// sniffBytes is how far into a file a first record is looked for.
const sniffBytes = 4 << 20

// readHead returns the start of a file. If that shows UTF-16, it has the window give UTF-8.
func readHead(w *window) []byte {
	head := w.need(readBytes)
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		fromUTF16 := func(r io.Reader) io.Reader {
			return transform.NewReader(r, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder())
		}
		open := w.ahead.open
		*w = window{
			ctx: w.ctx, source: fromUTF16(io.MultiReader(bytes.NewReader(head), w.source)),
			ahead: &lookahead{open: func() io.Reader { return fromUTF16(open()) }},
		}
		head = w.need(readBytes)
	}
	return head
}

// sniff picks the splitter for a file and, if a format with a Read claims the file, returns that too.
func sniff(w *window, formats []*format.Format, named bool) (splitter, *format.Format, error) {
	head := readHead(w)
	prefixed := &prefixedSplitter{w}
	_, unframed := element(head)
	unframed = unframed && bytes.IndexByte(head, tagScopes) >= 0 // JSON can start with the same byte, but never holds this one.
	switch {
	case StartsTar(head):
		return nil, nil, new(unread(nestedTar))
	// Python's console exporter prints its metrics as such a request.
	case otlp.OpensRequest(head) && !bytes.Contains(head[:min(len(head), otlp.OpeningBytes)], []byte(`"resource_metrics"`)):
		return newJSONSplitter(w, formats, true), nil, nil
	// The first four bytes of a request that opens with its resource can pass for a length.
	case prefixed.startsRecord(0) && (!unframed || prefixed.surelyStarts(0)):
		return prefixed, nil, nil
	case unframed:
		return &unframedSplitter{w}, nil, nil
	}
	if other := otherFile(head); other != nil {
		return nil, nil, other
	}
	return sniffText(w, formats, named)
}

// sniffText is sniff for a file whose first bytes did not settle it.
func sniffText(w *window, formats []*format.Format, named bool) (splitter, *format.Format, error) {
	head, prefixed := w.need(sniffBytes), &prefixedSplitter{w}
	text := withNulls(bytes.TrimLeft(head, blank+byteOrderMark))
	for _, f := range formats {
		if f.Read != nil && len(text) > 0 && f.Claims(text) {
			return newJSONSplitter(w, formats, false), f, nil
		}
	}
	switch {
	case len(text) == 0 && w.ended:
		return nil, nil, &UnknownError{Reason: EmptyFile, Empty: true}
	case bytes.IndexByte(head, 0) >= 0 && prefixed.find(1, len(head), true) >= 0:
		return prefixed, nil, nil
	case isPrinted(text, formats, named):
		return newPrintedSplitter(w, formats), nil, nil
	case len(text) == 0 || holdsJSON(text, formats, named):
		return newJSONSplitter(w, formats, true), nil, nil
	}
	unknown := Describe(head)
	// A program may print any amount of text before its first span.
	if named && !w.ended && bytes.IndexByte(head, 0) < 0 && skipToPrinted(w, formats) {
		return newPrintedSplitter(w, formats), nil, nil
	}
	return nil, nil, unknown
}

// holdsJSON tells whether text is telemetry in JSON, perhaps with damage before it.
// In a folder only OTLP may follow damage, and only one line of it, or every README with an example would be read.
func holdsJSON(text []byte, formats []*format.Format, named bool) bool {
	at, opens := otlp.FindList(text), text[0] == '{' || text[0] == '['
	if opens || named {
		return at >= 0 || claimed(formats, text) || opens && len(bytes.Trim(text, blank+"{}[],")) == 0
	}
	return at >= 0 && bytes.Count(bytes.TrimRight(text[:at], blank+"{"), []byte("\n")) == 0
}
