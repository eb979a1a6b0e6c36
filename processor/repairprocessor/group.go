package repairprocessor

// A grouper puts together the items that have one key. It reuses its memory from batch to batch.
type grouper struct {
	// firsts has the first item of each key, and lasts the last so far. They are linked through item.next.
	firsts []*item
	lasts  map[uint64]*item
}

// group reorders the items. Keys keep the order in which they first come, and the items of a key
// their own order. This keeps close to the spans' order in memory, so later steps are quicker than after a sort.
func (g *grouper) group(items []*item, keyOf func(*item) uint64) {
	for _, it := range items {
		key := keyOf(it)
		if last := g.lasts[key]; last != nil {
			last.next = it
		} else {
			g.firsts = append(g.firsts, it)
		}
		g.lasts[key], it.next = it, nil
	}
	items = items[:0]
	for _, it := range g.firsts {
		for ; it != nil; it = it.next {
			items = append(items, it)
		}
	}
	g.firsts = g.firsts[:0]
	clear(g.lasts)
}
