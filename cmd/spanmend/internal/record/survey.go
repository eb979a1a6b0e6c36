package record

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/signal"

	"github.com/spanmend/spanmend/analyzer"
)

// findings is the part of analyze's JSON that the summary uses.
type findings struct {
	Totals struct {
		Calls int `json:"llm_calls"`
	}
	Coverage []struct {
		Reason, Remedy string
		Count          int
	}
}

// survey analyzes what this run added to the file, so that calls are counted as every report counts them. Ctrl-C skips it.
func survey(out *file) (found findings, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	path := "-"
	if out.earlier == 0 {
		path = out.name
	}
	report, err := analyzer.Analyze(ctx, []string{path}, analyzer.AnalyzeOptions{Options: analyzer.Options{Stdin: out.added()}})
	if err != nil {
		return found, err
	}
	var text bytes.Buffer
	if err := report.Write(&text, analyzer.JSON); err != nil {
		return found, err
	}
	err = json.Unmarshal(text.Bytes(), &found)
	return found, err
}
