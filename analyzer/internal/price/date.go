package price

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// lacksDate reports whether a call's price depends on when it ran, and that is not known.
func (t *Table) lacksDate(e *entry, call *tables.Call) bool {
	if !t.fixed.IsZero() || tables.Dated(call.Start) {
		return false
	}
	periods := e.configured.Periods
	if len(periods) == 0 {
		periods = e.builtIn.Periods
	}
	return slices.ContainsFunc(periods, func(p catalog.Period) bool { return !p.From.IsZero() || p.Daily != nil })
}
