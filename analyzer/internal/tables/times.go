package tables

import (
	"time"

	"github.com/spanmend/spanmend/internal/span"
)

// The columns hold times as they were recorded, so that rows keep their order even
// where they are impossible. Whatever needs a date or a duration asks here first.

// Dated reports whether a row's time is possible.
func Dated(at time.Time) bool { return !at.IsZero() && span.PossibleTime(at.UnixNano()) }

// Date returns a row's time if it is Dated, or else the zero time.
func Date(at time.Time) time.Time {
	if !Dated(at) {
		return time.Time{}
	}
	return at.UTC()
}

// Earlier reports whether at is Dated, and comes before another time or that one is not.
func Earlier(at, other time.Time) bool { return Dated(at) && (at.Before(other) || !Dated(other)) }

// Seconds returns the time from one of the rows' times to another, or nil if that is not known.
func Seconds(from, to time.Time) *float64 {
	if !Dated(from) || !Dated(to) || to.Before(from) {
		return nil
	}
	return new(to.Sub(from).Seconds())
}

// Timed reports whether the span's start and end are possible.
func (p *Place) Timed() bool { return span.PossibleTimes(p.Start.UnixNano(), p.End.UnixNano()) }

// Untimed counts the conversations that have a span with impossible times.
type Untimed struct {
	Conversations int64 `json:"conversations"`
	// Example is the id of the first.
	Example string `json:"example"`
}

// Untimed finds the conversations whose duration is not known.
func (s *Set) Untimed() (found Untimed) {
	for b := range s.Batches(Conversations) {
		id, start, end := ConversationIDColumn.In(b), StartColumn.In(b), EndColumn.In(b)
		for row := range b.Rows {
			if Seconds(start(row), end(row)) != nil {
				continue
			}
			if found.Conversations++; found.Conversations == 1 {
				found.Example = id(row)
			}
		}
	}
	return found
}
