// Package heap tunes the garbage collector of a program that imports it, unless GOGC or GOMEMLIMIT is set.
//
// Garbage is collected rarely while the heap is small, which saves CPU time, and often once it is large,
// where Go's default would double it; `make bench` measures both. This happens in init, because
// by the time main starts the other packages have allocated enough to set off a collection.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/spanmend/spanmend/cmd/spanmend/internal/heap/reserve"
)

const (
	// Between collections the heap may grow to reserve.Bytes, by minGrowthBytes or by minGrowthPercent of what is live, whichever is most.
	minGrowthBytes   = 40 << 20
	minGrowthPercent = 25
	// runtimeMinHeap is the size that the runtime assumes for any smaller heap.
	runtimeMinHeap = 4 << 20
	// Near the soft memory limit the runtime returns free pages at once. The limit is
	// minMemoryLimit or memoryLimitPercent of what is live, so there is always room below it.
	minMemoryLimit     = 228 << 20
	memoryLimitPercent = 130
)

func init() {
	reserve.Ballast = nil
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		tune(struct{}{})
	}
}

// tune fits the settings to the live heap, and has itself called again after the next collection.
func tune(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	debug.SetMemoryLimit(memoryLimit(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), tune, struct{}{})
}

// gcPercent returns the GOGC that suits a live heap. It has a floor, so no archive makes the garbage collector thrash.
func gcPercent(live uint64) int {
	live = max(live, runtimeMinHeap)
	return max(int(100*max(reserve.Bytes-int64(live), minGrowthBytes)/int64(live)), minGrowthPercent)
}

// memoryLimit returns the GOMEMLIMIT that suits a live heap.
func memoryLimit(live uint64) int64 { return int64(max(live/100*memoryLimitPercent, minMemoryLimit)) }
