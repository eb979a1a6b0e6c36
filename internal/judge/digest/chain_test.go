package digest

import "testing"

func TestALinkTableSharesLinksWithinItsBudget(t *testing.T) {
	const budget = 64 << 10
	table := NewLinkTable(budget)
	one, other, blocks := Chainer{Shared: table}, Chainer{Shared: table}, make([]Block, 100)
	shared := 0
	for conversation := range 200 {
		for i := range blocks {
			blocks[i].Hash = Mix(uint64(conversation), uint64(i))
		}
		if one.Chain(blocks, 0, nil) == other.Chain(blocks, 0, nil) {
			shared++
		}
		held := map[*Link]bool{}
		for i := range table.slots {
			if kept := table.slots[i].Load(); kept != nil {
				for link := &kept.Link; link != nil && !held[link]; link = link.Previous {
					held[link] = true
				}
			}
		}
		if len(held)*linkBytes > budget {
			t.Fatalf("after %d conversations it holds %d bytes", conversation+1, len(held)*linkBytes)
		}
	}
	if shared < 100 {
		t.Errorf("only %d of 200 histories were shared", shared)
	}
}

func TestWithoutATableAChainSharesOnlyAChainThatItExtends(t *testing.T) {
	var c Chainer
	short := c.Chain([]Block{{1, 10}, {2, 20}}, 0, nil)
	long := c.Chain([]Block{{1, 10}, {2, 20}, {3, 30}}, 0, nil)
	if long.Previous != short || long.Block != (Block{3, 30}) || long.Index != 2 {
		t.Errorf("the longer chain ends in %+v", long)
	}
	other := c.Chain([]Block{{1, 10}, {4, 20}, {3, 30}}, 0, nil)
	if second := other.Previous; second.Hash != 4 || second.Previous.Hash != 1 || second.Previous.Previous != nil {
		t.Errorf("the chain that differs has the link %+v", second)
	}
}
