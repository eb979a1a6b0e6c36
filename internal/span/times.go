package span

import "time"

// The bounds of a possible time, in Unix nanoseconds, are the years 2000 and 2100. A time that is not set, or that counts
// seconds, milliseconds, microseconds or a machine's uptime, falls in the 1970s.
const (
	EarliestTime = 946_684_800 * int64(time.Second)
	LatestTime   = 4_102_444_800 * int64(time.Second)
	// LongestSpan is the most that one span is believed to last.
	LongestSpan = 90 * 24 * int64(time.Hour)
)

// PossibleTime reports whether a span could have started or ended at a time, in Unix nanoseconds.
func PossibleTime(at int64) bool { return EarliestTime <= at && at < LatestTime }

// PossibleTimes reports whether a span could have run from start to end.
func PossibleTimes(start, end int64) bool {
	return PossibleTime(start) && PossibleTime(end) && start <= end && end-start <= LongestSpan
}
