package synth

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var (
	areas  = []string{"billing", "search", "upload", "session", "export", "invoice", "catalog", "notify"}
	limits = []string{"Timeout", "Retries", "PageSize", "Workers", "QueueDepth", "CacheSeconds"}
	labels = []string{"bug_fix", "feature", "refactor", "config_change", "no_change"}
)

func tool(name, description string, required ...string) object {
	properties := object{}
	for _, property := range required {
		properties[property] = object{"type": "string"}
	}
	return object{"type": "function", "name": name, "description": description, "parameters": object{
		"type": "object", "properties": properties, "required": required, "additionalProperties": false,
	}}
}

var tools = encode([]object{
	tool("read_file", "Returns the text of a file in the repository.", "path"),
	tool("edit_file", "Replaces the one place where old_string stands in a file.", "path", "old_string", "new_string"),
	tool("run_tests", "Runs the tests of one package and returns their output.", "package"),
	tool("open_pull_request", "Opens a pull request with all edits. Needs the user's approval.", "title"),
})

var summarySchema = encode(object{
	"type": "object", "required": []string{"label", "files_changed"}, "additionalProperties": false,
	"properties": object{"label": object{"enum": labels}, "files_changed": object{"type": "integer"}},
})

// guidelines is a system prompt long enough to be cached.
var guidelines = func() string {
	var prompt strings.Builder
	prompt.WriteString("You maintain a Go repository. Read a file before you edit it, run the tests, and ask before you open a pull request.\n")
	for _, area := range areas {
		for _, limit := range limits {
			fmt.Fprintf(&prompt, "- In package %s, change %s only in its own file, keep its comment true, and name the old and the new value in the pull request.\n", area, limit)
		}
	}
	return prompt.String()
}()

// sourceFile returns a Go file that sets one limit among other, arbitrary constants.
func sourceFile(random *rand.Rand, area, limit string, value int) string {
	var file strings.Builder
	fmt.Fprintf(&file, "package %s\n\nfunc default%s() int {\n\tif testing {\n\t\treturn 1\n\t}\n\treturn %d\n}\n\nconst (\n", area, limit, value)
	for i := range 8 + random.IntN(24) {
		fmt.Fprintf(&file, "\tshard%dWeight = %d // measured on the %s queue\n", i, random.IntN(1000), areas[random.IntN(len(areas))])
	}
	return file.String() + ")\n"
}
