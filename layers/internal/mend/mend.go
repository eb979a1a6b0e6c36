// Package mend takes a value that was read leniently to a verdict: it checks
// the value against its schema, repairs it, and checks it again. The tool and
// output layers share it, and with it their operators, reasons and evidence.
package mend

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

// An Outcome is a verdict in the making.
type Outcome struct {
	layers.Result
	// Value is the repaired value if the outcome is Usable.
	Value      lenient.Value
	Violations []layers.Violation
}

// Usable reports whether the verdict is OK or Repaired.
func (o *Outcome) Usable() bool { return o.Verdict == layers.OK || o.Verdict == layers.Repaired }

// Apply records that an operator acted. It makes an OK verdict Repaired.
func (o *Outcome) Apply(operator string, kind layers.Kind) {
	if !slices.Contains(o.Operators, operator) {
		o.Operators = append(o.Operators, operator)
	}
	if o.Usable() && o.Kind != layers.Lossy {
		o.Verdict, o.Kind = layers.Repaired, kind
	}
}

// Refuse ends with a Rejected or Unchecked verdict. The operators that had acted stay on record.
func (o *Outcome) Refuse(verdict layers.Verdict, reason string) {
	o.Verdict, o.Reason, o.Kind = verdict, reason, ""
}

// RefuseFault ends with the verdict that a fault in reading deserves.
func (o *Outcome) RefuseFault(fault lenient.Fault) {
	o.Refuse(faults[fault].verdict, faults[fault].reason)
}

// Judge takes an outcome that is so far Usable to its verdict on parsed. The schema may be nil.
func (o *Outcome) Judge(parsed *lenient.Parsed, s *schema.Schema, options Options) {
	o.Value = parsed.Value
	open := parsed.Fault == lenient.Unclosed
	if !parsed.Whole() && !open && (parsed.Fault != lenient.Cut || !options.CloseCut || o.Value.Kind == 0) {
		o.RefuseFault(parsed.Fault)
		return
	}
	for _, c := range changeOperators {
		if parsed.Changes&c.change != 0 {
			o.Apply(c.operator, layers.Exact)
		}
	}
	if parsed.Fault == lenient.Cut {
		o.Apply(OperatorTruncation, layers.Lossy)
	}
	if s == nil {
		o.Skipped = []string{skippedSchema}
		if open {
			o.close(false, options)
		}
		return
	}
	run := s.Start(&o.Value)
	if run.Problem() == 0 {
		o.check(&run, open, options)
	}
	if run.SkippedPattern {
		o.Skipped = []string{skippedPattern}
	}
	if problem := run.Problem(); problem != 0 {
		*o = Outcome{Result: layers.Result{Verdict: layers.Unchecked, Reason: problemReasons[problem]}}
	}
}

// close settles a value that lacks only closers.
func (o *Outcome) close(complete bool, options Options) {
	switch {
	case complete:
		o.Apply(OperatorTruncation, layers.Exact)
	case options.CloseCut:
		o.Apply(OperatorTruncation, layers.Lossy)
	default:
		o.RefuseFault(lenient.Cut)
	}
}

func (o *Outcome) check(run *schema.Run, open bool, options Options) {
	repair := schema.Repair{Value: o.Value}
	before := run.Report(&o.Value)
	after := before
	if options.Tool == "" && before.Count > 0 {
		repair = run.Repair(o.Value)
	} else if options.Tool != "" && (before.Count > 0 || run.Misplaced(&o.Value)) {
		repair = run.RepairArguments(o.Value, options.Tool)
	}
	if open {
		if o.close(run.Closable(&repair.Value), options); !o.Usable() {
			return
		}
	}
	if repair.Conflict {
		o.RefuseFault(lenient.Ambiguous)
		return
	}
	if repair.Changed() {
		o.record(&repair, options)
		after = run.Report(&o.Value)
	}
	isList := o.Value.Kind == lenient.Array && run.Admits(lenient.Array)
	if isList {
		o.Count(factItems, len(o.Value.Items))
		o.Count(factInvalidItems, len(after.Items))
	}
	if after.Count == 0 {
		o.list(factRepairedPaths, paths(before.Violations, func(layers.Violation) bool { return true }), false)
		return
	}
	o.violate(&after)
	if isList && options.FilterItems && len(after.Items) > 0 && !run.IsTuple() {
		o.filter(run, after.Items)
		return
	}
	o.Refuse(layers.Rejected, reasonSchema)
}

func (o *Outcome) record(repair *schema.Repair, options Options) {
	o.Value = repair.Value
	for _, r := range repairOperators {
		if repair.Done&r.repair == 0 {
			continue
		}
		if r.repair == schema.Decoded && options.Tool != "" {
			r.operator = OperatorFlatten
		}
		o.Apply(r.operator, layers.Exact)
	}
	if repair.Stripped > 0 {
		o.Apply(operatorStripKeys, layers.Lossy)
		o.Count(factStrippedKeys, repair.Stripped)
	}
}

func (o *Outcome) filter(run *schema.Run, invalid map[int]bool) {
	var kept []lenient.Value
	for i, item := range o.Value.Items {
		if !invalid[i] {
			kept = append(kept, item)
		}
	}
	o.Value.Items = kept
	switch {
	case len(kept) == 0:
		o.Refuse(layers.Rejected, reasonFilteredEmpty)
	case run.Valid(&o.Value):
		o.Apply(operatorFilterItems, layers.Lossy)
	default:
		o.Refuse(layers.Rejected, reasonSchema)
	}
}
