package langfuse

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/lazy"
)

// CSV is the entry of Langfuse's CSV in the table of formats.
var CSV = &format.Format{Name: "Langfuse CSV", Claims: isHeader, Read: readCSV}

func isHeader(text []byte) bool {
	line, _, _ := bytes.Cut(text[:min(len(text), 1<<16)], []byte("\n"))
	r := row{}
	for _, key := range columnsOf(line) {
		r[key] = cell{data: line}
	}
	return r.isObservation() || r.isTrace()
}

func columnsOf(header []byte) (keys []string) {
	cells, _, err := splitRow(bytes.TrimPrefix(header, []byte("\ufeff")), true)
	if err != nil {
		return nil
	}
	for _, c := range cells {
		keys = append(keys, keyOf(string(c.data)))
	}
	return keys
}

func readCSV(file format.File, to format.Sink) error {
	var cells []cell
	var problem error
	rows := bufio.NewScanner(fullReader{file})
	rows.Buffer(make([]byte, 1<<16), format.LimitRecordBytes)
	rows.Split(func(data []byte, ended bool) (size int, _ []byte, _ error) {
		if cells, size, problem = splitRow(data, ended); size == 0 {
			return 0, nil, nil
		}
		return size, data[:size], nil
	})
	var columns []string
	place := format.Record{Line: 1, Recognized: true}
	for ; rows.Scan(); place.Line, place.Offset = place.Line+int64(bytes.Count(rows.Bytes(), []byte("\n"))), place.Offset+place.Size {
		place.Size = int64(len(rows.Bytes()))
		switch {
		case len(bytes.Trim(rows.Bytes(), "\ufeff, \t\r\n")) == 0:
			continue
		case columns == nil || keyOf(string(bytes.TrimPrefix(cells[0].data, []byte("\ufeff")))) == columns[0] && isHeader(rows.Bytes()):
			columns = columnsOf(rows.Bytes()) // Files that were joined have several headers.
			continue
		case problem == nil && len(cells) != len(columns):
			problem = fmt.Errorf("the row has %d cells, and the header %d", len(cells), len(columns))
		}
		var c converter
		if problem == nil {
			problem = c.add(rowOf(columns, cells), "", 0)
		}
		if problem != nil {
			to.Damage(place, problem)
		} else if err := to.Deliver(&c.batch); err != nil {
			return err
		}
	}
	if errors.Is(rows.Err(), bufio.ErrTooLong) {
		place.Size = format.LimitRecordBytes
		to.Damage(place, fmt.Errorf("the row is past the limit of %d MiB, and the rest of the file was not read", format.LimitRecordBytes>>20))
	}
	return nil
}

// A fullReader fills each buffer, so that a large row is searched only as often as its buffer doubles.
type fullReader struct{ io.Reader }

func (r fullReader) Read(p []byte) (int, error) { return io.ReadFull(r.Reader, p) }

func rowOf(columns []string, cells []cell) row {
	r := row{}
	for i, c := range cells {
		// Many versions write each string as JSON, with its quotes.
		c.quoted = bytes.HasPrefix(c.data, []byte(`"`)) && bytes.HasSuffix(c.data, []byte(`"`)) && json.Valid(c.data)
		if !r.has(columns[i]) && !slices.Contains([]string{"", `""`, "null"}, string(c.data)) {
			r[columns[i]] = c
		}
	}
	return r
}

// jsonCell matches a cell as older versions write a string with quotes and no comma: as JSON, which is not CSV.
// It is why package csv cannot read these files.
var jsonCell = lazy.Regexp(`^("(?:[^",\\\n]|\\[^",\n])*\\"(?:[^",\\\n]|\\[^,\n])*")(?:[,\r\n]|$)`)

// splitRow returns the cells and the size of the row that data begins with. The size is 0 if more data is needed.
func splitRow(data []byte, ended bool) (cells []cell, size int, err error) {
	for rest := data; len(data) > 0; rest = rest[1:] {
		var text []byte
		if match := jsonCell().FindSubmatch(rest); match != nil {
			text, rest = match[1], rest[len(match[1]):]
		} else if bytes.HasPrefix(rest, []byte(`"`)) {
			if text, rest = unquote(rest[1:]); rest == nil {
				err = jsonscan.ErrCut
			}
		}
		end := bytes.IndexAny(rest, ",\n")
		if end < 0 && !ended {
			break
		} else if end < 0 {
			end = len(rest)
		}
		if after := bytes.TrimSuffix(rest[:end], []byte("\r")); text == nil {
			text = after
		} else if len(after) > 0 {
			err = errors.New("a cell goes on after its closing quote")
		}
		if cells, rest = append(cells, cell{data: text}), rest[end:]; len(rest) == 0 || rest[0] == '\n' {
			return cells, len(data) - max(len(rest)-1, 0), err
		}
	}
	return nil, 0, nil
}

// unquote reads a cell from after its opening quote, and returns what follows its closing one, or nil if it has none.
func unquote(data []byte) (text, rest []byte) {
	for text = []byte{}; ; text, data = append(text, '"'), rest[1:] {
		before, after, closed := bytes.Cut(data, []byte(`"`))
		if text, rest = append(text, before...), after; !closed || !bytes.HasPrefix(rest, []byte(`"`)) {
			return text, rest
		}
	}
}
