package outcomes

import (
	"encoding/csv"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/spanmend/spanmend/internal/span"
)

// limitTitleLines is how many lines may stand above the header.
const limitTitleLines = 100

// parseCSV returns a result for each id of a table, in the order of the file.
func parseCSV(text string) ([]*result, error) {
	head, body, err := findHeader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	if err != nil {
		return nil, err
	}
	results, err := head.readRows(body, false)
	if errors.Is(err, csv.ErrBareQuote) || errors.Is(err, csv.ErrQuote) {
		// Files written without a CSV library leave the quotes in their fields as they are.
		results, err = head.readRows(body, true)
	}
	if err == nil && len(results) == 0 {
		return nil, fmt.Errorf("line %d: the header has no rows under it", head.line)
	}
	return results, err
}

// A header is the file's header line. trace, conversation and success are the indexes of those columns, or -1.
type header struct {
	line                         int
	separator                    rune
	names                        []string
	trace, conversation, success int
}

// findHeader returns the first line that names an id column and the success column, and the text below it.
func findHeader(text string) (header, string, error) {
	for number := 1; number <= limitTitleLines+1 && text != ""; number++ {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		for _, separator := range ",\t;|" {
			head := header{line: number, separator: separator}
			fields, _ := head.newReader(line, true).Read() // A line that does not parse has no names, so it is no header.
			head.names = columnNames(fields)
			head.trace, head.conversation = slices.Index(head.names, "traceid"), slices.Index(head.names, "conversationid")
			head.success = slices.Index(head.names, "success")
			if head.success >= 0 && max(head.trace, head.conversation) >= 0 {
				return head, text, head.checkUnique(fields)
			}
		}
	}
	return header{}, "", errors.New("no header found: an outcomes file is JUnit XML, or CSV or TSV with a `success` column and a `trace_id` or `conversation_id` column")
}

// columnNames keeps only letters and digits, in lower case, so that "Trace ID" is trace_id.
func columnNames(fields []string) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, field)
	}
	return names
}

func (h header) checkUnique(fields []string) error {
	for _, column := range []int{h.trace, h.conversation, h.success} {
		if column >= 0 && slices.Contains(h.names[column+1:], h.names[column]) {
			return fmt.Errorf("line %d: two columns are named %q; rename one", h.line, trim(fields[column]))
		}
	}
	return nil
}

func (h header) newReader(text string, bareQuotes bool) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord = h.separator, bareQuotes, -1
	reader.TrimLeadingSpace = h.separator != '\t'
	return reader
}

func (h header) readRows(body string, bareQuotes bool) ([]*result, error) {
	read := rows{byID: map[key]*result{}}
	reader := h.newReader(body, bareQuotes)
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return read.results, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		line += h.line
		if bareQuotes && strings.Contains(strings.TrimRight(strings.Join(fields, ""), "\n"), "\n") {
			return nil, fmt.Errorf("line %d: a quote opens here and swallows the next line; close it, or double the quotes inside the field", line)
		}
		if err := h.addRow(&read, fields, line); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func (h header) addRow(into *rows, fields []string, line int) error {
	field := func(column int) string {
		if column < 0 || column >= len(fields) {
			return ""
		}
		return trim(fields[column])
	}
	trace, conversation, success := field(h.trace), field(h.conversation), field(h.success)
	row := &result{line: line, outcome: parseOutcome(success)}
	switch {
	case trace+conversation+success == "", strings.HasPrefix(field(0), "#") && success == "":
		return nil // An empty row or a comment.
	case strings.EqualFold(success, "success") && slices.Equal(columnNames(fields), h.names):
		return nil // The header again, from files that were joined.
	case len(fields) > len(h.names) && trim(strings.Join(fields[len(h.names):], "")) != "":
		return fmt.Errorf("%d fields under a header of %d; put quotes around a field that holds %q", len(fields), len(h.names), h.separator)
	case row.outcome == Unreadable:
		return fmt.Errorf("success is %.40q; write 1 or 0, true or false, yes or no, pass or fail, or leave it empty", success)
	case trace != "":
		id, ok := parseTraceID(trace)
		if !ok {
			return fmt.Errorf("trace_id %.40q is not up to 32 hex digits; in a spreadsheet, format the column as text", trace)
		}
		return into.add(key{byTrace, id.String()}, row)
	case conversation != "":
		return into.add(key{byConversation, conversation}, row)
	}
	return errors.New("the row has an outcome but no id; add the id, or remove the row")
}

// rows has one result for each id.
type rows struct {
	results []*result
	byID    map[key]*result
}

func (r *rows) add(id key, row *result) error {
	row.name, row.keys = id.text, []key{id}
	switch earlier := r.byID[id]; {
	case earlier == nil:
		r.byID[id], r.results = row, append(r.results, row)
	case earlier.outcome.merge(row.outcome) == Conflicting:
		return fmt.Errorf("%.64q is a %s here and a %s on line %d; keep one of the two", row.name, row.outcome, earlier.outcome, earlier.line)
	case earlier.outcome == Unknown:
		*earlier = *row
	}
	return nil
}

// parseTraceID reads hex in either case, with 0x or a UUID's hyphens, and with leading zeros left off.
func parseTraceID(text string) (id span.TraceID, ok bool) {
	digits := span.Digits(text)
	if digits == "" || len(digits) > 2*len(id) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(strings.Repeat("0", 2*len(id)-len(digits))+digits))
	return id, err == nil
}

// trim drops the spaces and invisible marks that come along when a value is pasted.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}
