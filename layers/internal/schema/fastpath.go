package schema

import (
	"slices"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// simpleKeywords are the keywords that fastValid implements, and those that assert nothing.
// Most tool schemas have no others.
var simpleKeywords = map[string]bool{
	"type": true, "enum": true, "properties": true, "required": true, "additionalProperties": true, "items": true, "anyOf": true,
	"$defs": true, "definitions": true, "title": true, "description": true, "default": true, "examples": true, "format": true, "nullable": true,
}

// simpleRef matches the references whose targets normalise has seen.
var simpleRef = lazy.Regexp(`^#/(\$defs|definitions)/\w+$`)

func isSimple(node map[string]any) bool {
	for keyword, value := range node {
		if target, _ := value.(string); !simpleKeywords[keyword] && (keyword != "$ref" || !simpleRef().MatchString(target)) {
			return false
		}
	}
	return true
}

var integerType, numberType = types("integer"), types("number")

// fastValid checks a value against a simple schema without allocating. Only its true is sure: the library checks
// again whatever it refuses. chain counts the schemas that are being applied to v, one within another.
func (r *Run) fastValid(n *node, v *lenient.Value, chain int) bool {
	switch {
	case n == nil:
		return true
	case !r.spend(1 + chain/4 + len(choices(n))/64):
		return false
	case n.Bool != nil:
		return *n.Bool
	case !admits(n, v):
		return false
	case v.Kind == lenient.Number && n.Types != nil && *n.Types&(integerType|numberType) == integerType && !v.IsInteger():
		return false
	case n.Enum != nil && (v.Kind != lenient.String || !slices.ContainsFunc(n.Enum.Values, func(choice any) bool { return choice == v.Text })):
		return false
	case n.AnyOf != nil && !slices.ContainsFunc(n.AnyOf, func(branch *node) bool { return r.fastValid(branch, v, chain+1) }):
		return false
	}
	return r.fastValid(n.Ref, v, chain+1) && r.itemsFastValid(n, v)
}

func (r *Run) itemsFastValid(n *node, v *lenient.Value) bool {
	if !r.spend(len(v.Items) * (1 + len(n.Required)) / 64) {
		return false
	}
	for i := range v.Items {
		sub := n.Items2020
		if v.Kind == lenient.Object {
			if sub = n.Properties[v.Items[i].Key]; sub == nil && n.AdditionalProperties == false {
				return false
			} else if sub == nil {
				sub, _ = n.AdditionalProperties.(*node)
			}
		}
		if !r.fastValid(sub, &v.Items[i], 0) {
			return false
		}
	}
	return v.Kind != lenient.Object || !slices.ContainsFunc(n.Required, func(name string) bool { return v.Member(name) == nil })
}
