package schema

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/internal/lenient"
)

const limitViolations = 50

type failure = jsonschema.ValidationError

// A Report says how a value fails its schema.
type Report struct {
	// Violations is sorted by path, holds no violation twice, and is cut at a limit.
	Violations []layers.Violation
	// Count is the number of violations, repeats included. It is 0 for a valid value.
	Count int
	// Items holds the indexes of a top-level list's invalid items.
	Items map[int]bool
}

// A reporter gathers a Report from the library's tree of errors.
type reporter struct {
	Report
	names map[string]bool
	value any
	// allowed shares the texts of each enum's values among its violations.
	allowed map[string][]string
}

// Report checks v against the schema.
func (r *Run) Report(v *lenient.Value) Report {
	if r.schema.simple && r.fastValid(r.schema.nodes.Load(), v, 0) {
		return Report{}
	}
	root := r.askLibrary(r.root(), v)
	if root == nil {
		return Report{}
	}
	g := reporter{Report: Report{Items: map[int]bool{}}, names: r.schema.names, value: v.Any(), allowed: map[string][]string{}}
	g.gather(root)
	order := func(a, b layers.Violation) int {
		if a.Path == b.Path && a.Missing != b.Missing {
			if a.Missing {
				return -1
			}
			return 1
		}
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Written, b.Written), len(a.Allowed)-len(b.Allowed))
	}
	g.Count = len(g.Violations)
	slices.SortStableFunc(g.Violations, order)
	distinct := slices.CompactFunc(g.Violations, func(a, b layers.Violation) bool { return order(a, b) == 0 })
	g.Violations = slices.Clone(distinct[:min(len(distinct), limitViolations)])
	return g.Report
}

// IsTuple reports whether the schema gives the items of a top-level list a meaning by their place.
func (r *Run) IsTuple() bool {
	return slices.ContainsFunc(r.applicable(nil, r.schema.nodes.Load()), func(n *node) bool { return len(n.PrefixItems) > 0 })
}

func (g *reporter) gather(f *failure) {
	switch k := f.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range f.Causes {
			g.gather(cause)
		}
	case *kind.AnyOf, *kind.OneOf:
		g.gatherUnion(f)
	case *kind.Required:
		g.addMembers(f, k.Missing, true)
	case *kind.DependentRequired:
		g.addMembers(f, k.Missing, true)
	case *kind.Dependency:
		g.addMembers(f, k.Missing, true)
	case *kind.AdditionalProperties:
		g.addMembers(f, k.Properties, false)
	case *kind.Enum:
		g.addEnum(f, k.Got, k.Want)
	case *kind.Const:
		g.addEnum(f, k.Got, []any{k.Want})
	case *kind.PropertyNames:
		// The library gives this error a location that it later overwrites.
		g.Violations = append(g.Violations, layers.Violation{Path: "$..*"})
	default:
		g.Violations = append(g.Violations, layers.Violation{Path: g.locate(f)})
	}
}

// gatherUnion reports the faults under the one branch that the value was meant for, or else the value as wrong.
func (g *reporter) gatherUnion(f *failure) {
	depth := len(f.InstanceLocation)
	branches := slices.DeleteFunc(slices.Clone(f.Causes), func(branch *failure) bool { return fails[*kind.Type](branch, depth) })
	if len(branches) > 1 {
		branches = slices.DeleteFunc(branches, func(branch *failure) bool {
			return fails[*kind.Const](branch, depth+1) || fails[*kind.Enum](branch, depth+1)
		})
	}
	if len(branches) == 1 {
		g.gather(branches[0])
		return
	}
	var got any
	var want []any
	for _, branch := range branches {
		if k, ok := branch.ErrorKind.(*kind.Const); ok {
			got, want = k.Got, append(want, k.Want)
		}
	}
	if len(want) > 0 && len(want) == len(branches) {
		g.addEnum(f, got, want)
		return
	}
	g.Violations = append(g.Violations, layers.Violation{Path: g.locate(f)})
}

// fails reports whether f holds an error of kind K about a value at the given depth.
func fails[K jsonschema.ErrorKind](f *failure, depth int) bool {
	switch f.ErrorKind.(type) {
	case *kind.Group, *kind.Reference, *kind.AllOf:
		return len(f.InstanceLocation) <= depth && slices.ContainsFunc(f.Causes, func(cause *failure) bool { return fails[K](cause, depth) })
	case K:
		return len(f.InstanceLocation) == depth
	}
	return false
}

func (g *reporter) addMembers(f *failure, keys []string, missing bool) {
	path := g.locate(f)
	for _, key := range keys {
		g.Violations = append(g.Violations, layers.Violation{Path: path + g.pathStep(key), Missing: missing})
	}
}

func (g *reporter) addEnum(f *failure, got any, want []any) {
	allowed, ok := g.allowed[f.SchemaURL]
	if !ok {
		allowed = make([]string, len(want))
		for i, value := range want {
			allowed[i] = valueText(value)
		}
		g.allowed[f.SchemaURL] = allowed
	}
	g.Violations = append(g.Violations, layers.Violation{Path: g.locate(f), Allowed: allowed, Written: valueText(got)})
}

// valueText returns a copy of a string's characters, or any other value's JSON.
func valueText(value any) string {
	if text, ok := value.(string); ok {
		return strings.Clone(text)
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// locate returns the path of the value that f is about, and notes the top-level item that holds it.
func (g *reporter) locate(f *failure) string {
	path, value := []byte("$"), g.value
	for depth, token := range f.InstanceLocation {
		switch container := value.(type) {
		case []any:
			index, _ := strconv.Atoi(token)
			if depth == 0 {
				g.Items[index] = true
			}
			path, value = append(path, "[]"...), container[index]
		case map[string]any:
			path, value = append(path, g.pathStep(token)...), container[token]
		}
	}
	return string(path)
}

// pathStep hides a key that the schema does not name, since that is content.
func (g *reporter) pathStep(key string) string {
	if g.names[key] {
		return "." + key
	}
	return ".*"
}
