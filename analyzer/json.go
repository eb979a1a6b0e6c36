package analyzer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"iter"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/internal/safetext"
)

const (
	indent      = "  "
	bufferBytes = 64 << 10
)

// An item is a JSON value, and the lists that were detached from it in the order of their keys.
type item struct {
	value any
	lists []streamedList
}

// A streamedList is a list in a JSON object that is encoded and written item by item.
// Encoded at once, a list with every call takes more memory than all the rest of a run.
type streamedList struct {
	key   string
	write func(*listWriter)
}

// detach empties the list that an object has under key, and returns its items.
func detach[T any](key string, list **overflow.List[T]) streamedList {
	items := *list
	*list = overflow.NewList[T](nil)
	return streamedList{key, func(w *listWriter) {
		for value := range items.All {
			w.add(item{value: &value})
		}
	}}
}

// detachSlice is detach for a slice. open gives the JSON of each element when it is written.
func detachSlice[T any](key string, list *[]T, open func(*T) item) streamedList {
	items := *list
	*list = []T{}
	return streamedList{key, func(w *listWriter) {
		for i := range items {
			w.add(open(&items[i]))
		}
	}}
}

// writeJSON writes a result as it would be with its lists back in place.
func writeJSON(w io.Writer, result any, lists ...streamedList) error {
	out := jsonWriter{Writer: bufio.NewWriterSize(w, bufferBytes)}
	out.item("", item{result, lists})
	if out.err != nil {
		return out.err
	}
	_ = out.WriteByte('\n')
	return out.Flush()
}

// A jsonWriter keeps its first error in encoding, as its Writer keeps the first in writing for Flush.
type jsonWriter struct {
	*bufio.Writer
	err error
}

func (w *jsonWriter) item(margin string, it item) {
	encoded, err := json.MarshalIndent(it.value, margin, indent)
	if w.err = cmp.Or(w.err, err); w.err != nil {
		return
	}
	encoded = safetext.JSON(encoded)
	for _, list := range it.lists {
		// No JSON string holds a line break, so this is the key itself.
		opening := "\n" + margin + indent + `"` + list.key + `": [`
		before, after, _ := bytes.Cut(encoded, []byte(opening))
		_, _ = w.Write(before)
		_, _ = w.WriteString(opening)
		items := listWriter{out: w, margin: margin + indent + indent}
		if list.write(&items); items.begun {
			_, _ = w.WriteString("\n" + margin + indent)
		}
		encoded = after
	}
	_, _ = w.Write(encoded)
}

// A listWriter writes the items of one list.
type listWriter struct {
	out    *jsonWriter
	margin string
	begun  bool
}

func (w *listWriter) beginItem() {
	if w.begun {
		_ = w.out.WriteByte(',')
	}
	_, _ = w.out.WriteString("\n" + w.margin)
	w.begun = true
}

func (w *listWriter) add(it item) {
	w.beginItem()
	w.out.item(w.margin, it)
}

// addSorted adds items that come in another order than they are written in. They wait as text, in pieces.
func (w *listWriter) addSorted(store *overflow.Store, items iter.Seq2[overflow.Order, item]) {
	pieces := pieceWriter{list: overflow.NewList[piece](store)}
	text := jsonWriter{Writer: bufio.NewWriterSize(&pieces, bufferBytes)}
	for order, it := range items {
		pieces.order, pieces.first = order, true
		text.item(w.margin, it)
		_ = text.Flush() // A pieceWriter returns no error.
	}
	if w.out.err = cmp.Or(w.out.err, text.err); w.out.err != nil {
		return
	}
	for p := range pieces.list.All {
		if p.first {
			w.beginItem()
		}
		_, _ = w.out.WriteString(p.text)
	}
}

// A piece is some of an item's text.
type piece struct {
	text  string
	first bool
}

// A pieceWriter takes each write as the next piece of an item.
type pieceWriter struct {
	list  *overflow.List[piece]
	order overflow.Order
	first bool
}

func (w *pieceWriter) Write(text []byte) (int, error) {
	w.list.Insert(w.order, piece{string(text), w.first})
	w.first = false
	return len(text), nil
}
