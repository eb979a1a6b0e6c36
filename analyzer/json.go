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
	key   string
	items []any
}

// detach empties the list that a result has under key, and returns its items.
func detach[T any](key string, list *[]*T) *longList {
	detached := &longList{key: key}
	for _, item := range *list {
		detached.items = append(detached.items, item)
	}
	*list = []*T{}
	return detached
}

// writeJSON writes a result as it would be with its list, if it has one, back in place.
func writeJSON(w io.Writer, result any, list *longList) error {
	encoded, err := json.MarshalIndent(result, "", indent)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	// A bufio.Writer keeps its first error for Flush.
	if list != nil && len(list.items) > 0 {
		// No JSON string holds a line break, so this is the key itself.
		opening := "\n" + indent + `"` + list.key + `": [`
		before, after, _ := bytes.Cut(encoded, []byte(opening))
		_, _ = out.Write(before)
		separator := opening
		for _, item := range list.items {
			if encoded, err = json.MarshalIndent(item, indent+indent, indent); err != nil {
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
