package tool

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/internal/jsonverdict"
	"github.com/spanmend/spanmend/layers/internal/leak"
	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/schema"
)

// A judgement is the verdict on one call.
type judgement struct {
	jsonverdict.Builder
	// call has arguments only if the verdict is usable.
	call Call
	// tool is the call's name if that is safe to report: it is a tool on offer, or looks like an identifier.
	tool   string
	schema *schema.Schema
	raw    string
}

func newJudgement(raw string) judgement {
	return judgement{Builder: jsonverdict.Builder{Result: layers.Result{Verdict: layers.OK}}, raw: raw}
}

func refused(fault lenient.Fault) (j judgement) {
	j.RefuseFault(fault)
	return j
}

// judgeParsed judges a call that the provider parsed. cut is true if the token limit may have ended it.
func judgeParsed(call RawCall, cut bool, tools *Set, config Config) judgement {
	j := newJudgement(call.Arguments)
	if !j.resolveTool(call.Name, tools) {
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
		j.AddOperator(operator, layers.Exact)
	}
	j.judgeArguments(&parsed, config)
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
	if j.Judge(&parsed, j.schema, jsonverdict.Options{}); j.Usable() {
		j.call.Arguments = j.Value.JSON()
	}
}

// judgeLeaked judges a call that was found in the reply's text or reasoning.
func judgeLeaked(call *leak.Call, tools *Set, config Config) judgement {
	j := newJudgement(call.Raw)
	parsed := &call.Arguments
	if parsed.Fault == lenient.TooLarge {
		return refused(parsed.Fault)
	}
	place := "text"
	if call.InReasoning {
		place = "reasoning"
	}
	j.Evidence = append(j.Evidence, layers.Fact{Name: factFoundIn, Text: place})
	if call.Format != "" {
		j.Evidence = append(j.Evidence, layers.Fact{Name: factFormat, Text: call.Format})
	}
	if call.Format == leak.FormatUnknown {
		j.tool = strings.Clone(call.Name)
		j.Refuse(layers.Rejected, ReasonUnknownFormat)
		return j
	}
	j.AddOperator(OperatorScavenge, layers.Exact)
	// A name that matches nothing in a call that was cut may have been cut itself.
	nameCut := parsed.Fault == lenient.Cut && tools != nil && !tools.has(call.Name)
	if call.Name == "" && !parsed.Whole() || nameCut {
		j.RefuseFault(parsed.Fault)
		return j
	}
	if !j.resolveTool(call.Name, tools) {
		return j
	}
	if call.AutoClosed {
		j.AddOperator(jsonverdict.OperatorTruncation, layers.Exact)
	}
	if parsed.Value.Kind != 0 && !j.schema.AssignTypes(&parsed.Value, call.EndInferred) && parsed.Whole() {
		parsed.Fault = lenient.Ambiguous
	}
	j.judgeArguments(parsed, config)
	return j
}

// resolveTool finds the tool that name stands for, or refuses the call.
func (j *judgement) resolveTool(name string, tools *Set) bool {
	var tool Definition
	var matches int
	if tools != nil {
		tool, matches = tools.resolve(name)
	}
	switch {
	case matches == 0 && (tools == nil || tools.partial) && strings.TrimSpace(name) != "":
		j.call.Name = strings.Clone(name)
		if identifier().MatchString(name) {
			j.tool = j.call.Name
		}
		return true
	case matches == 0:
		j.Refuse(layers.Rejected, reasonUnknownTool)
		return false
	case matches > 1:
		j.RefuseFault(lenient.Ambiguous)
		return false
	case tool.Name != name:
		j.AddOperator(operatorMatchName, layers.Exact)
	}
	j.call.Name, j.tool, j.schema = tool.Name, tool.Name, schema.Compile(tool.Schema)
	return true
}

func (j *judgement) judgeArguments(parsed *lenient.Parsed, config Config) {
	if object, ok := decodeObject(parsed.Value); ok && parsed.Whole() {
		parsed.Value = object
		j.AddOperator(jsonverdict.OperatorFlatten, layers.Exact)
	}
	if parsed.Whole() && swallowedParameter(&parsed.Value, j.schema) {
		j.Refuse(layers.Rejected, ReasonSwallowed)
		return
	}
	j.Judge(parsed, j.schema, jsonverdict.Options{Tool: j.call.Name, CloseCut: config.CloseCutValues})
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

// swallowedParameter reports whether a string among the arguments ends in the markup of its own call.
func swallowedParameter(arguments *lenient.Value, s *schema.Schema) bool {
	if len(arguments.Items) == 1 && arguments.Items[0].Kind == lenient.Object {
		arguments = &arguments.Items[0] // It may be an envelope.
	}
	lacks := func(key string) (lost, known bool) {
		declared, known := s.Declares(key)
		return declared && arguments.Member(key) == nil, known
	}
	return slices.ContainsFunc(arguments.Items, func(member lenient.Value) bool {
		return member.Kind == lenient.String && leak.Swallowed(member.Key, member.Text, lacks)
	})
}

// flatten turns nested arguments into dotted keys, for Config.FlattenWithoutSchema.
func (j *judgement) flatten() {
	nested := func(member lenient.Value) bool { return member.Kind == lenient.Object && len(member.Items) > 0 }
	if !slices.ContainsFunc(j.Value.Items, nested) {
		return
	}
	j.AddOperator(jsonverdict.OperatorFlatten, layers.Lossy)
	if j.Value.Items = flattenMembers(nil, "", &j.Value); !j.Value.MergeRepeatedKeys() {
		j.RefuseFault(lenient.Ambiguous)
	}
}
