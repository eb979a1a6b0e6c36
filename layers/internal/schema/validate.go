package schema

import (
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// The work that one value may take, in steps. A step is one part of the schema applied to one part of the value.
const (
	limitBaseSteps     = 100_000
	limitStepsPerValue = 50
	limitSteps         = 2_000_000
)

// A node is a compiled schema or subschema of the validating library.
type node = jsonschema.Schema

// A Run checks and repairs one value within a budget of steps. Once it has a Problem its answers mean nothing.
type Run struct {
	schema *Schema
	// steps is the work that is left.
	steps int
	// SkippedPattern is set when a string was let through a pattern that cannot be run.
	SkippedPattern bool
}

// Start returns a Run whose budget grows with the size of v.
func (s *Schema) Start(v *lenient.Value) Run {
	if s.problem != 0 {
		return Run{schema: s, steps: -1}
	}
	return Run{schema: s, steps: min(limitBaseSteps+limitStepsPerValue*v.Count(), limitSteps)}
}

// Problem says why the run's answers cannot be used, if they cannot.
func (r *Run) Problem() Problem {
	if r.schema.problem == 0 && r.steps < 0 {
		return TooCostly
	}
	return r.schema.problem
}

// spend takes steps from the budget, and reports whether it had them.
func (r *Run) spend(steps int) bool {
	r.steps -= steps
	return r.steps >= 0
}

// Valid reports whether v satisfies the schema.
func (r *Run) Valid(v *lenient.Value) bool { return r.valid(r.root(), v) }

// root returns the node that the library can run. Should the library refuse what passed as an outline, the run ends with a Problem.
func (r *Run) root() *node {
	if r.schema.problem != 0 {
		return nil
	}
	root := r.schema.root()
	if root == nil {
		r.steps = -1
	}
	return root
}

func (r *Run) valid(n *node, v *lenient.Value) bool {
	return r.validate(n, v) == nil && r.steps >= 0
}

// validate runs the library. That cannot be interrupted, so the most that it could do is first taken from the budget.
func (r *Run) validate(n *node, v *lenient.Value) *jsonschema.ValidationError {
	if r.schema.simple && r.fastValid(n, v, 0) {
		return nil
	}
	return r.askLibrary(n, v)
}

// askLibrary is validate without the fast path.
func (r *Run) askLibrary(n *node, v *lenient.Value) *jsonschema.ValidationError {
	if r.charge(n, v, 0, 0); r.steps < 0 {
		return nil
	}
	failure, _ := errors.AsType[*jsonschema.ValidationError](n.Validate(v.Any()))
	return failure
}

// charge spends what applying n to v could cost. depth is how deep v lies in the whole value, and chain counts the
// schemas that are being applied to v, one within another. A step costs more with both, since the library copies the
// path into each error and searches the chain for cycles. A cycle runs the budget out.
func (r *Run) charge(n *node, v *lenient.Value, depth, chain int) {
	if n == nil || !r.spend(1+depth/8+chain/4) || !admits(n, v) {
		return
	}
	if n.DynamicRef != nil || n.RecursiveRef != nil {
		// Where these lead depends on the path taken, so their cost cannot be told beforehand.
		r.steps = -1
		return
	}
	r.chargeKeywords(n, v)
	eachInPlace(n, func(sub *node) { r.charge(sub, v, depth, chain+1) })
	r.charge(n.Not, v, depth, chain+1)
	r.charge(n.If, v, depth, chain+1)
	for i := 0; i < len(v.Items) && r.steps >= 0; i++ {
		item := &v.Items[i]
		if v.Kind == lenient.Array {
			for _, sub := range [...]*node{itemSchema(n, i), n.Contains, n.UnevaluatedItems} {
				r.charge(sub, item, depth+1, 0)
			}
			continue
		}
		for _, sub := range r.memberSchemas(n, item.Key) {
			r.charge(sub, item, depth+1, 0)
		}
		r.charge(n.UnevaluatedProperties, item, depth+1, 0)
		if n.PropertyNames != nil {
			r.charge(n.PropertyNames, &lenient.Value{Kind: lenient.String, Text: item.Key}, depth+1, 0)
		}
	}
}

// chargeKeywords pays for the keywords whose work grows with the schema or the value.
func (r *Run) chargeKeywords(n *node, v *lenient.Value) {
	steps := (len(v.Items)+len(n.Required)+len(n.DependentRequired))/8 + len(v.Text)/1024
	for _, names := range n.DependentRequired {
		steps += len(names) / 8
	}
	for _, dependency := range n.Dependencies {
		names, _ := dependency.([]string)
		steps += 1 + len(names)/8
	}
	if v.Kind == lenient.Number {
		steps += len(v.Text) / 16
	}
	switch {
	case n.Enum != nil && v.Kind == lenient.String:
		steps += len(n.Enum.Values) / 64
	case n.Enum != nil:
		steps += len(n.Enum.Values) * (v.Count() + len(v.Text)/16)
	case n.Const != nil:
		steps += v.Count()
	}
	if n.UniqueItems && len(v.Items) > 0 {
		steps += v.Count()
		if slices.ContainsFunc(v.Items, func(item lenient.Value) bool { return item.IsContainer() }) {
			// The library's hashes of containers can be made to collide.
			steps += len(v.Items) * len(v.Items) / 16
		}
	}
	if n.Pattern != nil && v.Kind == lenient.String {
		r.chargePattern(n.Pattern, v.Text)
	}
	r.spend(steps)
}

func (r *Run) chargePattern(expression jsonschema.Regexp, text string) bool {
	p, ok := expression.(*pattern)
	if !ok {
		return r.spend(1 + len(text))
	}
	r.SkippedPattern = r.SkippedPattern || p.program == nil
	return r.spend(1 + p.size*len(text)/256)
}

// eachInPlace visits the subschemas that may apply to the same value as n, as those of $ref, allOf and anyOf do. Some may be nil.
func eachInPlace(n *node, visit func(*node)) {
	for _, group := range [...][]*node{{n.Ref, n.Then, n.Else}, n.AllOf, n.AnyOf, n.OneOf} {
		for _, sub := range group {
			visit(sub)
		}
	}
	for _, sub := range n.DependentSchemas {
		visit(sub)
	}
	for _, dependency := range n.Dependencies {
		if sub, ok := dependency.(*node); ok {
			visit(sub)
		}
	}
}

// itemSchema returns the schema that n gives the item at the given index, or nil.
func itemSchema(n *node, index int) *node {
	if index < len(n.PrefixItems) {
		return n.PrefixItems[index]
	}
	return n.Items2020
}

// memberSchemas returns the schemas that n gives the member with the given key, in a fixed order.
func (r *Run) memberSchemas(n *node, key string) (subs []*node) {
	for expression, sub := range n.PatternProperties {
		if r.chargePattern(expression, key) && expression.MatchString(key) {
			subs = append(subs, sub)
		}
	}
	slices.SortFunc(subs, byLocation)
	if sub, declared := n.Properties[key]; declared {
		return append([]*node{sub}, subs...)
	}
	if sub, ok := n.AdditionalProperties.(*node); ok && len(subs) == 0 {
		return []*node{sub}
	}
	return subs
}
