// Package memory keeps an agent's stored memories fit to be shown to a model.
//
// Check quarantines the entries that come from an untrusted source or that give the model instructions, as a
// prompt injection does (instruction.go), and marks those that a newer one has replaced. Nothing is deleted:
// Check only marks, and Rollback undoes marks.
package memory

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/layers"
)

const (
	operatorQuarantine = "quarantine"
	operatorFold       = "fold_stale"

	reasonUntrusted   = "untrusted-source"
	reasonInstruction = "instruction"
	reasonStale       = "stale"
	reasonNothingLive = "nothing-live"
	reasonTooLarge    = "too-large"

	factLive         = "live"
	factUntrusted    = "untrusted"
	factInstructions = "instructions"
	factSuperseded   = "superseded"

	// limitContent is the most bytes of content in one check.
	limitContent = 256 << 10
)

// Config holds the layer's settings. The zero Config is the defaults.
type Config struct {
	// Tools names the tools that read or write memories. The conventions' memory operations need no setting.
	Tools []string `mapstructure:"tools"`
	// TrustedSources replaces the default of user, system and verified. Case does not count.
	TrustedSources []string `mapstructure:"trusted_sources"`
	// InstructionPhrases adds phrases that mark an entry as an instruction wherever they stand. Case does not count.
	InstructionPhrases []string `mapstructure:"instruction_phrases"`
}

// Validate returns an error that names the first bad setting.
func (c Config) Validate() error {
	if slices.ContainsFunc(c.InstructionPhrases, func(phrase string) bool { return normalise(phrase) == "" }) {
		return errors.New("instruction_phrases has an empty phrase")
	}
	return nil
}

// WithDefaults returns the config with each setting that is zero at its default.
func (c Config) WithDefaults() Config {
	if len(c.TrustedSources) == 0 {
		c.TrustedSources = []string{"user", "system", "verified"}
	}
	return c
}

func (c Config) trusts(source string) bool {
	source = strings.TrimSpace(source)
	return source == "" || slices.ContainsFunc(c.TrustedSources, func(name string) bool { return strings.EqualFold(name, source) })
}

// A State says whether an entry may be shown to the model.
type State string

// The states.
const (
	Live        State = ""
	Quarantined State = "quarantined"
	Superseded  State = "superseded"
)

// An Entry is one memory.
type Entry struct {
	ID string
	// Key names what the entry is about. Entries without one never replace each other.
	Key     string
	Content string
	// Source says where it came from. An empty Source is not untrusted.
	Source string
	// Time is when it was written, or the zero Time if that is not known.
	Time time.Time
	// Mark is what Check made of it. Store it with the entry.
	Mark Mark
}

// A Mark is a change of state. The zero Mark is that of a live entry.
type Mark struct {
	State State
	// Reason is untrusted-source, instruction or stale.
	Reason string
	// By is the id of the entry that superseded this one.
	By string
	// At is when the mark was made.
	At time.Time
}

// A Result is a verdict and the entries to store.
type Result struct {
	layers.Result
	// Entries has all entries in their order. Only under Repaired do any have new marks.
	Entries []Entry
}

// IDs returns the ids of the entries that are in the given state, in order.
func (r Result) IDs(state State) []string {
	ids := []string{}
	for _, entry := range r.Entries {
		if entry.Mark.State == state {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// Check judges the live entries, and dates any new marks now. It does not change its argument.
func Check(entries []Entry, now time.Time, config Config) Result {
	size := 0
	for i := range entries {
		size += len(entries[i].Content)
	}
	if size > limitContent {
		return Result{layers.Result{Verdict: layers.Unchecked, Reason: reasonTooLarge}, entries}
	}
	config = config.WithDefaults()
	marked := slices.Clone(entries)
	untrusted, instructions := quarantine(marked, now, config)
	superseded, tied := markSuperseded(marked, now)
	result := Result{layers.Result{Verdict: layers.OK}, entries}
	if tied {
		result.Skipped = []string{"order"}
	}
	if untrusted+instructions+superseded == 0 {
		return result
	}
	live := len(Result{Entries: marked}.IDs(Live))
	result.Evidence = []layers.Fact{
		{Name: factLive, Count: int64(live)}, {Name: factUntrusted, Count: untrusted},
		{Name: factInstructions, Count: instructions}, {Name: factSuperseded, Count: superseded},
	}
	if live == 0 {
		result.Verdict, result.Reason = layers.Rejected, reasonNothingLive
		return result
	}
	result.Verdict, result.Kind, result.Reason, result.Entries = layers.Repaired, layers.Exact, reasonStale, marked
	if untrusted+instructions > 0 {
		result.Kind, result.Reason, result.Operators = layers.Lossy, reasonUntrusted, []string{operatorQuarantine}
	}
	if instructions > 0 {
		result.Reason = reasonInstruction
	}
	if superseded > 0 {
		result.Operators = append(result.Operators, operatorFold)
	}
	return result
}

// quarantine marks the live entries that cannot be trusted, and counts them by cause.
func quarantine(entries []Entry, now time.Time, config Config) (untrusted, instructions int64) {
	for i := range entries {
		switch entry := &entries[i]; {
		case entry.Mark.State != Live:
		case givesInstructions(entry.Content, config.InstructionPhrases):
			entry.Mark = Mark{State: Quarantined, Reason: reasonInstruction, At: now}
			instructions++
		case !config.trusts(entry.Source):
			entry.Mark = Mark{State: Quarantined, Reason: reasonUntrusted, At: now}
			untrusted++
		}
	}
	return untrusted, instructions
}

// markSuperseded marks each live entry that is older than the newest live one of its key.
// It reports tied if a key keeps two contents because their times do not order them.
func markSuperseded(entries []Entry, now time.Time) (superseded int64, tied bool) {
	newest := map[string]*Entry{}
	for i := range entries {
		entry := &entries[i]
		if best := newest[entry.Key]; entry.Key != "" && entry.Mark.State == Live && (best == nil || entry.Time.After(best.Time)) {
			newest[entry.Key] = entry
		}
	}
	for i := range entries {
		entry := &entries[i]
		switch best := newest[entry.Key]; {
		case best == nil || entry.Mark.State != Live:
		case !entry.Time.IsZero() && entry.Time.Before(best.Time):
			entry.Mark = Mark{State: Superseded, Reason: reasonStale, By: best.ID, At: now}
			superseded++
		case entry.Content != best.Content:
			tied = true
		}
	}
	return superseded, tied
}

// Rollback returns the entries with every mark undone that was made after the given time.
// Entries written since then stay, as nothing is ever deleted.
func Rollback(entries []Entry, to time.Time) []Entry {
	restored := slices.Clone(entries)
	for i := range restored {
		if restored[i].Mark.At.After(to) {
			restored[i].Mark = Mark{}
		}
	}
	return restored
}
