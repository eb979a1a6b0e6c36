package totals

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
)

// shownModels is how many unpriced models a sentence names. JSON has them all.
const shownModels = 5

// Label returns a section's title, marked if its figures are sampled.
func Label(title string, sampled bool) string {
	if sampled {
		return title + " (sampled)"
	}
	return title
}

// ModelName names a provider's model in a report.
func ModelName(provider, model string) string {
	return strings.TrimSpace(provider + " " + cmp.Or(model, "(no model name)"))
}

// LabelAll gives each section its Label.
func LabelAll(sampled bool, sections ...report.Section) []report.Section {
	for i := range sections {
		sections[i].Title = Label(sections[i].Title, sampled)
	}
	return sections
}

// Section shows the totals in one row, with what they leave out and the date of the prices.
func (t Totals) Section() report.Section {
	input, cost := report.Count(t.Input), t.CostCell()
	if t.InputAtLeast != nil {
		input = report.Text(input.Text + " (at least " + report.Int(*t.InputAtLeast).Text + ")")
	}
	if t.CostAtLeast != nil {
		cost = report.Text(cost.Text + " (at least " + report.Dollars(t.CostAtLeast).Text + ")")
	}
	table := report.Table{
		Columns: report.Columns(">Conversations", ">Calls", ">Input", ">Cache read", ">Cache write", ">Output", ">Reasoning", ">Cost"),
		Rows: [][]report.Cell{{
			report.Int(t.Conversations), report.Int(t.Calls), input, report.Count(t.CacheRead),
			report.Count(t.CacheWrite), t.OutputCell(), report.Count(t.Reasoning), cost,
		}},
	}
	var notes []string
	if partial := t.partialSums(); partial != "" {
		notes = append(notes, partial)
	}
	if t.Estimated > 0 {
		notes = append(notes, fmt.Sprintf("The counts of %s are estimates.", report.Plural(t.Estimated, "call")))
	}
	if t.Unpriced > 0 {
		notes = append(notes, fmt.Sprintf("%s of calls are unpriced.", report.Percent(&t.UnpricedShare).Text))
	}
	note := report.Paragraph{Text: strings.Join(append(notes, t.Prices.sentence()), " "), Tone: report.Quiet}
	blocks := []report.Block{table, note}
	if parts := t.partsTable(); parts.Rows != nil {
		blocks = append(blocks, parts)
	}
	return report.Section{Title: Label("Tokens and cost", t.Sampled), Blocks: append(blocks, t.embeddingBlocks()...)}
}

func (p Prices) sentence() string {
	source := p.Source
	if p.Date == "" {
		source += ", undated"
	}
	text := fmt.Sprintf("Prices of %s (%s)", p.Name(), source)
	if !p.At.IsZero() {
		text += ", as in force at " + p.At.UTC().Format(time.RFC3339)
	}
	if p.FromConfig > 0 {
		text += "; the config priced " + report.Plural(p.FromConfig, "call")
	}
	return text + "."
}

// partialSums says how many calls are missing from each sum that is known.
func (t Totals) partialSums() string {
	var missing []string
	for _, sum := range []struct {
		name  string
		calls int64
	}{
		{"input", t.NotReported.Input}, {"cache read", t.NotReported.CacheRead}, {"cache write", t.NotReported.CacheWrite},
		{"output", t.NotReported.Output}, {"reasoning", t.NotReported.Reasoning},
	} {
		if 0 < sum.calls && sum.calls < t.Calls+t.Aggregates {
			missing = append(missing, sum.name+" on "+report.Plural(sum.calls, "call"))
		}
	}
	if missing == nil {
		return ""
	}
	return "Not reported: " + strings.Join(missing, ", ") + "."
}

// Warnings returns a sentence for each sign that the totals are not what the provider billed.
func (t Totals) Warnings() []string {
	warnings := report.List(t.Stated.Warnings())
	warnings.AddIfAny(t.Estimated, "call", "The token counts of %s are the tracing tool's estimates, not the provider's, and may be far from what was billed. Have the instrumentation record the provider's usage.")
	warnings.AddIfAny(t.OutputAtLeast, "call", "The log has the output count of %s only from the start of the stream, so output and dollars are lower bounds.")
	return warnings
}

