package report

import (
	"math"
	"strings"

	"github.com/spanmend/spanmend/internal/safetext"
)

// Safe returns text as one line that a terminal or a CI log shows and does not act on.
func Safe(text string) string { return safetext.Line(text) }

// opensPlainly is StartsPlainly for the first line of a paragraph, which may open with a label such as "Failed:".
func opensPlainly(line string) bool {
	return safetext.StartsPlainly(strings.Replace(line, ": ", " ", 1))
}

const barWidth = 16

// bar draws a length from 0 to 1 in eighths of a character. Any length above 0 is visible.
func bar(length float64) string {
	if !(length > 0) {
		return ""
	}
	eighths := max(1, int(math.Round(min(length, 1)*barWidth*8)))
	return strings.Repeat("█", eighths/8) + [8]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
