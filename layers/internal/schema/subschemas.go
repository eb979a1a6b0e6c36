package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// kinds is a set of lenient.Kind. Integers count as numbers.
type kinds uint8

const allKinds = ^kinds(0)

func only(kind lenient.Kind) kinds { return 1 << kind }

func (k kinds) has(kind lenient.Kind) bool { return k&only(kind) != 0 }

// libraryTypes holds the library's types for each kind.
var libraryTypes = [...]jsonschema.Types{
	lenient.Null: types("null"), lenient.Bool: types("boolean"), lenient.Number: types("number", "integer"),
	lenient.String: types("string"), lenient.Array: types("array"), lenient.Object: types("object"),
}

func types(names ...string) (set jsonschema.Types) {
	for _, name := range names {
		set.Add(name)
	}
	return set
}

// admits reports whether n's own "type" lets a value of v's kind through.
func admits(n *node, v *lenient.Value) bool {
	return n.Types == nil || *n.Types&libraryTypes[v.Kind] != 0
}

func kindOf(value any) lenient.Kind {
	switch value.(type) {
	case bool:
		return lenient.Bool
	case json.Number:
		return lenient.Number
	case string:
		return lenient.String
	case []any:
		return lenient.Array
	case map[string]any:
		return lenient.Object
	}
	return lenient.Null
}

// choices returns the values of n's enum or const.
func choices(n *node) []any {
	if n.Const != nil {
		return []any{*n.Const}
	}
	if n.Enum != nil {
		return n.Enum.Values
	}
	return nil
}

func byLocation(a, b *node) int { return strings.Compare(a.Location, b.Location) }

// kinds returns the kinds of value that could satisfy n.
func (r *Run) kinds(n *node, chain int) kinds {
	if n == nil || !r.spend(1+chain+len(choices(n))/64) {
		return allKinds
	}
	set := r.kinds(n.Ref, chain+1)
	for kind := lenient.Null; kind <= lenient.Object; kind++ {
		listed := choices(n) == nil || slices.ContainsFunc(choices(n), func(choice any) bool { return kindOf(choice) == kind })
		if !listed || !admits(n, &lenient.Value{Kind: kind}) {
			set &^= only(kind)
		}
	}
	for _, sub := range n.AllOf {
		set &= r.kinds(sub, chain+1)
	}
	for _, branches := range [...][]*node{n.AnyOf, n.OneOf} {
		var union kinds
		for _, branch := range branches {
			union |= r.kinds(branch, chain+1)
		}
		if len(branches) > 0 {
			set &= union
		}
	}
	return set
}

// A schemaSet is all the subschemas that may apply to one value.
type schemaSet []*node

// applicable returns roots and their in-place subschemas at any depth, less the branches that v cannot satisfy. v may be nil.
func (r *Run) applicable(v *lenient.Value, roots ...*node) (found schemaSet) {
	var visit func(n *node, optional bool)
	visit = func(n *node, optional bool) {
		if n == nil || !r.spend(1+len(found)/32) || slices.Contains(found, n) || optional && v != nil && r.rulesOut(n, v) {
			return
		}
		found = append(found, n)
		eachInPlace(n, func(sub *node) {
			visit(sub, optional || sub != n.Ref && !slices.Contains(n.AllOf, sub))
		})
	}
	for _, root := range roots {
		visit(root, false)
	}
	return found
}

// rulesOut reports whether v cannot become an instance of n, whatever members are added to it.
func (r *Run) rulesOut(n *node, v *lenient.Value) bool {
	return !admits(n, v) || v.Kind == lenient.Object && slices.ContainsFunc(v.Items, func(member lenient.Value) bool {
		sub := n.Properties[member.Key]
		return !r.spend(1) || sub != nil && choices(sub) != nil && !r.valid(sub, &member)
	})
}

func (s schemaSet) declares(key string) bool {
	return slices.ContainsFunc(s, func(n *node) bool { return n.Properties[key] != nil })
}

func (s schemaSet) hasProperties() bool {
	return slices.ContainsFunc(s, func(n *node) bool { return len(n.Properties) > 0 })
}

// isMap reports whether the set describes keys that it does not name.
func (s schemaSet) isMap() bool {
	return slices.ContainsFunc(s, func(n *node) bool {
		_, typed := n.AdditionalProperties.(*node)
		return typed || len(n.PatternProperties) > 0
	})
}

