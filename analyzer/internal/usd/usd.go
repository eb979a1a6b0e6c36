// Package usd holds dollar amounts that may be unknown, because an unknown cost is not zero.
package usd

import (
	"math"
	"strconv"

	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// An Amount is a number of dollars, or unknown. The zero Amount is unknown.
type Amount struct {
	dollars float64
	known   bool
}

// Of returns a known amount.
func Of(dollars float64) Amount { return Amount{dollars, true} }

// Known reports whether the amount is known.
func (a Amount) Known() bool { return a.known }

// Value returns the dollars, or 0 if they are unknown.
func (a Amount) Value() float64 { return a.dollars }

// Plus returns the sum of what is known, which is unknown only if both are.
func (a Amount) Plus(other Amount) Amount {
	return Amount{a.dollars + other.dollars, a.known || other.known}
}

// Cell shows the amount.
func (a Amount) Cell() report.Cell {
	if !a.known {
		return report.Unknown
	}
	return report.Dollars(new(Round(a.dollars)))
}

// MarshalJSON writes the amount, or null.
func (a Amount) MarshalJSON() ([]byte, error) {
	if !a.known {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, Round(a.dollars), 'f', -1, 64), nil
}

// Round drops the noise that adding floats leaves below a ten-billionth.
func Round(dollars float64) float64 {
	// Adding zero turns a negative zero into zero.
	return math.Round(dollars*1e10)/1e10 + 0
}
