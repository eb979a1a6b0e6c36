package flat

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

const kindKey = "openinference.span.kind"

// documentKeys are the ends of the keys whose value was one JSON document on the span, and not several attributes.
var documentKeys = []string{
	"metadata", "tool.parameters", "tool.json_schema", "prompt_template.variables", "invocation_parameters", "function.arguments",
	"input.value", "output.value", "gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions", "gen_ai.tool.definitions",
}

// isPhoenix is true for a row of Phoenix's dataframe and for a span of its REST API.
func isPhoenix(v rawjson.Value) bool { return v.Any("context.span_id", "span_kind").Set() }

// phoenixAttributes returns the attributes as the span had them. The dataframe has a column for each, and the API has the kind apart.
func (f *fields) phoenixAttributes(row rawjson.Value) (list span.Attributes) {
	for _, a := range f.attributes(row.Get("attributes")) {
		list = flatten(list, a.Key, a.Value)
	}
	for column, v := range row.Members() {
		if key, ok := strings.CutPrefix(column, "attributes."); ok {
			list = flatten(list, key, format.ValueOf(v))
		}
	}
	kind := row.Get("span_kind").Str()
	if kind != "" && kind != "UNKNOWN" && numberOf(kind, kinds) < 0 && !list.Has(kindKey) {
		list.Add(kindKey, span.StringValue(kind))
	}
	return list
}

// flatten appends a value that Phoenix nested at the dots and numbers of its keys.
func flatten(list span.Attributes, key string, v span.Value) span.Attributes {
	nested := v.Type == span.Map || slices.ContainsFunc(v.Items, func(item span.Attribute) bool { return item.Value.Type == span.Map })
	switch n, whole := v.Integer(); {
	case v.Type == span.Empty:
		return list
	case v.Type == span.Double && whole:
		// A column of whole numbers becomes one of floats as soon as a row lacks it.
		return append(list, span.Attribute{Key: key, Value: span.IntValue(n)})
	case !nested:
		return append(list, span.Attribute{Key: key, Value: v})
	case slices.ContainsFunc(documentKeys, func(end string) bool { return strings.HasSuffix(key, end) }):
		list.Add(key, span.StringValue(v.Text()))
		// OpenInference's metadata document and LiteLLM's metadata.* keys look the same here, so it is given as both.
		if key != "metadata" {
			return list
		}
	}
	for i, item := range v.Items {
		if v.Type == span.List {
			item.Key = strconv.Itoa(i)
		}
		list = flatten(list, key+"."+item.Key, item.Value)
	}
	return list
}
