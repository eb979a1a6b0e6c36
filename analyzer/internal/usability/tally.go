package usability

import (
	"encoding/json"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/layers"
)

// A Tally counts one layer's verdicts. The zero Tally is ready for use.
type Tally struct {
	OK        int64 `json:"ok"`
	Repaired  int64 `json:"repaired"`
	Rejected  int64 `json:"rejected"`
	Unchecked int64 `json:"unchecked"`
	// Exact, Lossy and Advice split Repaired by kind.
	Exact  int64 `json:"exact"`
	Lossy  int64 `json:"lossy"`
	Advice int64 `json:"advice"`
	// Partial counts the judged results for which a check was skipped.
	Partial int64 `json:"partly_checked"`
}

// TallyBy counts each row of a batch of verdicts in its layer's Tally among those of its group. It adds tallies that are missing.
func TallyBy(verdicts tables.Batch, group func(row int) map[digest.Layer]*Tally) {
	layer, verdict := tables.LayerColumn.In(verdicts), tables.VerdictColumn.In(verdicts)
	kind, skipped, weight := tables.KindColumn.In(verdicts), tables.SkippedColumn.In(verdicts), tables.WeightColumn.In(verdicts)
	for row := range verdicts.Rows {
		tallies, name := group(row), layer(row)
		if tallies[name] == nil {
			tallies[name] = &Tally{}
		}
		tallies[name].Add(&layers.Result{Verdict: verdict(row), Kind: kind(row), Skipped: skipped(row)}, weight(row))
	}
}

// Add counts one row's result.
func (t *Tally) Add(result *layers.Result, w tables.Weight) {
	n := w.Times()
	switch result.Verdict {
	case layers.OK:
		t.OK += n
	case layers.Repaired:
		t.Repaired += n
		t.addKind(result.Kind, n)
	case layers.Rejected:
		t.Rejected += n
	case layers.Unchecked:
		t.Unchecked += n
	}
	if result.Verdict.Judged() && len(result.Skipped) > 0 {
		t.Partial += n
	}
}

func (t *Tally) addKind(kind layers.Kind, n int64) {
	switch kind {
	case layers.Exact:
		t.Exact += n
	case layers.Lossy:
		t.Lossy += n
	case layers.Advice:
		t.Advice += n
	}
}

// Judged is the number of results that are ok, repaired or rejected.
func (t Tally) Judged() int64 { return t.OK + t.Repaired + t.Rejected }

// UsableWithRepair is the number of results that are ok or have an exact or lossy repair.
func (t Tally) UsableWithRepair() int64 { return t.OK + t.Exact + t.Lossy }

// WithoutRepair is the share of judged results that are ok, or nil if none was judged.
func (t Tally) WithoutRepair() *float64 { return share(t.OK, t.Judged()) }

// WithRepair is the share of judged results that are usable with repair, or nil if none was judged.
func (t Tally) WithRepair() *float64 { return share(t.UsableWithRepair(), t.Judged()) }

// figures is a Tally in JSON: the counts with what follows from them.
type figures struct {
	counts
	Judged        int64    `json:"judged"`
	WithoutRepair *float64 `json:"usable_without_repair"`
	WithRepair    *float64 `json:"usable_with_repair"`
}

// counts is a Tally without its methods.
type counts Tally

func (t Tally) figures() figures {
	return figures{counts(t), t.Judged(), t.WithoutRepair(), t.WithRepair()}
}

// MarshalJSON writes the counts with the figures that follow from them.
func (t Tally) MarshalJSON() ([]byte, error) { return json.Marshal(t.figures()) }

func share(part, whole int64) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}
