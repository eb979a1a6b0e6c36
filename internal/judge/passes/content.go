package passes

import "github.com/spanmend/spanmend/internal/rawjson"

// parseContent parses a tool's arguments or result, and looks inside a JSON
// string or a lone text block. It returns the text itself if that is no JSON.
func parseContent(text string) (rawjson.Value, string) {
	var parser rawjson.Parser
	const wrappers = 3
	for range wrappers {
		value, err := parser.Parse(text)
		if err != nil {
			break
		}
		blocks, _ := listIn(value, "content")
		switch first := blocks.Head(); {
		case value.Kind() == rawjson.String:
			text = value.Str()
		case first.Get("type").Str() == "text" && length(blocks) == 1:
			text = first.Get("text").Str()
		default:
			return value, ""
		}
	}
	return rawjson.Value{}, text
}

// listIn returns value if it is a list, or else the list under the first of the keys, at most two objects deep.
func listIn(value rawjson.Value, keys ...string) (rawjson.Value, bool) {
	for range 2 {
		if value.Kind() == rawjson.Object {
			value = value.Any(keys...)
		}
	}
	return value, value.Kind() == rawjson.Array
}

func length(list rawjson.Value) (n int) {
	for range list.Elements() {
		n++
	}
	return n
}
