// Package heap paces the garbage collector of a program that imports it.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/spanmend/spanmend/cmd/spanmend/internal/heap/first"
)

const (
	// The heap may grow to leastHeap between collections or, once that is more, by leastHeadroom or by leastPercent of what is live.
	leastHeap     = first.Bytes
	leastHeadroom = 40 << 20
	leastPercent  = 25
	// smallestHeap is what the runtime takes any smaller heap for.
	smallestHeap = 4 << 20
	// Near leastLimit the runtime also hands free pages back at once. The limit stays well above what is live, so it never binds hard.
	leastLimit  = 236 << 20
	roomPercent = 135
)

// init has garbage collected rarely while the heap is small and tightly once
// it is large, where Go's default would double it. A user's own setting stands.
func init() {
	first.Ballast = nil
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		adjustPace(struct{}{})
	}
}

// gcPercent returns the GOGC that suits a live heap. It has a floor, so no archive makes the collector thrash.
func gcPercent(live uint64) int {
	live = max(live, smallestHeap)
	return max(int(100*max(leastHeap-int64(live), leastHeadroom)/int64(live)), leastPercent)
}

// memoryLimit returns the GOMEMLIMIT that suits a live heap.
func memoryLimit(live uint64) int64 { return int64(max(live/100*roomPercent, leastLimit)) }

// adjustPace sets the pace, and has itself called again after the next collection.
func adjustPace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	debug.SetMemoryLimit(memoryLimit(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), adjustPace, struct{}{})
}
