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
	members, isObject := schema.(map[string]any)
	if schema == true || schema == false || isObject && len(members) == 0 {
		n.Bool = new(schema != false)
		return true
	}
	for keyword, value := range members {
		if !o.setPlain(n, keyword, value) && !o.setSubschemas(n, keyword, value, isRoot) {
			return false
		}
	}
	return isObject
}

// setPlain takes a keyword whose value holds no schema.
func (o outliner) setPlain(n *node, keyword string, value any) bool {
	text, isText := value.(string)
	list, isList := value.([]any)
	switch keyword {
	case "default", "nullable":
		return true
	case "title", "description", "format":
		return isText
	case "examples":
		return isList
	case "type":
		n.Types = typesOf(value)
		return n.Types != nil
	case "enum":
		n.Enum = &jsonschema.Enum{Values: list}
		return len(list) > 0
	case "required":
		n.Required = distinctTexts(list)
		return isList && len(n.Required) == len(list)
	case "additionalProperties":
		n.AdditionalProperties = value
		return value == true || value == false
	case "$ref":
		n.Ref = o.definitions[text]
		return n.Ref != nil
	}
	return false
}

// setSubschemas takes a keyword whose value holds schemas.
func (o outliner) setSubschemas(n *node, keyword string, value any, isRoot bool) bool {
	ok := true
	child := func(into *node, schema any) *node {
		ok = ok && o.fill(into, schema, false)
		return into
	}
	list, _ := value.([]any)
	named, isMap := value.(map[string]any)
	switch {
	case keyword == "items":
		n.Items2020 = child(new(node), value)
	case keyword == "additionalProperties":
		n.AdditionalProperties = child(new(node), value)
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
	default:
		return false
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
