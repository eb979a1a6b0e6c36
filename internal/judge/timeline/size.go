package timeline

import (
	"slices"
	"unsafe"

	"github.com/spanmend/spanmend/internal/judge/digest"
)

func (r *result) size() int {
	size := digest.SliceBytes(r.findings)
	for _, finding := range r.findings {
		size += finding.Bytes()
	}
	return size
}

// Size returns about how many bytes the timeline holds. It stays within MaxBytes, if that is at least 2 KiB.
func (tl *Timeline) Size() int {
	c := &tl.conversation
	size := int(unsafe.Sizeof(*tl)) + digest.SliceBytes(c.Threads) + c.States.Size() +
		digest.SliceBytes(tl.results) + tl.resultBytes + digest.SliceBytes(tl.calls) + len(tl.calls)*int(unsafe.Sizeof(recentCall{})) + digest.SliceBytes(tl.turns.traces)
	for _, t := range c.Threads {
		size += t.bytes
	}
	return size
}

// shrink lets go of the older half of what can best be spared, until the timeline is within its cap.
func (tl *Timeline) shrink() {
	for c := &tl.conversation; c.MaxBytes > 0 && tl.Size() > c.MaxBytes; {
		switch {
		case len(tl.results) > 1 && digest.SliceBytes(tl.results)+tl.resultBytes > c.MaxBytes/4:
			tl.forgetResults(len(tl.results) / 2)
			tl.results = slices.Clone(tl.results)
		case len(c.Threads) > 1:
			c.Threads, c.Forgotten = slices.Clone(c.Threads[len(c.Threads)/2:]), true
		case len(c.States) > 0:
			c.States, c.Forgotten = nil, true
		default:
			c.Threads, tl.results, tl.calls, tl.resultBytes, c.Forgotten = nil, nil, nil, 0, true
			return
		}
	}
}
