// Package reserve maps the first 112 MiB of the heap and, on Linux, asks for huge pages for them.
//
// It does so in init, and imports next to nothing, so that it runs before other packages
// allocate. Where the kernel grants huge pages only on request, analyzing 113 MB of traces
// takes over a quarter more CPU time without this package, and an eighth more if main does the same.
package reserve

import "runtime"

// Bytes is the size of the reserved memory.
const Bytes = 112 << 20

// Ballast puts off garbage collection until package heap has tuned it and sets Ballast to nil.
// It is never touched, so it takes no physical memory.
var Ballast []byte

func init() {
	// The runtime maps memory only for an allocation, so one is made, left untouched and collected.
	reserved := make([]byte, Bytes)
	Ballast = make([]byte, 8<<20)
	preferHugePages(reserved)
	runtime.GC()
}
