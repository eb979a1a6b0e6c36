package schema

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The library takes ten times as long to compile a schema as it takes to parse it, and most values pass without it.
// So a simple schema first gets only an outline: its nodes, which fastValid can read but the library cannot run.

// An outliner builds an outline. It gives up on anything that the library might refuse.
type outliner struct {
	// definitions has the root's own, by the reference to each.
	definitions map[string]*node
}

// outlineOf returns the outline of a normalised, simple schema, or nil.
func outlineOf(document any) *node {
	o := outliner{map[string]*node{}}
	members, _ := document.(map[string]any)
	for _, keyword := range [...]string{"$defs", "definitions"} {
		named, _ := members[keyword].(map[string]any)
		for name := range named {
			o.definitions["#/"+keyword+"/"+name] = new(node)
		}
	}
	if root := new(node); o.fill(root, document, true) {
		return root
	}
	return nil
}

func (o outliner) fill(n *node, schema any, isRoot bool) bool {
	members, ok := schema.(map[string]any)
	if schema == true || schema == false || ok && len(members) == 0 {
		n.Bool = new(schema != false)
		return true
	}
	child := func(into *node, schema any) *node {
		ok = ok && o.fill(into, schema, false)
		return into
	}
	for keyword, value := range members {
		text, isText := value.(string)
		list, _ := value.([]any)
		named, isMap := value.(map[string]any)
		switch {
		case keyword == "default", keyword == "nullable", keyword == "examples" && list != nil:
		case isText && (keyword == "title" || keyword == "description" || keyword == "format"):
		case keyword == "type":
			n.Types = typesOf(value)
			ok = ok && n.Types != nil
		case keyword == "enum" && len(list) > 0:
			n.Enum = &jsonschema.Enum{Values: list}
		case keyword == "required" && list != nil:
			n.Required = distinctTexts(list)
			ok = ok && len(n.Required) == len(list)
		case keyword == "items":
			n.Items2020 = child(new(node), value)
		case keyword == "additionalProperties" && isMap:
			n.AdditionalProperties = child(new(node), value)
		case keyword == "additionalProperties" && (value == true || value == false):
			n.AdditionalProperties = value
		case keyword == "anyOf" && len(list) > 0:
			for _, branch := range list {
				n.AnyOf = append(n.AnyOf, child(new(node), branch))
			}
		case keyword == "properties" && isMap:
			n.Properties = make(map[string]*node, len(named))
			for name, property := range named {
				n.Properties[name] = child(new(node), property)
			}
		case (keyword == "$defs" || keyword == "definitions") && isMap && isRoot:
			for name, definition := range named {
				child(o.definitions["#/"+keyword+"/"+name], definition)
			}
		case keyword == "$ref" && o.definitions[text] != nil:
			n.Ref = o.definitions[text]
		default:
			return false
		}
	}
	return ok
}

// typesOf reads the value of "type". It returns nil unless that names one or more types, each once.
func typesOf(value any) *jsonschema.Types {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	if set := types(distinctTexts(list)...); len(list) > 0 && len(set.ToStrings()) == len(list) {
		return &set
	}
	return nil
}

// distinctTexts returns the strings in a list, sorted and each once.
func distinctTexts(list []any) (texts []string) {
	for _, item := range list {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
