package totals

import (
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/span"
)

// manyConversations is the fewest of which one is not expected to have most of the tokens.
const manyConversations = 10

// A Largest is a conversation that has more tokens than many others together.
type Largest struct {
	// Trace is that of its first call.
	Trace span.TraceID `json:"trace_id"`
	Share float64      `json:"share_of_tokens"`
}

// largestOf returns nil if no conversation carries the totals.
func largestOf(set *tables.Set) *Largest {
	var largest Largest
	var trace span.TraceID
	var own, most, all, conversations int64
	current, weights := -1, set.Weights()
	for b := range set.Batches(tables.Calls) {
		input, output, traceOf := tables.InputColumn.In(b), tables.OutputColumn.In(b), tables.TraceColumn.In(b)
		for row := range b.Rows {
			tokens := input(row).Plus(output(row)).Value()
			if tokens > 0 && b.Conversation(row) != current {
				current, trace, own = b.Conversation(row), traceOf(row), 0
				conversations += weights[current].Times()
			}
			// A database counts no conversation that could be the largest with others.
			if own, all = own+tokens, all+tokens; own > most && weights[current] == 0 {
				most, largest.Trace = own, trace
			}
		}
	}
	if conversations < manyConversations || 2*most <= all {
		return nil
	}
	largest.Share = float64(most) / float64(all)
	return &largest
}

func (l *Largest) caveats() []string {
	if l == nil {
		return nil
	}
	return []string{fmt.Sprintf("One conversation carries the totals and means: that of trace %s has %s of all tokens.", l.Trace, report.Percent(&l.Share).Text)}
}