// childSchemas returns the subschemas that s gives the item at the given index of v.
func (r *Run) childSchemas(s schemaSet, v *lenient.Value, index int) (subs []*node) {
	r.spend(len(s))
	for _, n := range s {
		if v.Kind == lenient.Object {
			subs = append(subs, r.memberSchemas(n, v.Items[index].Key)...)
		} else if sub := itemSchema(n, index); sub != nil {
			subs = append(subs, sub)
		}
	}
	return subs
}

// Admits reports whether a value of the given kind could satisfy the schema.
func (r *Run) Admits(kind lenient.Kind) bool { return r.kinds(r.schema.nodes.Load(), 0).has(kind) }

// Declared counts the members of the object v that the schema names, and reports whether it names any key at all.
func (r *Run) Declared(v *lenient.Value) (count int, named bool) {
	s := r.applicable(nil, r.schema.nodes.Load())
	for i := 0; i < len(v.Items) && r.spend(len(s)); i++ {
		if s.declares(v.Items[i].Key) {
			count++
		}
	}
	return count, s.hasProperties()
}

// Declares reports whether the schema, which may be nil, names the property, and whether it names any.
func (s *Schema) Declares(key string) (declared, named bool) {
	if s == nil || s.problem != 0 {
		return false, false
	}
	object := lenient.Value{Kind: lenient.Object, Items: []lenient.Value{{Kind: lenient.Null, Key: key}}}
	run := s.Start(&object)
	count, named := run.Declared(&object)
	return count > 0, named
}

// Closable reports whether every object in v that was left open already has
// every property that the schema declares, so that closing it loses nothing.
// An object whose keys the schema does not list could always have gone on.
func (r *Run) Closable(v *lenient.Value) bool { return r.closable(v, r.root()) }

func (r *Run) closable(v *lenient.Value, roots ...*node) bool {
	if !v.Open {
		return true
	}
	s := r.applicable(v, roots...)
	if v.Kind != lenient.Object || s.isMap() || !s.hasProperties() {
		return false
	}
	present := keys(v)
	for _, n := range s {
		r.spend(len(n.Properties))
		for name := range n.Properties {
			if !present[name] {
				return false
			}
		}
		if slices.ContainsFunc(n.Required, func(name string) bool { return !present[name] }) {
			return false
		}
	}
	for i := range v.Items {
		if v.Items[i].Open && !r.closable(&v.Items[i], r.childSchemas(s, v, i)...) {
			return false
		}
	}
	return true
}

func keys(v *lenient.Value) map[string]bool {
	present := make(map[string]bool, len(v.Items))
	for i := range v.Items {
		present[v.Items[i].Key] = true
	}
	return present
}

// AssignTypes gives each untyped string in v the type that the schema asks for, in place. It stays a string
// wherever the schema allows one. Where the schema is silent or nil, it becomes what it reads as in strict JSON.
//
// endInferred says that the end of some member's value was guessed. A key that the schema does not name may
// then be a piece of the value before it, and AssignTypes reports false.
func (s *Schema) AssignTypes(v *lenient.Value, endInferred bool) bool {
	if s == nil || s.problem != 0 {
		(&Run{steps: limitSteps}).typeLeaves(v, nil)
		return true
	}
	r := s.Start(v)
	r.typeLeaves(v, []*node{r.root()})
	if !endInferred {
		return true
	}
	declared, _ := r.Declared(v)
	return declared == len(v.Items)
}

func (r *Run) typeLeaves(v *lenient.Value, roots []*node) {
	if len(v.Items) > 0 {
		s := r.applicable(nil, roots...)
		for i := range v.Items {
			r.typeLeaves(&v.Items[i], r.childSchemas(s, v, i))
		}
	}
	if !v.Untyped {
		return
	}
	var wanted kinds
	for _, root := range roots {
		wanted |= r.kinds(root, 0)
	}
	v.Untyped = false
	typed, ok := lenient.Scalar(v.Text)
	switch {
	case wanted == 0 || wanted == allKinds:
		parsed := lenient.Parse(v.Text)
		typed, ok = parsed.Value, parsed.Whole() && parsed.Changes == 0 && parsed.Value.Kind != lenient.String
	case wanted.has(lenient.String):
		ok = ok && wanted.has(lenient.Null) && strings.TrimSpace(v.Text) == "null"
	case !ok:
		typed, ok = r.decode(v.Text)
	}
	if ok {
		typed.Key = v.Key
		*v = typed
	}
}
