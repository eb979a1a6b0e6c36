package repairprocessor

import "testing"

func TestGroupingKeepsTheOrderOfKeysAndOfTheirItems(t *testing.T) {
	g := grouper{lasts: map[uint64]*item{}}
	for _, c := range []struct{ items, want string }{
		{"b1a1b2c1a2b3", "b1b2b3a1a2c1"}, {"", ""}, {"a1b1", "a1b1"}, {"c1a1c2", "c1c2a1"},
	} {
		var items []*item
		for i := 0; i < len(c.items); i += 2 {
			items = append(items, &item{reply: c.items[i : i+2]})
		}
		for range 2 { // The second time, the items are already linked.
			g.group(items, func(it *item) uint64 { return uint64(it.reply[0]) })
		}
		got := ""
		for _, it := range items {
			got += it.reply
		}
		if got != c.want {
			t.Errorf("%s gives %s, want %s", c.items, got, c.want)
		}
	}
}
