package usd

import (
	"encoding/json"
	"testing"
)

func TestNoiseIsNotShown(t *testing.T) {
	for amount, want := range map[float64]string{0.30000000000001: "0.3", -1e-14: "0", 1e-10: "0.0000000001"} {
		if got, err := json.Marshal(Of(amount)); err != nil || string(got) != want {
			t.Errorf("%g: got %s, %v, want %s", amount, got, err, want)
		}
	}
}
