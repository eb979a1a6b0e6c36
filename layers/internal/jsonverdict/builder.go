// Package jsonverdict gives the verdict on one JSON value, for the tool and the output layer alike.
//
// A layer starts a Builder at OK, records any repair of its own with AddOperator, and hands Judge the value
// that package lenient read. Judge checks it against its schema, has package schema repair it, and checks it
// again (builder.go). The operators, reasons and evidence that the two layers share are in evidence.go.
package jsonverdict

import (
	"slices"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/schema"
)

// Options says which repairs apply.
type Options struct {
	// Tool is the tool's name if the value is a call's arguments, which may be reshaped.
	Tool string
	// CloseCut closes a value wherever it was cut.
	CloseCut bool
	// FilterItems drops the invalid items of a top-level list.
	FilterItems bool
}

// A Builder holds a verdict while it is being worked out.
type Builder struct {
	layers.Result
	// Value is the repaired value if the verdict is Usable.
	Value      lenient.Value
	Violations []layers.Violation
}

// Usable reports whether the verdict is OK or Repaired.
func (b *Builder) Usable() bool { return b.Verdict == layers.OK || b.Verdict == layers.Repaired }

// AddOperator records that an operator acted. It makes an OK verdict Repaired.
func (b *Builder) AddOperator(operator string, kind layers.Kind) {
	if !slices.Contains(b.Operators, operator) {
		b.Operators = append(b.Operators, operator)
	}
	if b.Usable() && b.Kind != layers.Lossy {
		b.Verdict, b.Kind = layers.Repaired, kind
	}
}

// Refuse ends with a Rejected or Unchecked verdict. The operators that had acted stay on record.
func (b *Builder) Refuse(verdict layers.Verdict, reason string) {
	b.Verdict, b.Reason, b.Kind = verdict, reason, ""
}

// RefuseFault ends with the verdict that a fault in reading deserves.
func (b *Builder) RefuseFault(fault lenient.Fault) {
	b.Refuse(faultVerdicts[fault].verdict, faultVerdicts[fault].reason)
}

// Judge gives the verdict on parsed. The verdict so far must be Usable. The schema may be nil.
func (b *Builder) Judge(parsed *lenient.Parsed, s *schema.Schema, options Options) {
	b.Value = parsed.Value
	open := parsed.Fault == lenient.Unclosed
	if !parsed.Whole() && !open && (parsed.Fault != lenient.Cut || !options.CloseCut || b.Value.Kind == 0) {
		b.RefuseFault(parsed.Fault)
		return
	}
	for _, c := range changeOperators {
		if parsed.Changes&c.change != 0 {
			b.AddOperator(c.operator, layers.Exact)
		}
	}
	if parsed.Fault == lenient.Cut {
		b.AddOperator(OperatorTruncation, layers.Lossy)
	}
	if s == nil {
		b.Skipped = []string{skippedSchema}
		if open {
			b.closeOpenValue(false, options)
		}
		return
	}
	run := s.Start(&parsed.Value)
	if run.Problem() == 0 {
		b.checkAndRepair(&run, &parsed.Value, open, options)
	}
	if run.SkippedPattern {
		b.Skipped = []string{skippedPattern}
	}
	if problem := run.Problem(); problem != 0 {
		*b = Builder{Result: layers.Result{Verdict: layers.Unchecked, Reason: problemReasons[problem]}}
	}
}

// closeOpenValue judges a value that lacks only closing braces. complete says that the schema has no property left that could have followed.
func (b *Builder) closeOpenValue(complete bool, options Options) {
	switch {
	case complete:
		b.AddOperator(OperatorTruncation, layers.Exact)
	case options.CloseCut:
		b.AddOperator(OperatorTruncation, layers.Lossy)
	default:
		b.RefuseFault(lenient.Cut)
	}
}

// checkAndRepair is the part of Judge that needs a schema. open says that the value lacks closing braces.
// v equals b.Value. The Run gets v or a copy, since a pointer into b would move every Builder to the heap.
func (b *Builder) checkAndRepair(run *schema.Run, v *lenient.Value, open bool, options Options) {
	repair := schema.Repair{Value: b.Value}
	before := run.Report(v)
	after := before
	if options.Tool == "" && before.Count > 0 {
		repair = run.Repair(b.Value)
	} else if options.Tool != "" && (before.Count > 0 || run.MayNeedReshaping(v)) {
		repair = run.RepairArguments(b.Value, options.Tool)
	}
	if open {
		if b.closeOpenValue(run.Closable(&repair.Value), options); !b.Usable() {
			return
		}
	}
	if repair.Conflict {
		b.RefuseFault(lenient.Ambiguous)
		return
	}
	if repair.Changed() {
		b.acceptRepair(&repair, options)
		after = run.Report(new(b.Value))
	}
	isList := b.Value.Kind == lenient.Array && run.Admits(lenient.Array)
	if isList {
		b.AddCount(factItems, len(b.Value.Items))
		b.AddCount(factInvalidItems, len(after.Items))
	}
	if after.Count == 0 {
		b.addList(factRepairedPaths, paths(before.Violations, func(layers.Violation) bool { return true }), false)
		return
	}
	b.addViolations(&after)
	if isList && options.FilterItems && len(after.Items) > 0 && !run.IsTuple() {
		b.dropInvalidItems(run, after.Items)
		return
	}
	b.Refuse(layers.Rejected, reasonSchema)
}

// acceptRepair takes the repaired value and names the operators that made it.
func (b *Builder) acceptRepair(repair *schema.Repair, options Options) {
	b.Value = repair.Value
	for _, r := range repairOperators {
		if repair.Done&r.repair == 0 {
			continue
		}
		if r.repair == schema.Decoded && options.Tool != "" {
			r.operator = OperatorFlatten
		}
		b.AddOperator(r.operator, layers.Exact)
	}
	if repair.Stripped > 0 {
		b.AddOperator(operatorStripKeys, layers.Lossy)
		b.AddCount(factStrippedKeys, repair.Stripped)
	}
}

func (b *Builder) dropInvalidItems(run *schema.Run, invalid map[int]bool) {
	var kept []lenient.Value
	for i, item := range b.Value.Items {
		if !invalid[i] {
			kept = append(kept, item)
		}
	}
	b.Value.Items = kept
	switch {
	case len(kept) == 0:
		b.Refuse(layers.Rejected, reasonFilteredEmpty)
	case run.Valid(new(b.Value)):
		b.AddOperator(operatorFilterItems, layers.Lossy)
	default:
		b.Refuse(layers.Rejected, reasonSchema)
	}
}
