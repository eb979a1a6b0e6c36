package heap

import "testing"

func TestGCPercentFallsAsTheHeapGrows(t *testing.T) {
	for live, want := range map[uint64]int{0: 2700, 4 << 20: 2700, 56 << 20: 100, 80 << 20: 50, 100 << 20: 40, 160 << 20: 25, 64 << 30: 25} {
		if got := gcPercent(live); got != want {
			t.Errorf("gcPercent(%d) = %d, want %d", live, got, want)
		}
	}
}

func TestTheMemoryLimitStaysAboveWhatIsLive(t *testing.T) {
	for live, want := range map[uint64]int64{0: 228 << 20, 170 << 20: 228 << 20, 1e9: 1.3e9} {
		if got := memoryLimit(live); got != want {
			t.Errorf("memoryLimit(%d) = %d, want %d", live, got, want)
		}
	}
}
