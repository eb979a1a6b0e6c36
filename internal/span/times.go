package span

import "time"

// The bounds of a possible time, in Unix nanoseconds. A time that is not set, or that counts
// seconds, milliseconds, microseconds or a machine's uptime, falls in the 1970s.
const (
	year2000 = 946_684_800 * int64(time.Second)
	year2100 = 4_102_444_800 * int64(time.Second)
	// longestSpan is the most that one span is believed to last.
	longestSpan = 90 * 24 * int64(time.Hour)
)

// PossibleTime reports whether a span could have started or ended at a time, in Unix nanoseconds.
func PossibleTime(at int64) bool { return year2000 <= at && at < year2100 }

// PossibleTimes reports whether a span could have run from start to end.
func PossibleTimes(start, end int64) bool {
	return PossibleTime(start) && PossibleTime(end) && start <= end && end-start <= longestSpan
}
