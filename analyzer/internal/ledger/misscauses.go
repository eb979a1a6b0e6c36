package ledger

import (
	"cmp"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/internal/count"
)

// A MissCause sums the misses that have one cause.
type MissCause struct {
	Cause Cause `json:"cause"`
	Loss
	// Detail and Example are those of the costliest miss.
	Detail  string  `json:"detail"`
	Example Example `json:"example"`

	worst Loss
}

// missCauses sums the cache misses of all conversations by cause.
type missCauses map[Cause]*MissCause

func (m missCauses) add(c *conversation) {
	for _, s := range c.byTurn {
		if s.miss == nil {
			continue
		}
		cause, loss := m[s.miss.Cause], LossOf(count.Of(s.miss.Tokens), s.miss.Cost)
		if cause == nil {
			cause = &MissCause{Cause: s.miss.Cause}
			m[cause.Cause] = cause
		}
		if cause.Calls == 0 || ByLoss(loss, cause.worst) < 0 {
			cause.worst, cause.Detail, cause.Example = loss, s.miss.Detail, ExampleOf(c.Conversation, &s.Place)
		}
		cause.Add(loss)
	}
}

func (m missCauses) ranked() []*MissCause {
	return sortedValues(m, func(a, b *MissCause) int { return cmp.Or(ByLoss(a.Loss, b.Loss), cmp.Compare(a.Cause, b.Cause)) })
}

func missBlocks(causes []*MissCause) []report.Block {
	columns := report.Columns("Cause", ">Calls", ">Tokens", ">Extra cost", "Costliest example", "Trace")
	return report.Listed(causes, len(causes), columns, func(m *MissCause) []report.Cell {
		return []report.Cell{
			report.ID(string(m.Cause)), report.Int(m.Calls), report.Count(m.Tokens), m.CostCell(), report.Text(m.Detail), m.Example.traceCell(),
		}
	})
}
