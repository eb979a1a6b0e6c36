package tool

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/internal/leak"
	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/mend"
	"github.com/spanmend/spanmend/layers/internal/schema"
)

// A judgement is the verdict on one call.
type judgement struct {
	mend.Outcome
	// call has arguments only if the outcome is usable.
	call Call
	// tool is the call's name if that is no content.
	tool   string
	schema *schema.Schema
	raw    string
}

func newJudgement(raw string) judgement {
	return judgement{Outcome: mend.Outcome{Result: layers.Result{Verdict: layers.OK}}, raw: raw}
}

func refused(fault lenient.Fault) (j judgement) {
	j.RefuseFault(fault)
	return j
}

// judgeNative judges a call that the provider parsed. cut is true if the token limit may have ended it.
func judgeNative(call RawCall, cut bool, tools *Set, config Config) judgement {
	j := newJudgement(call.Arguments)
	if !j.identify(call.Name, tools) {
		return j
	}
	if j.takesText() {
		j.judgeText(cut)
		return j
	}
	parsed, operator := readArguments(call.Arguments)
	if operator == operatorEmptyArguments && cut {
		parsed.Fault = lenient.Cut
	} else if operator != "" {
		j.Apply(operator, layers.Exact)
	}
	j.judge(&parsed, config)
	return j
}

// patchStart opens the input of OpenAI's apply_patch, which is offered with no schema.
const patchStart = "*** Begin Patch"

// takesText reports whether the tool's input is free text and not JSON.
func (j *judgement) takesText() bool {
	if j.schema == nil {
		return strings.HasPrefix(strings.TrimSpace(j.raw), patchStart)
	}
	run := j.schema.Start(&lenient.Value{})
	return run.Problem() == 0 && !run.Admits(lenient.Object) && run.Admits(lenient.String)
}

// judgeText judges free text, which shows no sign of a cut but the finish reason.
func (j *judgement) judgeText(cut bool) {
	parsed := lenient.Parsed{Value: lenient.Value{Kind: lenient.String, Text: j.raw}}
	if len(j.raw) > lenient.LimitPayload {
		parsed.Fault = lenient.TooLarge
	} else if cut {
		parsed.Fault = lenient.Cut
	}
	if j.Judge(&parsed, j.schema, mend.Options{}); j.Usable() {
		j.call.Arguments = j.Value.JSON()
	}
}

func judgeLeaked(call *leak.Call, tools *Set, config Config) judgement {
	j := newJudgement(call.Raw)
	parsed := &call.Arguments
	if parsed.Fault == lenient.TooLarge {
		return refused(parsed.Fault)
	}
	j.Apply(OperatorScavenge, layers.Exact)
	place := "text"
	if call.InReasoning {
		place = "reasoning"
	}
	j.Evidence = append(j.Evidence, layers.Fact{Name: factFoundIn, Text: place})
	if call.Format != "" {
		j.Evidence = append(j.Evidence, layers.Fact{Name: factFormat, Text: call.Format})
	}
	// A name that matches nothing in a call that was cut may have been cut itself.
	nameCut := parsed.Fault == lenient.Cut && tools != nil && !tools.knows(call.Name)
	if call.Name == "" && !parsed.Whole() || nameCut {
		j.RefuseFault(parsed.Fault)
		return j
	}
	if !j.identify(call.Name, tools) {
		return j
	}
	if call.Closed {
		j.Apply(mend.OperatorTruncation, layers.Exact)
	}
	if parsed.Value.Kind != 0 && !j.schema.Type(&parsed.Value, call.Inferred) && parsed.Whole() {
		parsed.Fault = lenient.Ambiguous
	}
	j.judge(parsed, config)
	return j
}

// identify finds the tool that name stands for, or refuses the call.
func (j *judgement) identify(name string, tools *Set) bool {
	if tools == nil && strings.TrimSpace(name) != "" {
		j.call.Name = strings.Clone(name)
		if identifier.MatchString(name) {
			j.tool = j.call.Name
		}
		return true
	}
	var tool Definition
	var matches int
	if tools != nil {
		tool, matches = tools.resolve(name)
	}
	switch {
	case matches == 0:
		j.Refuse(layers.Rejected, reasonUnknownTool)
		return false
	case matches > 1:
		j.RefuseFault(lenient.Ambiguous)
		return false
	case tool.Name != name:
		j.Apply(operatorMatchName, layers.Exact)
	}
	j.call.Name, j.tool, j.schema = tool.Name, tool.Name, schema.Compile(tool.Schema)
	return true
}

func (j *judgement) judge(parsed *lenient.Parsed, config Config) {
	if object, ok := decoded(parsed.Value); ok && parsed.Whole() {
		parsed.Value = object
		j.Apply(mend.OperatorFlatten, layers.Exact)
	}
	j.Judge(parsed, j.schema, mend.Options{Tool: j.call.Name, CloseCut: config.CloseCutValues})
	if j.Usable() && j.Value.Kind != lenient.Object {
		j.RefuseFault(lenient.Syntax)
	}
	if j.Usable() && j.schema == nil && config.FlattenWithoutSchema {
		j.flatten()
	}
	switch j.Verdict {
	case layers.OK:
		j.call.Arguments = json.RawMessage(strings.TrimSpace(j.raw))
	case layers.Repaired:
		j.call.Arguments = j.Value.JSON()
	}
}

// flatten dots nested arguments with no schema to ask for it.
func (j *judgement) flatten() {
	nested := func(member lenient.Value) bool { return member.Kind == lenient.Object && len(member.Items) > 0 }
	if !slices.ContainsFunc(j.Value.Items, nested) {
		return
	}
	j.Apply(mend.OperatorFlatten, layers.Lossy)
	if j.Value.Items = dotted(nil, "", &j.Value); !j.Value.Merge() {
		j.RefuseFault(lenient.Ambiguous)
	}
}
