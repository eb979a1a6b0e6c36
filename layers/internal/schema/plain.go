package schema

import (
	"regexp"
	"slices"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// plainKeywords are the keywords that plainlyValid follows, and those that assert nothing.
// Most tool schemas have no others.
var plainKeywords = map[string]bool{
	"type": true, "enum": true, "properties": true, "required": true, "additionalProperties": true, "items": true, "anyOf": true,
	"$defs": true, "definitions": true, "title": true, "description": true, "default": true, "examples": true, "format": true, "nullable": true,
}

// plainRef matches the references whose targets normalise has seen.
var plainRef = regexp.MustCompile(`^#/(\$defs|definitions)/\w+$`)

func isPlain(node map[string]any) bool {
	for keyword, value := range node {
		if target, _ := value.(string); !plainKeywords[keyword] && (keyword != "$ref" || !plainRef.MatchString(target)) {
			return false
		}
	}
	return true
}

var integerType, numberType = types("integer"), types("number")

// plainlyValid passes the healthy values of a plain schema without allocating.
// It may refuse a valid value: the library has the last word on all that it refuses.
func (r *Run) plainlyValid(n *node, v *lenient.Value, chain int) bool {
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
	case n.AnyOf != nil && !slices.ContainsFunc(n.AnyOf, func(branch *node) bool { return r.plainlyValid(branch, v, chain+1) }):
		return false
	}
	return r.plainlyValid(n.Ref, v, chain+1) && r.itemsPlainlyValid(n, v)
}

func (r *Run) itemsPlainlyValid(n *node, v *lenient.Value) bool {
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
		if !r.plainlyValid(sub, &v.Items[i], 0) {
			return false
		}
	}
	return v.Kind != lenient.Object || !slices.ContainsFunc(n.Required, func(name string) bool { return v.Member(name) == nil })
}
