package price

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// AddBreaks adds the places at which a route's prices change, at any service tier, and reports whether one was new.
func (t *Table) AddBreaks(to *tables.PriceBreaks, provider, server, model, requested string) (added bool) {
	add := func(list *[]int64, value int64) { added = insert(list, value) || added }
	addDate := func(date time.Time) {
		if date.Unix() > 0 {
			add(&to.Dates, date.Add(time.Second-1).Unix())
		}
	}
	for _, period := range t.entry(routeNames{provider, model, requested, server}).periods() {
		if !period.From.IsZero() || period.Daily != nil {
			added = insert(&to.DatedModels, model) || added
		}
		if addDate(period.From); period.Daily != nil {
			add(&to.TimesOfDay, int64(period.Daily.Start))
			add(&to.TimesOfDay, int64(period.Daily.End))
			if addDate(period.Daily.WeekdaysFrom); !period.Daily.WeekdaysFrom.IsZero() && !to.Weekends {
				to.Weekends, added = true, true
			}
		}
		for _, price := range period.Prices() {
			for i := 0; *price != nil && i < len((*price).Tiers); i++ {
				add(&to.Prompts, (*price).Tiers[i].Start+1)
			}
		}
	}
	return added
}

// insert adds a value to a sorted set, and reports whether it was new.
func insert[V cmp.Ordered](set *[]V, value V) bool {
	at, found := slices.BinarySearch(*set, value)
	if !found {
		*set = slices.Insert(*set, at, value)
	}
	return !found
}

// periods returns all the entry's, in no order.
func (e *entry) periods() (all catalog.Periods) {
	for _, model := range []*catalog.Model{&e.configured, &e.builtIn} {
		all = slices.Concat(append(slices.Collect(maps.Values(model.ServiceTiers)), model.Periods, all)...)
	}
	return all
}
