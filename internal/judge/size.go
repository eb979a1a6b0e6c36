package judge

import (
	"slices"
	"unsafe"
)

const wordBytes = 8

// bytesOf returns the bytes of a slice's array.
func bytesOf[T any](list []T) int {
	var item T
	return cap(list) * int(unsafe.Sizeof(item))
}

func textBytes(list []string) int {
	size := bytesOf(list)
	for _, text := range list {
		size += len(text)
	}
	return size
}

func (f *Finding) size() int {
	size := int(unsafe.Sizeof(*f)) + len(f.Tool) + bytesOf(f.Operators) + bytesOf(f.Skipped) + bytesOf(f.Evidence)
	for _, fact := range f.Evidence {
		size += len(fact.Text) + textBytes(fact.List)
	}
	return size
}

func (l *ToolList) size() int {
	return int(unsafe.Sizeof(*l)) + textBytes(l.Names) + bytesOf(l.Each) + len(l.text)
}

func (m *memo) size() int {
	size := bytesOf(m.findings)
	for _, finding := range m.findings {
		size += finding.size()
	}
	return size
}

// measure sets the thread's size. Names are shared, but a thread may be the last to hold one, so they count.
func (t *thread) measure() {
	t.bytes = int(unsafe.Sizeof(*t)) + len(t.agent) + bytesOf(t.steps) + bytesOf(t.waiting) + t.offeredBytes + t.course.size()
	for _, steps := range [...][]step{t.steps, t.waiting} {
		for i := range steps {
			t.bytes += len(steps[i].tool.text)
		}
	}
}

// Size returns about how many bytes the history holds. It stays within MaxBytes, if that is at least 2 KiB.
func (h *History) Size() int {
	size := int(unsafe.Sizeof(*h)) + bytesOf(h.threads) + bytesOf(h.memos) + h.memoBytes + bytesOf(h.marks) + bytesOf(h.turns.traces)
	for _, t := range h.threads {
		size += t.bytes
	}
	for _, kept := range h.states {
		size += 2*wordBytes + kept.Size()
	}
	return size
}

// shrink lets go of the oldest half of what can best be spared, until the history is within its cap.
func (h *History) shrink() {
	for h.options.MaxBytes > 0 && h.Size() > h.options.MaxBytes {
		switch {
		case len(h.memos) > 1 && bytesOf(h.memos)+h.memoBytes > h.options.MaxBytes/4:
			h.forgetMemos(len(h.memos) / 2)
			h.memos = slices.Clone(h.memos)
		case len(h.threads) > 1:
			h.threads, h.options.Forgotten = slices.Clone(h.threads[len(h.threads)/2:]), true
		case len(h.states) > 0:
			h.states, h.options.Forgotten = nil, true
		default:
			h.threads, h.memos, h.marks, h.memoBytes, h.options.Forgotten = nil, nil, nil, 0, true
			return
		}
	}
}
