package schema

import (
	"cmp"
	"slices"
	"strings"
)

// typeNames translates the type names of Python signatures. Gemini's upper-case names need only lowering.
var typeNames = map[string]string{
	"dict": "object", "list": "array", "tuple": "array", "str": "string", "int": "integer", "float": "number", "bool": "boolean",
}

// The keywords whose values are schemas: one or a list of them, or a map of them.
var (
	schemaKeywords = []string{
		"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
		"unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
	}
	schemaMapKeywords = []string{"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
)

// normalise rewrites the schema dialects that providers accept into JSON
// Schema, in place, and collects the property names.
func (s *Schema) normalise(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			s.normalise(item)
		}
	case map[string]any:
		for keyword, value := range node {
			switch children, isMap := value.(map[string]any); {
			case value == nil && keyword != "const" && keyword != "default":
				// SDKs write the keywords that they leave unset as null.
				delete(node, keyword)
			case isMap && slices.Contains(schemaMapKeywords, keyword):
				for name, child := range children {
					s.addName(name)
					s.normalise(child)
				}
			case slices.Contains(schemaKeywords, keyword):
				s.normalise(value)
			}
		}
		required, _ := node["required"].([]any)
		for _, name := range required {
			if name, ok := name.(string); ok {
				s.addName(name)
			}
		}
		normaliseType(node)
		normaliseDraft(node)
		s.simple = s.simple && isSimple(node)
	}
}

func (s *Schema) addName(name string) {
	s.names[name] = true
	s.hasDottedNames = s.hasDottedNames || strings.Contains(name, ".")
}

func normaliseType(node map[string]any) {
	if name, ok := node["type"].(string); ok {
		name = strings.ToLower(name)
		node["type"] = cmp.Or(typeNames[name], name)
		if name == "any" || name == "type_unspecified" {
			delete(node, "type")
		}
	}
	if node["nullable"] != true {
		return
	}
	if name, ok := node["type"].(string); ok && name != "null" {
		node["type"] = []any{name, "null"}
	}
	if values, ok := node["enum"].([]any); ok && !slices.Contains(values, nil) {
		node["enum"] = append(values, nil)
	}
	if branches, ok := node["anyOf"].([]any); ok {
		node["anyOf"] = append(branches, map[string]any{"type": "null"})
	}
}

// normaliseDraft rewrites the forms of older drafts into those of 2020-12, as
// which every schema is read: schemas mix them, and often name no draft or the wrong one.
func normaliseDraft(node map[string]any) {
	delete(node, "$schema")
	if items, ok := node["items"].([]any); ok {
		node["prefixItems"] = items
		delete(node, "items")
		if rest, ok := node["additionalItems"]; ok {
			node["items"] = rest
		}
	}
	for exclusive, inclusive := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if on, ok := node[exclusive].(bool); ok {
			delete(node, exclusive)
			if bound, ok := node[inclusive]; ok && on {
				node[exclusive] = bound
			}
		}
	}
	if _, ok := node["required"].(bool); ok {
		delete(node, "required")
	}
	if id, ok := node["$id"].(string); ok && strings.HasPrefix(id, "#") {
		delete(node, "$id")
	}
}
