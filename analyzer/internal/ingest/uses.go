package ingest

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A joinedStep is one use of a tool, from up to three records: the reply
// that asked for it, its own span, and the history that brought its result back.
type joinedStep struct {
	digest.Step
	// call and run are the indexes of its rows, or -1.
	call, run int
	answered  bool
	// spanArguments is the hash of the arguments on its own span, and Step.Arguments that of the model's.
	spanArguments uint64
}

// addUses describes each use of a tool on the row of its tool run or, if it has none, of the call that asked for it.
func addUses(rows *tables.Conversation, spans []countedSpan, options Options) {
	rows.ArgumentsKept = options.Tools.HashesArguments() && !options.Recorded
	for _, step := range joinSteps(spans, options.Tools) {
		if step.run >= 0 {
			run := &rows.ToolRuns[step.run]
			// The model's arguments come first, since a framework may add to them or not record them.
			use := options.Tools.Use(cmp.Or(step.Tool(), run.Tool), step.Arguments, step.spanArguments)
			run.Purpose, run.CheckHash, run.Arguments, run.ErrorResult = use.Stated, use.CheckHash, use.Arguments, step.Failed && !run.Failed
		} else {
			use := options.Tools.Use(step.Tool(), step.Arguments)
			if step.Failed {
				use.Result = tooluse.Failed
			} else if step.answered {
				use.Result = tooluse.Succeeded
			}
			rows.Calls[step.call].Uses = append(rows.Calls[step.call].Uses, use)
		}
	}
}

func joinSteps(spans []countedSpan, tools *tooluse.Catalog) (steps []joinedStep) {
	calls, runs := 0, 0
	for i := range spans {
		s := &spans[i]
		if s.role == request {
			for _, result := range s.StepsFrom(digest.Answered, digest.Answered) {
				if step := findStep(steps, &result, func(j *joinedStep) bool { return !j.answered }); step != nil && result.Result != 0 {
					step.answered, step.Failed = true, step.Failed || result.Failed || tools.IsError(result.Result)
				}
			}
			for _, asked := range s.StepsFrom(digest.Asked, digest.Asked) {
				steps = append(steps, joinedStep{Step: asked, call: calls, run: -1})
			}
		}
		if s.role != noUsage {
			calls++
		}
		if s.Kind != genai.ToolRun {
			continue
		}
		for _, ran := range s.StepsFrom(digest.Ran, digest.Ran) {
			ran.Failed = ran.Failed || tools.IsError(ran.Result)
			if step := findStep(steps, &ran, func(j *joinedStep) bool { return j.run < 0 && (!j.answered || digest.Agree(j.ID, ran.ID)) }); step != nil {
				step.run, step.Failed, step.spanArguments = runs, step.Failed || ran.Failed, ran.Arguments
			} else {
				steps = append(steps, joinedStep{Step: ran, call: -1, run: runs})
			}
		}
		runs++
	}
	return steps
}

// findStep returns the recent step that is open and fits a record best, or nil. Of those that
// fit alike, it takes the first of the latest reply, since results come in the order of their calls.
func findStep(steps []joinedStep, record *digest.Step, open func(*joinedStep) bool) (best *joinedStep) {
	recent, bestFit := steps[max(0, len(steps)-2*digest.LimitSteps):], 0
	for i := range slices.Backward(recent) {
		step, fit := &recent[i], 0
		switch {
		case !open(step):
			continue
		case digest.Agree(step.ID, record.ID):
			fit = 3
		case step.MayBe(record):
			fit = 1
		default:
			continue
		}
		if step.Arguments == record.Arguments {
			fit++
		}
		if fit > bestFit || fit == bestFit && step.call == best.call {
			best, bestFit = step, fit
		}
	}
	return best
}
