package analyzer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
)

const indent = "  "

// A longList is a top-level list of a JSON result that is encoded item by item.
// Encoded at once, a list with every call takes more memory than all the rest of a run.
type longList struct {
	key  string
	size int
	item func(i int) any
}

// detach empties the list that a result has under key, and returns its items. Each is completed when it is written.
func detach[T any](key string, list *[]*T, complete func(*T) *T) *longList {
	items := *list
	*list = []*T{}
	return &longList{key, len(items), func(i int) any { return complete(items[i]) }}
}

// writeJSON writes a result as it would be with its list, if it has one, back in place.
func writeJSON(w io.Writer, result any, list *longList) error {
	encoded, err := json.MarshalIndent(result, "", indent)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	// A bufio.Writer keeps its first error for Flush.
	if list != nil && list.size > 0 {
		// No JSON string holds a line break, so this is the key itself.
		opening := "\n" + indent + `"` + list.key + `": [`
		before, after, _ := bytes.Cut(encoded, []byte(opening))
		_, _ = out.Write(before)
		separator := opening
		for i := range list.size {
			if encoded, err = json.MarshalIndent(list.item(i), indent+indent, indent); err != nil {
				return err
			}
			_, _ = out.WriteString(separator + "\n" + indent + indent)
			_, _ = out.Write(encoded)
			separator = ","
		}
		encoded = append([]byte("\n"+indent), after...)
	}
	_, _ = out.Write(append(encoded, '\n'))
	return out.Flush()
}
