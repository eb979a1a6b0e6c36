package code

import (
	"encoding/json"
	"errors"
	"go/parser"
	"go/token"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spanmend/spanmend/internal/lazy"
)

// languages lists what can be parsed. Where there is no path, a file is of the first language that it looks like and parses as.
var languages = []struct {
	name       string
	extensions []string
	looksLike  func() *regexp.Regexp
	parses     func(text string) bool
}{
	{"go", []string{".go"}, lazy.Regexp(`(?m)^package \w+\s*(?://.*)?$`), parsesAsGo},
	{"json", []string{".json"}, lazy.Regexp(`^\s*[{\[]`), func(text string) bool { return json.Valid([]byte(text)) }},
	{"yaml", []string{".yaml", ".yml"}, lazy.Regexp(`^(?:(?:#.*|\r?)\n)*(?:(?:[\w.-]+:(?: [^=\n]*|\r?)|-.*)(?:\n|$)(?:(?:[ #].*|\r?)(?:\n|$))*)+$`), parsesAsYAML},
}

// checkSyntax names a file's language and reports whether it parses after the edit. The language is "" where
// that shows nothing: there is no parser for the file, or it did not parse before the edit either.
func checkSyntax(name, before, after string) (language string, parses bool) {
	const bom = "\ufeff"
	before, after = strings.TrimPrefix(before, bom), strings.TrimPrefix(after, bom)
	extension := strings.ToLower(path.Ext(name))
	for _, l := range languages {
		if !slices.Contains(l.extensions, extension) && (name != "" || !l.looksLike().MatchString(before)) {
			continue
		}
		if parses = l.parses(after); parses || before != "" && l.parses(before) {
			return l.name, parses
		}
	}
	return "", false
}

func parsesAsGo(text string) bool {
	_, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	return err == nil
}

// parsesAsYAML reads every document into nodes, which leaves aliases unexpanded.
func parsesAsYAML(text string) bool {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
