// Package langsmith reads LangSmith's runs: as its API and SDKs return them, and as the SDKs send them, in a post and a patch.
//
// A run (run.go) becomes the span that LangSmith's OpenTelemetry export would have made of it (convert.go),
// so what its content means is left to that dialect.
package langsmith

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/lazy"
)

// Format is LangSmith's entry in the table of formats.
var Format = &format.Format{Name: "LangSmith runs", Claims: claims, List: "runs", Read: read}

// claims looks for a run in the value that text starts with or, if that is damaged, in the next one that starts a line.
func claims(text []byte) bool {
	var s jsonscan.Scanner
	if s.Reset(text); s.Peek() != '{' && s.Peek() != '[' {
		return false
	}
	if runShape.Found(&s) {
		return true
	}
	_, err := s.Err()
	s.Reset(text[1+bytes.Index(text, []byte("\n{")):])
	return err != nil && runShape.Found(&s)
}

var runType = lazy.Regexp(`(?i)^"(llm|chain|tool|retriever|embedding|prompt|parser)"`)

// runShape is a run's: a type and something that places it, or a dotted order, which only LangSmith has.
var runShape = format.Shape{
	Lists: []string{"runs", "post", "patch", "child_runs"},
	Marks: func(key string, value []byte) (typed, placed bool) {
		sure := key == "dotted_order"
		return sure || key == "run_type" && runType().Match(value[:min(len(value), 16)]), sure || key == "trace_id" || key == "parent_run_id" || key == "inputs"
	},
}

// A record is a run, or lists of runs.
type record struct {
	run
	Runs  []*run `json:"runs"`
	Post  []*run `json:"post"`
	Patch []*run `json:"patch"`
}

// A reader reads one file.
type reader struct {
	to format.Sink
	// waiting has the runs of which only the post or only the patch has been read.
	waiting map[text]*waitingRun
	arrived int
	converter
}

type waitingRun struct {
	*run
	place   format.Record
	arrival int
}

func read(file format.File, to format.Sink) error {
	r := reader{to: to, waiting: map[text]*waitingRun{}}
	for rec := range file.Records() {
		var content record
		err := rec.Err
		if err == nil {
			err = content.unmarshal(rec.Data)
		}
		if rec.Data = nil; err != nil {
			to.Damage(rec, err)
		} else if err := r.addRecord(&content, rec); err != nil {
			return err
		}
	}
	for _, w := range slices.SortedFunc(maps.Values(r.waiting), func(a, b *waitingRun) int { return a.arrival - b.arrival }) {
		if err := r.deliver(w.run, w.place); err != nil {
			return err
		}
	}
	return nil
}

func (c *record) unmarshal(data []byte) error {
	err := json.Unmarshal(data, c)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the LangSmith field %s holds a JSON %s", mismatch.Field, mismatch.Value)
	}
	return err
}

func (r *reader) addRecord(content *record, place format.Record) error {
	for _, patch := range content.Patch {
		if patch != nil {
			patch.Operation = operationPatch
		}
	}
	runs := slices.Concat(content.Runs, content.Post, content.Patch)
	if content.Runs == nil && content.Post == nil && content.Patch == nil {
		runs = []*run{&content.run}
	}
	return r.addRuns(runs, nil, place)
}

// addRuns delivers each of the runs that is whole, and keeps the others. parent is the run that lists them, or nil.
func (r *reader) addRuns(runs []*run, parent *run, place format.Record) error {
	for _, next := range runs {
		if next == nil || cmp.Or(next.ID, next.RunID) == "" {
			r.to.Damage(place, errors.New("a LangSmith run has no id"))
			continue
		}
		next.locate(parent)
		children := next.Children
		next.Children = nil
		if earlier := r.waiting[next.ID]; earlier != nil {
			next = earlier.merged(next)
			delete(r.waiting, next.ID)
		}
		if next.EndTime == "" || next.Operation == operationPatch {
			r.waiting[next.ID], r.arrived = &waitingRun{next, place, r.arrived}, r.arrived+1
		} else if err := r.deliver(next, place); err != nil {
			return err
		}
		if err := r.addRuns(children, next, place); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) deliver(whole *run, place format.Record) error {
	var batch format.Batch
	s, err := r.convert(whole)
	if err == nil {
		err = batch.Add(s, format.Details{StatusOK: whole.EndTime != ""})
	}
	if err != nil {
		r.to.Damage(place, err)
		return nil
	}
	return r.to.Deliver(&batch)
}
