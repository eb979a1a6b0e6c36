package mend

import (
	"testing"

	"github.com/spanmend/spanmend/layers"
)

func TestARepairNeverImprovesAVerdict(t *testing.T) {
	for _, before := range []layers.Result{{Verdict: layers.Rejected}, {Verdict: layers.Unchecked}, {Verdict: layers.Repaired, Kind: layers.Lossy}} {
		o := Outcome{Result: before}
		if o.Apply(OperatorFlatten, layers.Exact); o.Verdict != before.Verdict || o.Kind != before.Kind {
			t.Errorf("%s %s became %s %s", before.Verdict, before.Kind, o.Verdict, o.Kind)
		}
	}
}
