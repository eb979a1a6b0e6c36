package otlp

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// historyKey is the attribute that grows from call to call, and so holds most of the bytes that are not plain repeats.
const historyKey = "gen_ai.input.messages"

// isHistory reports whether the text head+tail under key is a message history, which is returned as a span.OpenList.
func isHistory(key, head string, tail []byte) bool {
	return key == historyKey && len(head)+len(tail) >= shortText && len(tail) > 0 && tail[len(tail)-1] == ']'
}

// leastGrowing is the room that a history gets once it is seen to grow.
const leastGrowing = 12 << 10

// A historyTable keeps recent message histories without their closing bracket, so that
// one which extends another is appended to it and not copied.
type historyTable struct {
	// recent has the last used first.
	recent       []*strings.Builder
	size, budget int
}

// get returns the text head+tail, which ends with a bracket.
func (t *historyTable) get(head string, tail []byte) span.Value {
	tail = tail[:len(tail)-1]
	if len(head)+len(tail) > t.budget/4 {
		return span.Value{Type: span.OpenList, Str: head + string(tail)}
	}
	if t.size > t.budget {
		t.recent, t.size = nil, 0
	}
	at := slices.IndexFunc(t.recent, func(list *strings.Builder) bool {
		more := list.Len() - len(head)
		return more >= 0 && more <= len(tail) && list.String()[len(head):] == string(tail[:more]) && list.String()[:len(head)] == head
	})
	if at < 0 {
		if len(t.recent) < recentValues {
			t.recent = append(t.recent, new(strings.Builder))
		}
		at = len(t.recent) - 1
		t.size -= t.recent[at].Cap()
		t.recent[at].Reset()
	}
	list := t.recent[at]
	moveToFront(t.recent, at)

	t.size -= list.Cap()
	size := len(head) + len(tail)
	if list.Len() > 0 && size > list.Len() {
		size = max(size, min(leastGrowing, t.budget/(4*recentValues)))
	}
	list.Grow(size - list.Len())
	t.size += list.Cap()
	if list.Len() == 0 {
		list.WriteString(head)
	}
	list.Write(tail[list.Len()-len(head):])
	return span.Value{Type: span.OpenList, Str: list.String()}
}
