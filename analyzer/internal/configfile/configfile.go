// Package configfile reads a YAML configuration as a collector would, but loses
// no part of it in silence, and says on which line a problem is. Parse the file's
// bytes, take its Settings, and pass any error about a setting through Locate.
package configfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spanmend/spanmend/internal/lazy"
)

// A File is a parsed configuration.
type File struct {
	values map[string]any
	// lines has the line of each setting, by a path such as gate.rules[0].metric.
	lines map[string]int
}

// Parse reads a file that has at most one document with content. Its errors start with the line.
func Parse(data []byte) (*File, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	documents, err := documentsOf(data)
	f := &File{lines: map[string]int{}}
	switch {
	case err != nil:
		return nil, locateSyntax(data, err)
	case len(documents) == 0:
		return f, nil
	case len(documents) > 1:
		return nil, fmt.Errorf("line %d: a second YAML document starts here, and a configuration is one; remove the ---", documents[1].Line)
	}
	root := documents[0].Content[0]
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: expected settings as \"key: value\", with a space after the colon", root.Line)
	}
	f.addLines("", root)
	return f, root.Decode(&f.values)
}

// documentsOf returns the documents that have content.
func documentsOf(data []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		var value any
		if err = decoder.Decode(&document); err == nil {
			err = document.Decode(&value) // This finds repeated keys.
		}
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case value != nil:
			documents = append(documents, &document)
		}
	}
}

var yamlPreamble = lazy.Regexp(`^yaml: (unmarshal errors:\s*)?(line \d+: )?`)

// locateSyntax starts a syntax error with the line by the end of which the text gives it. The parser's
// own line is often that of the enclosing block, and some of its errors have none.
func locateSyntax(data []byte, problem error) error {
	lines := bytes.SplitAfter(data, []byte("\n"))
	at := sort.Search(len(lines)-1, func(last int) bool {
		_, err := documentsOf(bytes.Join(lines[:last+1], nil))
		return err != nil && err.Error() == problem.Error()
	})
	text := yamlPreamble().ReplaceAllString(problem.Error(), "")
	if bytes.HasPrefix(bytes.TrimLeft(lines[at], " "), []byte("\t")) {
		text += "; indent with spaces, not tabs"
	}
	return fmt.Errorf("line %d: %s", at+1, text)
}

func (f *File) addLines(path string, node *yaml.Node) {
	for i, child := range node.Content {
		inner, line := fmt.Sprintf("%s[%d]", path, i), child.Line
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			key := node.Content[i-1]
			inner, line = join(path, key.Value), key.Line
		}
		f.lines[inner] = line
		f.addLines(inner, child)
	}
}

func join(outer, inner string) string { return strings.Trim(outer+"."+inner, ".") }

// settingInError finds the setting that starts an error, and the first key below it that the error calls invalid.
var settingInError = lazy.Regexp(`^'?([\w.\[\]]*)'?(?:.* has invalid keys: ([^,]+))?`)

// Locate starts each line of an error with the line of the setting that it names first, or of the nearest block around that.
// The settings' names start below the path block.
func (f *File) Locate(block string, err error) error {
	var problems []error
	for problem := range strings.Lines(err.Error()) {
		if problem = strings.TrimSpace(problem); problem == "" || strings.HasPrefix(problem, "decoding failed") {
			continue
		}
		named := settingInError().FindStringSubmatch(strings.Replace(problem, TopLevel, "", 1))
		path := join(join(block, named[1]), named[2])
		for path != "" && f.lines[path] == 0 {
			path = path[:max(strings.LastIndexAny(path, ".["), 0)]
		}
		if path != "" {
			problem = fmt.Sprintf("line %d: %s", f.lines[path], problem)
		}
		problems = append(problems, errors.New(problem))
	}
	return errors.Join(problems...)
}

// TopLevel is what an error for Locate calls the block itself.
const TopLevel = "the top level"

// Settings returns the file's settings, with ${env:NAME} and ${file:PATH} resolved.
func (f *File) Settings(ctx context.Context) (*confmap.Conf, error) {
	own := confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider { return parsed(f.values) })
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:              []string{parsedScheme + ":"},
		ProviderFactories: []confmap.ProviderFactory{own, fileprovider.NewFactory(), envprovider.NewFactory()},
		DefaultScheme:     "env",
	})
	if err != nil {
		return nil, err
	}
	return resolver.Resolve(ctx)
}

// parsed hands values to a resolver, which would otherwise open the file again and find a pipe empty.
type parsed map[string]any

const parsedScheme = "parsed"

func (p parsed) Retrieve(context.Context, string, confmap.WatcherFunc) (*confmap.Retrieved, error) {
	return confmap.NewRetrieved(map[string]any(p))
}
func (parsed) Scheme() string                 { return parsedScheme }
func (parsed) Shutdown(context.Context) error { return nil }
