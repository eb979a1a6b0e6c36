package analyzer

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// Past these, a show command has a placeholder for the paths, which would bury the finding.
const (
	openerPaths = 8
	openerBytes = 500
)

// opener returns the show command for a finding. It repeats the settings that decide which findings there are.
func (r *command) opener(link report.Link) string {
	baseline, paths := r.inputs[0], r.inputs[len(r.inputs)-1]
	words := slices.Clone(link.Flags)
	if link.Against != "" {
		words = append(words, "--against", link.Against)
	}
	if link.InBaseline && !slices.Equal(baseline, paths) {
		words = append(words, "--baseline", baseline[0])
	}
	if r.ConfigFile != "" {
		words = append(words, "--config", r.ConfigFile)
	}
	if r.Recorded {
		words = append(words, "--verdicts", "recorded")
	}
	if r.Rejudge {
		words = append(words, "--rejudge")
	}
	for i, at := range []time.Time{r.Since, r.Until} {
		if !at.IsZero() {
			words = append(words, []string{"--since", "--until"}[i], at.Format(time.RFC3339Nano))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.Where)) {
		words = append(words, "--where", key+"="+r.Where[key])
	}
	if key, _, _ := strings.Cut(r.candidate, "="); key != "" && link.Against == "" && r.Where[key] == "" {
		words = append(words, "--where", r.candidate)
	}
	where := shellLine(paths)
	if len(paths) > openerPaths || len(where) > openerBytes {
		where = "PATH..."
	}
	return strings.Join([]string{"spanmend show", where, shellLine(words)}, " ")
}
