package transcript

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/internal/lazy"
)

// mark adds a range that starts no earlier than the last. An empty one is dropped.
func (q *Quote) mark(from, to int) {
	switch last := len(q.Marks) - 1; {
	case from >= to:
	case last >= 0 && q.Marks[last][1] >= from:
		q.Marks[last][1] = max(to, q.Marks[last][1])
	default:
		q.Marks = append(q.Marks, report.Range{from, to})
	}
}

// runeStart returns the start of the character that holds a byte, or the nearer end of the text for a byte outside it.
func runeStart(text string, at int) int {
	at = min(max(at, 0), len(text))
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

var token = lazy.Regexp(`[\pL\pN_]+|[ \t]+|\r?\n|(?s).`)

// markDifferences marks the words and signs that only one of two texts has, and the white space too if it counts.
func markDifferences(before, after *Quote, spaceCounts bool) {
	var places [2][][]int
	var words [2][]string
	for side, text := range []string{before.Text, after.Text} {
		for _, at := range token().FindAllStringIndex(text, -1) {
			if word := text[at[0]:at[1]]; spaceCounts || strings.TrimSpace(word) != "" {
				places[side], words[side] = append(places[side], at), append(words[side], word)
			}
		}
	}
	for _, d := range lcs.DiffLines(words[0], words[1]) {
		if d.Start < d.End {
			before.mark(places[0][d.Start][0], places[0][d.End-1][1])
		}
		if d.ReplStart < d.ReplEnd {
			after.mark(places[1][d.ReplStart][0], places[1][d.ReplEnd-1][1])
		}
	}
}

// markEnd marks the last word or sign, where a text was cut.
func (q *Quote) markEnd() {
	text := strings.TrimRight(q.Text, " \t\r\n")
	from := runeStart(text, len(text)-bytesAround)
	if all := token().FindAllStringIndex(text[from:], -1); len(all) > 0 {
		q.mark(from+all[len(all)-1][0], len(text))
	}
}

// markSyntax marks the word at which a strict parser stops in the JSON that starts at an offset.
func (q *Quote) markSyntax(start int) {
	var value json.RawMessage
	if fault, is := errors.AsType[*json.SyntaxError](json.NewDecoder(strings.NewReader(q.Text[start:])).Decode(&value)); is && fault.Offset > 0 {
		at := start + runeStart(q.Text[start:], int(fault.Offset)-1)
		q.mark(at, at+len(token().FindString(q.Text[at:])))
	}
}

// A field is a value in a JSON text. Its path is as in "$.lines[].sku".
type field struct {
	path, value string
	from        int
}

// limitDepth is the most levels of JSON in which a value is looked for.
const limitDepth = 128

// fieldsOf lists the values of the JSON that starts at an offset, in the order in which they start. It stops at an error.
func fieldsOf(text string, start int) (fields []field) {
	decoder := json.NewDecoder(strings.NewReader(text[start:]))
	decoder.UseNumber()
	var walk func(path string, depth int) bool
	walk = func(path string, depth int) bool {
		own, from := len(fields), len(text)-len(strings.TrimLeft(text[start+int(decoder.InputOffset()):], ",: \t\r\n"))
		fields = append(fields, field{path: path, from: from})
		opening, err := decoder.Token()
		if delimiter, nested := opening.(json.Delim); nested && err == nil {
			for decoder.More() {
				step := "[]"
				if delimiter == '{' {
					key, _ := decoder.Token() // An error comes again with the value.
					step = fmt.Sprint(".", key)
				}
				if depth > limitDepth || !walk(path+step, depth+1) {
					return false
				}
			}
			_, err = decoder.Token()
		}
		if err == nil {
			fields[own].value = text[from : start+int(decoder.InputOffset())]
		}
		return err == nil
	}
	walk("$", 0)
	return fields
}

// markFields marks the values at some paths. Where a path leads to several, it marks those that are among the written values.
func (q *Quote) markFields(start int, paths, written []string) {
	fields, at := fieldsOf(q.Text, start), map[string]int{}
	for _, f := range fields {
		at[f.path]++
	}
	for _, f := range fields {
		if slices.Contains(paths, f.path) && (at[f.path] == 1 || slices.Contains(written, strings.Trim(f.value, `"`))) {
			q.mark(f.from, f.from+len(f.value))
		}
	}
}

// markOthers marks the values, at or below some paths, that another JSON text does not have there. These paths lack the "$.".
func (q *Quote) markOthers(other string, paths []string) {
	has := map[field]bool{}
	for _, f := range fieldsOf(other, 0) {
		has[field{path: f.path, value: f.value}] = true
	}
	for _, f := range fieldsOf(q.Text, 0) {
		named := slices.ContainsFunc(paths, func(path string) bool { return tooluse.IsWithin(f.path, "$."+path) })
		if named && !has[field{path: f.path, value: f.value}] && (len(f.value) <= len("{}") || !strings.ContainsAny(f.value[:1], "{[")) {
			q.mark(f.from, f.from+len(f.value))
		}
	}
}
