package heap

import "testing"

const mebibyte = 1 << 20

func TestTheSettingsFollowTheLiveHeapAndTheBudget(t *testing.T) {
	for _, c := range []struct {
		live, budget float64
		percent      int
		limit        int64
	}{
		{0, 256, 2700, 228}, {4, 256, 2700, 228}, {56, 256, 100, 228}, {80, 256, 50, 228}, {100, 256, 40, 228}, {160, 256, 25, 228},
		{1000, 256, 25, 1300}, {14, 64, 100, 57}, {100, 64, 25, 130}, {320, 1024, 50, 912},
	} {
		live, budget := c.live*mebibyte, c.budget*mebibyte
		if percent, limit := gcPercent(live, budget), memoryLimit(live, budget); percent != c.percent || limit != c.limit*mebibyte {
			t.Errorf("%+v: got GOGC %d and a limit of %d MiB", c, percent, limit/mebibyte)
		}
	}
}
