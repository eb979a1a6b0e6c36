// Package schemabudget holds the memory limit of the process's one cache of compiled schemas.
// The processor sets it and the layers obey it, and neither exports it.
package schemabudget

import (
	"cmp"
	"sync/atomic"
)

// defaultBytes is the limit while nothing is granted, as in the analyzer or in an agent that calls the layers.
const defaultBytes = 64 << 20

var granted atomic.Int64

// Grant gives the cache some bytes of the caller's own limit, until revoke is called. Grants add up.
func Grant(bytes int) (revoke func()) {
	granted.Add(int64(bytes))
	return func() { granted.Add(-int64(bytes)) }
}

// Bytes returns the present limit.
func Bytes() int64 { return cmp.Or(granted.Load(), defaultBytes) }
