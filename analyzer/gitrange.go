package analyzer

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// shownCommits is how many commits a report lists. JSON has them all.
const shownCommits = 40

type commit struct {
	Hash    string `json:"hash"`
	Subject string `json:"subject"`
}

// commitsIn lists a range's commits, the newest first.
func commitsIn(ctx context.Context, gitRange string) ([]commit, error) {
	if gitRange == "" {
		return nil, nil
	}
	var stderr strings.Builder
	git := exec.CommandContext(ctx, "git", "log", "--no-show-signature", "--format=%H %s", "--end-of-options", gitRange, "--")
	git.Stderr = &stderr
	log, err := git.Output()
	if err != nil {
		return nil, fmt.Errorf("--git-range %s: %w: %s", gitRange, err, strings.TrimSpace(stderr.String()))
	}
	var commits []commit
	for line := range strings.Lines(string(log)) {
		hash, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits = append(commits, commit{hash, subject})
	}
	return commits, nil
}

func commitSection(gitRange string, commits []commit) report.Section {
	if gitRange == "" {
		return report.Section{}
	}
	text := report.Plural(len(commits), "commit") + " in " + gitRange + "."
	table := report.Excerpt(commits, commits[:min(len(commits), shownCommits)], report.Columns("Commit", "Subject"), func(c commit) []report.Cell {
		return []report.Cell{report.ID(fmt.Sprintf("%.10s", c.Hash)), report.Text(c.Subject)}
	})
	table.Kept = "the newest"
	return report.Section{Title: "What changed", Blocks: []report.Block{report.Paragraph{Text: text}, table}}
}
