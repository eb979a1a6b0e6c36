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
