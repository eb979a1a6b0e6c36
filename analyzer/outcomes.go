package analyzer

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// openOutcomes returns what says which runs succeeded.
func (r *command) openOutcomes(file string, more []string, pairBy string) (*outcomes.Source, error) {
	return outcomes.Open(pairBy, r.config.Outcomes, append([]string{file}, more...)...)
}

// applyOutcomes returns a command's one input with its outcomes, and warns of those that do not fit it.
func (r *command) applyOutcomes(source *outcomes.Source, set *tables.Set) (*tables.Set, *outcomes.Account, error) {
	sets, account, err := source.Apply(outcomes.Runs{Set: set})
	if err != nil {
		return nil, nil, err
	}
	r.warnAll(account.Warnings)
	return sets[0], account, nil
}

// addOutcomes lists the outcome files among the inputs, and adds what a reader must know of the outcomes of one input.
func (f *envelope) addOutcomes(account *outcomes.Account) {
	f.addOutcomeFiles(account.Unmatched)
	f.NotVerified = slices.Concat(f.NotVerified, account.Notes, account.Warnings)
}

func (f *envelope) addOutcomeFiles(read *outcomes.Unmatched) {
	if read != nil {
		f.files = slices.Concat(f.files, read.Files)
	}
}
