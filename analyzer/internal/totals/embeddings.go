package totals

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
)

// Embeddings sums the requests for embeddings, which are in no other figure of the Totals.
type Embeddings struct {
	EmbeddingSum
	// WithCalls is their cost and that of the calls together.
	WithCalls usd.Amount `json:"cost_usd_with_llm_calls"`
	// NotPriced counts those without a cost, by cause.
	NotPriced map[tables.Unpriced]int64 `json:"not_priced"`
	// Estimated counts those whose tokens are a tracing tool's estimates.
	Estimated int64 `json:"calls_with_estimated_usage,omitempty"`
	// Models has the costliest first.
	Models []*EmbeddingModel `json:"models"`
}

// An EmbeddingSum has figures that mean what those of a Sum do.
type EmbeddingSum struct {
	Calls    int64       `json:"calls"`
	Input    count.Count `json:"input_tokens"`
	Cost     usd.Amount  `json:"cost_usd"`
	Unpriced int64       `json:"unpriced_calls"`
}

// An EmbeddingModel sums the requests to one model.
type EmbeddingModel struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	EmbeddingSum
}

func (s *EmbeddingSum) add(e *tables.Embedding) {
	s.Calls += e.Weight.Times()
	s.Input = s.Input.Plus(e.Input)
	if e.Unpriced == "" {
		s.Cost = s.Cost.Plus(usd.Of(e.USD))
	} else if e.Unpriced != tables.Unbilled {
		s.Unpriced += e.Weight.Times()
	}
}

// embeddingsOf returns nil if the set has none. calls is the cost of its calls.
func embeddingsOf(set *tables.Set, calls usd.Amount) *Embeddings {
	all, models := &Embeddings{NotPriced: map[tables.Unpriced]int64{}}, map[[2]string]*EmbeddingModel{}
	for b := range set.Batches(tables.Conversations) {
		embeddings := tables.EmbeddingsColumn.In(b)
		for row := range b.Rows {
			for _, e := range embeddings(row) {
				key := [2]string{e.Provider, e.Model}
				if models[key] == nil {
					models[key] = &EmbeddingModel{Provider: e.Provider, Model: e.Model}
				}
				models[key].add(&e)
				all.add(&e)
				if all.Estimated += e.Weight.If(e.Estimated); e.Unpriced != "" {
					all.NotPriced[e.Unpriced] += e.Weight.Times()
				}
			}
		}
	}
	if all.Calls == 0 {
		return nil
	}
	all.WithCalls = all.Cost.Plus(calls)
	all.Models = slices.SortedFunc(maps.Values(models), func(a, b *EmbeddingModel) int {
		return cmp.Or(cmp.Compare(b.Cost.Value(), a.Cost.Value()), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model))
	})
	return all
}

// embeddingBlocks shows a line for each model, and the cost with them.
func (t Totals) embeddingBlocks() []report.Block {
	e := t.Embeddings
	if e == nil {
		return nil
	}
	columns := report.Columns("Embeddings, not in the cost above", ">Calls", ">Input", ">Cost")
	blocks := report.Listed(e.Models, shownModels, columns, func(m *EmbeddingModel) []report.Cell {
		return []report.Cell{report.Text(ModelName(m.Provider, m.Model)), report.Int(m.Calls), report.Count(m.Input), CostCell(m.Cost, m.Unpriced)}
	})
	if e.Cost.Known() {
		blocks = append(blocks, report.Note("Calls and embeddings together cost "+CostCell(e.WithCalls, t.lacking()+e.Unpriced).Text+"."))
	}
	return blocks
}

func (e *Embeddings) caveats() (caveats report.List) {
	if e == nil {
		return nil
	}
	caveats = report.List{fmt.Sprintf("Calls, tokens and dollars leave out %s, whose cost is %s.", report.Plural(e.Calls, "embedding call"), CostCell(e.Cost, e.Unpriced).Text)}
	if e.Unpriced > 0 {
		unpriced := slices.DeleteFunc(slices.Clone(e.Models), func(m *EmbeddingModel) bool { return m.Unpriced == 0 })
		caveats = append(caveats, fmt.Sprintf("No cost for %s with no known price or no token count, to %s.", report.Plural(e.Unpriced, "embedding call"),
			report.JoinFirst(unpriced, shownModels, func(m *EmbeddingModel) string { return ModelName(m.Provider, m.Model) })))
	}
	caveats.AddIfAny(e.Estimated, "embedding call", "The token counts of %s are the tracing tool's estimates.")
	return caveats
}