// Caveats returns a sentence for each thing that the totals leave out or assume.
func (t Totals) Caveats() []string {
	caveats := report.List(t.Largest.caveats())
	caveats.AddIfAny(t.SampledConversations, "conversation", "Sampled: %s. Figures cover the spans that were kept and are not scaled up.")
	caveats.AddIfAny(t.ConversationsWithGaps, "conversation", "The history of %s shows steps that have no span. Figures cover only the spans that were read.")
	caveats.AddIfAny(t.ContinuedConversations, "trace", "Each trace with no conversation id counts as a conversation, though %s went on from earlier messages. Record gen_ai.conversation.id or session.id to join them.")
	caveats.AddIfAny(t.NotPriced[tables.NoUsage], "call", "No cost for %s whose input or output was not reported.")
	caveats.AddIfAny(t.NotPriced[tables.PromptUnknown], "call", "Only a lower bound for %s: the instrumentation leaves cached tokens out and records them nowhere.")
	caveats.AddIfAny(t.NotPriced[tables.FastMode], "call", "Only a lower bound for %s in fast mode, which costs more than the standard price. Add its prices with service_tier: fast under prices in the config.")
	caveats.AddIfAny(t.NotPriced[tables.ImpossibleCounts], "call", "No cost for %s whose cache, audio or image counts are impossible.")
	caveats.AddIfAny(t.NotPriced[tables.UnknownPassModel], "call", "No cost for %s in which an advisor or another model worked that has no price. Add one under prices in the config.")
	caveats.AddIfAny(t.NotPriced[tables.NoDate], "call", "No cost for %s whose times are impossible, since the model's price depends on the date.")
	caveats.AddIfAny(t.NotPriced[tables.Unbilled], "failed call", "Taken as not billed: %s with no usage.")
	caveats.AddIfAny(t.Aggregates, "agent span", "Tokens and dollars include the usage of %s with no calls to account for it.")
	caveats.AddIfAny(t.Assumed.BaseTier, "span", "Base prices were used for %s whose counts sum several calls or passes, of which some may be in a dearer long-context tier.")
	caveats.AddIfAny(t.Assumed.AudioAsText, "call", "The audio tokens of %s have the price of text, since none is known for audio.")
	caveats.AddIfAny(t.Assumed.ImagesAsText, "call", "The output of %s to image or video models has the price of text; any images or video in it cost more.")
	caveats = slices.Concat(caveats, t.extrasCaveats(), t.Embeddings.caveats())
	caveats.AddIfAny(t.OtherOperations, "span", "No cost for %s with the usage of another operation, such as reranking, or of embeddings in an older export.")
	caveats.AddIfAny(t.Assumed.Declined, "call", "Left out of %s: an attempt that was refused before any output. Some categories of refusal are billed.")
	caveats.AddIfAny(t.Assumed.Usage, "call", "Assumed for %s: input includes cached tokens and output includes reasoning.")
	caveats.AddIfAny(t.Assumed.Uncached, "call", "No cache reads were reported on %s, so all their input has the full price; the bill may be lower.")
	caveats.AddIfAny(t.Assumed.ShortWrites, "call", "Cache writes of %s are priced for five minutes; for an hour they would cost "+usd.Of(t.Assumed.LongWritesUSD).Cell().Text+" more.")
	if len(t.UnpricedModels) == 0 {
		return caveats
	}
	var models []string
	for _, m := range t.UnpricedModels[:min(len(t.UnpricedModels), shownModels)] {
		models = append(models, fmt.Sprintf("%s (%s)", ModelName(m.Provider, m.Model), report.Plural(m.Calls, "call")))
	}
	if more := len(t.UnpricedModels) - shownModels; more > 0 {
		models = append(models, report.Plural(more, "other model"))
	}
	return append([]string{"No price for " + strings.Join(models, ", ") + ". Add one under prices in the config."}, caveats...)
}
