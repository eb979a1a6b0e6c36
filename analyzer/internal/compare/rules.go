package compare

import (
	"fmt"
	"maps"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// differingRules returns the archives' repair.rules if their versions differ, since a change of rules would pass for a
// change of release. It refuses rules that differ only in their settings, which the user can make alike.
func differingRules(archives []Archive) ([]string, error) {
	both := tables.Input{Rules: map[string]int64{}}
	for _, archive := range archives {
		maps.Copy(both.Rules, archive.Input.Rules)
	}
	switch names := both.RulesNames(); {
	case both.MixesRulesVersions():
		return names, nil
	case len(names) > 1:
		return nil, fmt.Errorf("the verdicts were recorded under different repair.rules (%s), so they cannot be compared; judge both arms afresh from their content, with one config",
			strings.Join(names, ", "))
	}
	return nil, nil
}

func (r *Result) warnOfRules() {
	if rules := r.Method.DifferingRules; len(rules) > 0 {
		r.addWarning("The layers' metrics and early stops are not comparable, because the verdicts come from different versions of the rules (%s). To compare them, %s.",
			strings.Join(rules, ", "), gate.JudgeAfresh)
	}
}
