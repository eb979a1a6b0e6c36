// Package heap fits the garbage collector of a program that imports it to a budget of memory, unless GOGC or GOMEMLIMIT is set.
//
// Garbage is collected rarely while the heap is small, which saves CPU time, and often once it is large,
// where Go's default would double it; `make bench` measures both. This starts in init, because
// by the time main starts the other packages have allocated enough to set off a collection.
package heap

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"

	"github.com/spanmend/spanmend/cmd/spanmend/internal/heap/reserve"
)

const (
	// Between collections the heap may grow to smallHeapShare of the budget, by growthShare of it or by minGrowthPercent of what is live, whichever is most.
	smallHeapShare   = 7.0 / 16
	growthShare      = 5.0 / 32
	minGrowthPercent = 25
	// runtimeMinHeap is the size that the runtime assumes for any smaller heap.
	runtimeMinHeap = 4 << 20
	// Near the soft memory limit the runtime returns free pages at once. The limit is
	// limitShare of the budget or limitPercent of what is live, so there is always room below it.
	limitShare   = 57.0 / 64
	limitPercent = 130
	// After Thrift, the budget is thriftyBudget while less than thriftyLive is live.
	thriftyBudget, thriftyLive = 56 << 20, 40 << 20
)

// budget is in bytes. It is 0 if the environment has the settings.
var budget atomic.Int64

var thrifty atomic.Bool

func init() {
	reserve.Ballast = nil
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		budget.Store(reserve.Bytes / smallHeapShare)
		tuneAlways(struct{}{})
	}
}

// SetBudget replaces the first budget, the one whose small heap is the memory that package reserve maps.
func SetBudget(bytes int64) {
	if budget.Load() > 0 {
		budget.Store(bytes)
		tune()
	}
}

// Thrift sets a small budget for as long as little is live. It is for a run that mostly waits, but may yet have much to read.
func Thrift() {
	if budget.Load() > 0 {
		thrifty.Store(true)
		tune()
	}
}

// tuneAlways tunes, and has itself called again after the next collection.
func tuneAlways(struct{}) {
	tune()
	runtime.AddCleanup(new(*byte), tuneAlways, struct{}{})
}

// tune fits the settings to the live heap.
func tune() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live, budget := float64(sample[0].Value.Uint64()), float64(budget.Load())
	if thrifty.Load() && live < thriftyLive {
		budget = min(budget, thriftyBudget)
	}
	debug.SetGCPercent(gcPercent(live, budget))
	debug.SetMemoryLimit(memoryLimit(live, budget))
}

// gcPercent returns the GOGC that suits a live heap. It has a floor, so no archive makes the garbage collector thrash.
func gcPercent(live, budget float64) int {
	live = max(live, runtimeMinHeap)
	return int(min(max(100*max(smallHeapShare*budget-live, growthShare*budget)/live, minGrowthPercent), math.MaxInt32))
}

// memoryLimit returns the GOMEMLIMIT that suits a live heap.
func memoryLimit(live, budget float64) int64 {
	return int64(max(live*limitPercent/100, limitShare*budget))
}
