package analyzer

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
)

// openOutcomes returns what says which runs succeeded.
func (r *command) openOutcomes(file string, more []string, _ string) (*outcomes.Source, error) {
	for _, other := range more {
		file = other
	}
	return outcomes.Open(file, r.config.Outcomes)
}

// exportedOutcomes names the attributes that an export must keep for its runs to have outcomes.
func (r *command) exportedOutcomes() []string {
	if attribute := r.config.Outcomes.Attribute; attribute != "" {
		return []string{attribute}
	}
	return nil
}

// addOutcomes lists the outcomes file, if there is one, among the inputs.
func (f *envelope) addOutcomes(source *outcomes.Source) {
	if source != nil && source.File.Name != "" {
		f.files = append(slices.Clip(f.files), source.File)
	}
}
