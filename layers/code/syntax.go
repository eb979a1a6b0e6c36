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
)

// languages lists what can be parsed. Where there is no path, a file is of the first language that it looks like and parses as.
var languages = []struct {
	name       string
	extensions []string
	looksLike  *regexp.Regexp
	parses     func(text string) bool
}{
	{"go", []string{".go"}, regexp.MustCompile(`(?m)^package \w+\s*(?://.*)?$`), parsesAsGo},
	{"json", []string{".json"}, regexp.MustCompile(`^\s*[{\[]`), func(text string) bool { return json.Valid([]byte(text)) }},
	{"yaml", []string{".yaml", ".yml"}, regexp.MustCompile(`^(?:(?:[\w.-]+:(?: [^=\n]*|\r?)|[ #-].*|\r?)(?:\n|$))+$`), parsesAsYAML},
}

// brokenLanguage names the language of a file that parsed before the edit and does not after it.
func brokenLanguage(name, before string, after Result) string {
	if !after.applied() || before == "" {
		return ""
	}
	const bom = "\ufeff"
	before = strings.TrimPrefix(before, bom)
	extension := strings.ToLower(path.Ext(name))
	for _, language := range languages {
		if !slices.Contains(language.extensions, extension) && (name != "" || !language.looksLike.MatchString(before)) {
			continue
		}
		if !language.parses(strings.TrimPrefix(after.File, bom)) && language.parses(before) {
			return language.name
		}
	}
	return ""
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
