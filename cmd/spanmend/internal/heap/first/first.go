// Package first lays out the start of the heap. Packages are initialised as soon as their imports
// are, so by importing next to nothing it acts before any other has allocated, when collecting is nearly free.
package first

import "runtime"

// Bytes is the size to which the heap may always grow between collections.
const Bytes = 112 << 20

// Ballast puts off collections during start-up, until its user sets the pace and lets it go. It is never touched, so it takes no memory.
var Ballast []byte

func init() {
	// The runtime maps memory only for an allocation, so one is made, left untouched and collected.
	room := make([]byte, Bytes)
	Ballast = make([]byte, 8<<20)
	preferHugePages(room)
	runtime.GC()
}
