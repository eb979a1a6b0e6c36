package analyzer

import (
	"context"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/pushdown"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/split"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usability"
)

// AnalyzeOptions are the settings of Analyze.
type AnalyzeOptions struct {
	Options
	// By splits the figures by model, service, version, tool, agent, hour, day, local-day or any attribute.
	By []string
	// OutcomesFile says which tasks succeeded, for the gate's rules on success.
	OutcomesFile string
	// OutcomesFiles are more such files.
	OutcomesFiles []string
	// PairBy names the attribute whose value matches a run to a JUnit test.
	PairBy string
}

type analysis struct {
	envelope
	Input  tables.Input  `json:"input"`
	Totals totals.Totals `json:"totals"`
	usability.Summary
	Growth ledger.Growth  `json:"growth"`
	Groups []*split.Group `json:"groups,omitempty"`
	Gate   *gate.Result   `json:"gate,omitempty"`
}

// analysisColumns are those that prices, filters and Analyze read, unless there is a gate or there are outcomes.
// Recorded verdicts and evaluation results also have all columns built.
var analysisColumns = []tables.Selection{tables.CostColumns, tables.PlaceColumns, {
	tables.Calls: {
		tables.DialectColumn, tables.ProviderColumn, tables.ServerColumn, tables.ModelColumn, tables.RequestModelColumn, tables.AggregateColumn, tables.FinishColumn,
		tables.OutcomeColumn, tables.RepairableColumn, tables.ReplyLossColumn, tables.ReasonedColumn, tables.PreviousColumn, tables.MessagesColumn,
	},
	tables.ToolRuns: {tables.ModelColumn, tables.ToolColumn, tables.FailedColumn},
	tables.Verdicts: {
		tables.ModelColumn, tables.ToolColumn, tables.LayerColumn, tables.VerdictColumn, tables.KindColumn, tables.ReasonColumn, tables.OperatorsColumn, tables.SkippedColumn,
	},
}}

// Analyze reports each layer's usability, what became of the calls, and tokens and dollars.
func Analyze(ctx context.Context, paths []string, options AnalyzeOptions) (_ *Report, err error) {
	defer overflow.Catch(&err)
	r, err := newCommand(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	source, err := r.openOutcomes(options.OutcomesFile, options.OutcomesFiles, options.PairBy)
	if err != nil {
		return nil, err
	}
	question := &sums{Question: pushdown.Question{By: options.By, Gate: r.config.Gate, HasOutcomes: source.HasFiles()}}
	need := loadOptions{attributes: append(split.Attributes(options.By), source.Attributes()...), sums: question}
	measuresRuns := source.HasFiles() || len(r.config.Gate.Rules) > 0
	if !measuresRuns {
		need.columns = analysisColumns
	}
	set, err := r.load(ctx, paths, need)
	if err != nil {
		return nil, err
	}
	account := &outcomes.Account{}
	if question.counted == nil && measuresRuns {
		if set, account, err = r.applyOutcomes(source, set); err != nil {
			return nil, err
		}
	}
	groups := r.split(set, options.By)
	a := &analysis{
		envelope: newEnvelope("Usability report", set.Input),
		Input:    set.Input, Totals: totals.Of(set), Summary: usability.Summarize(set), Groups: groups.Groups(),
	}
	inOrder := set
	if question.counted != nil {
		inOrder = set.Where(question.counted.InSample)
		a.ReasoningByStep = usability.Summarize(inOrder).ReasoningByStep
	}
	a.Growth = ledger.GrowthOf(inOrder)
	a.opening = []report.Section{{Title: totals.Label("Conclusion", a.Totals.Sampled), Blocks: []report.Block{a.CallOutcomes.Conclusion(), a.cards()}}}
	a.Gate = gate.CheckArchive(r.config.Gate, set, source)
	a.addGate(a.Gate)
	a.addOutcomes(account)
	growth, reasoning := a.Growth.Section(), a.ReasoningSection()
	if question.counted != nil {
		growth.Title, reasoning.Title = growth.Title+", in a sample", reasoning.Title+", in a sample"
	}
	a.body = inEveryFormat(slices.Concat(
		totals.LabelAll(a.Totals.Sampled, a.LayerSection(), a.CallOutcomes.Section()),
		[]report.Section{a.Totals.Section(), growth},
		totals.LabelAll(a.Totals.Sampled, groups.Sections()...),
		totals.LabelAll(a.Totals.Sampled, a.CauseSection(), reasoning),
		[]report.Section{a.CoverageSection(), leftOutSection(set.Input)},
	))
	a.NotVerified = slices.Concat(a.NotVerified, r.warnAll(a.Totals.Warnings()), a.Caveats(), a.Totals.Caveats())
	return r.finish(ctx, &a.envelope, a)
}

// split answers --by, and warns of a key that may be misspelt.
func (r *command) split(set *tables.Set, keys []string) *split.Split {
	groups := split.By(set, keys)
	for _, key := range groups.Unseen() {
		r.warn("--by %s: no span has a value for it", key)
	}
	return groups
}

// cards shows the outcomes of calls and the cost at a glance.
func (a *analysis) cards() report.Cards {
	calls := a.CallOutcomes
	cards := report.Cards{{Label: "Calls that succeeded", Value: calls.Share(calls.Succeeded()).Text, Note: "of " + report.Plural(calls.Calls, "call")}}
	if calls.Unchecked < calls.Succeeded() {
		cards = append(cards,
			report.Card{Label: "Usable output", Value: calls.Share(calls.Usable).Text, Note: "as it was returned"},
			report.Card{Label: "Usable with repair", Value: calls.Share(calls.Usable + calls.Repairable).Text, Note: "if the repairs were applied"})
	}
	return append(cards, report.Card{Label: "Cost", Value: a.Totals.CostCell().Text, Note: "of " + report.Plural(a.Totals.Conversations, "conversation")})
}
