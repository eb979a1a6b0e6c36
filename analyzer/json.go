package analyzer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"

	"github.com/spanmend/spanmend/internal/safetext"
)

const indent = "  "

// A streamedList is a list in a JSON object that is encoded and written item by item.
// Encoded at once, a list with every call takes more memory than all the rest of a run.
type streamedList struct {
	key  string
	size int
	// item returns an item, and the list that was detached from it in turn, or nil.
	item func(i int) (any, *streamedList)
}

// detach empties the list that an object has under key, and returns its items. open gives the JSON value of each when it is written.
func detach[T any](key string, list *[]T, open func(T) (any, *streamedList)) *streamedList {
	items := *list
	*list = []T{}
	return &streamedList{key, len(items), func(i int) (any, *streamedList) { return open(items[i]) }}
}

// writeJSON writes a result as it would be with its list, if it has one, back in place.
func writeJSON(w io.Writer, result any, list *streamedList) error {
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(w, 64<<10)
	if err := writeIndented(out, "", result, list); err != nil {
		return err
	}
	_ = out.WriteByte('\n')
	return out.Flush()
}

func writeIndented(out *bufio.Writer, margin string, value any, list *streamedList) error {
	encoded, err := json.MarshalIndent(value, margin, indent)
	if err != nil {
		return err
	}
	encoded = safetext.JSON(encoded)
	if list != nil && list.size > 0 {
		// No JSON string holds a line break, so this is the key itself.
		separator := "\n" + margin + indent + `"` + list.key + `": [`
		before, after, _ := bytes.Cut(encoded, []byte(separator))
		_, _ = out.Write(before)
		inner := margin + indent + indent
		for i := range list.size {
			_, _ = out.WriteString(separator + "\n" + inner)
			item, rest := list.item(i)
			if err := writeIndented(out, inner, item, rest); err != nil {
				return err
			}
			separator = ","
		}
		_, _ = out.WriteString("\n" + margin + indent)
		encoded = after
	}
	_, _ = out.Write(encoded)
	return nil
}
