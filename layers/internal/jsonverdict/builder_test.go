package jsonverdict

import (
	"testing"

	"github.com/spanmend/spanmend/layers"
)

func TestARepairNeverImprovesAVerdict(t *testing.T) {
	for _, before := range []layers.Result{{Verdict: layers.Rejected}, {Verdict: layers.Unchecked}, {Verdict: layers.Repaired, Kind: layers.Lossy}} {
		b := Builder{Result: before}
		if b.AddOperator(OperatorFlatten, layers.Exact); b.Verdict != before.Verdict || b.Kind != before.Kind {
			t.Errorf("%s %s became %s %s", before.Verdict, before.Kind, b.Verdict, b.Kind)
		}
	}
}
