// Package count has a token count that may be unknown. A span that reports no count has not reported 0,
// so sums keep the difference and JSON shows it as null.
package count

import (
	"encoding/json"
	"strconv"
)

// A Count is a number that is not negative, or unknown. The zero Count is unknown.
type Count struct{ plusOne int64 }

// Max is the largest count that is taken as real. It keeps sums far from overflow.
const Max = 1 << 40

// Of returns n as a Count, which is unknown if n is negative or above Max.
func Of(n int64) Count {
	if n < 0 || n > Max {
		return Count{}
	}
	return Count{n + 1}
}

// If returns 1 if yes is true, and otherwise 0.
func If(yes bool) int64 {
	if yes {
		return 1
	}
	return 0
}

// Known reports whether the count was reported.
func (c Count) Known() bool { return c.plusOne > 0 }

// Value returns the number, or 0 if it is unknown.
func (c Count) Value() int64 { return max(c.plusOne-1, 0) }

// Or returns c if it is known, else other.
func (c Count) Or(other Count) Count {
	if c.Known() {
		return c
	}
	return other
}

// Larger returns the larger count; a known count is larger than an unknown one.
func (c Count) Larger(other Count) Count { return Count{max(c.plusOne, other.plusOne)} }

// Plus returns the sum of what is known, which is unknown only if both are.
func (c Count) Plus(other Count) Count {
	if !c.Known() {
		return other
	}
	return Count{c.plusOne + other.Value()}
}

// MarshalJSON writes the number, or null.
func (c Count) MarshalJSON() ([]byte, error) {
	if !c.Known() {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, c.Value(), 10), nil
}

// UnmarshalJSON reads what MarshalJSON writes. A number that is no Count is unknown.
func (c *Count) UnmarshalJSON(data []byte) error {
	n := int64(-1)
	err := json.Unmarshal(data, &n)
	*c = Of(n)
	return err
}
