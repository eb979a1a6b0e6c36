package main

import "testing"

func TestTheCollectorTightensAsTheHeapGrows(t *testing.T) {
	for live, want := range map[uint64]int{0: 1000, 4 << 20: 1000, 40 << 20: 100, 100 << 20: 40, 160 << 20: 25, 64 << 30: 25} {
		if got := gcPercent(live); got != want {
			t.Errorf("gcPercent(%d) = %d, want %d", live, got, want)
		}
	}
}
