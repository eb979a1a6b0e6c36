// Package docs tests that the manual keeps up with the code.
package docs

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// files returns the text of the repository's files with the given ending, apart from tests and build output.
func files(t *testing.T, ending string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", ".build", "dist", "reports"}, entry.Name()) {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ending) && !strings.HasSuffix(path, "_test.go") {
			text, err := os.ReadFile(path)
			texts[filepath.ToSlash(path)] = string(text)
			return err
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

var (
	// named matches the names of constants whose values appear in output, and limit those of limits on the input.
	named   = regexp.MustCompile(`^(?i:reason|operator|fact|attribute)[A-Z]`)
	limit   = regexp.MustCompile(`^[lL]imit[A-Z]`)
	code    = regexp.MustCompile("(?s)```.*?```|`[^`\n]+`")
	word    = regexp.MustCompile(`[\w-]+(\.[\w-]+)*`)
	figures = regexp.MustCompile(`\d+(,\d{3})*( [KMG]iB)?`)
)

// A term is something that the manual must mention, in one of its spellings.
type term struct {
	kind      string
	spellings []string
}

func termsOf(node ast.Node) (terms []term) {
	switch node := node.(type) {
	case *ast.Field:
		if node.Tag != nil {
			tag := reflect.StructTag(strings.Trim(node.Tag.Value, "`")).Get("mapstructure")
			if key, _, _ := strings.Cut(tag, ","); key != "" {
				terms = append(terms, term{"setting", []string{key}})
			}
		}
	case *ast.ValueSpec:
		for i, name := range node.Names[:min(len(node.Names), len(node.Values))] {
			value, err := types.Eval(token.NewFileSet(), nil, token.NoPos, types.ExprString(node.Values[i]))
			if err != nil || value.Value == nil {
				continue // It is made from other constants, which are checked where they are declared.
			}
			if named.MatchString(name.Name) && value.Value.Kind() == constant.String {
				terms = append(terms, term{"name", []string{constant.StringVal(value.Value)}})
			}
			if n, whole := constant.Int64Val(constant.ToInt(value.Value)); limit.MatchString(name.Name) && whole {
				terms = append(terms, term{"limit", spellingsOf(n)})
			}
		}
	}
	return terms
}

func spellingsOf(n int64) []string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	spellings := []string{digits}
	for _, unit := range []string{"KiB", "MiB", "GiB"} {
		if n%1024 != 0 {
			break
		}
		n /= 1024
		spellings = append(spellings, fmt.Sprint(n, " ", unit))
	}
	return spellings
}

// mentioned returns the numbers on the pages, and the words in their code spans and blocks. A dotted name counts whole and by part.
func mentioned(pages ...string) map[string]bool {
	found := map[string]bool{}
	for _, page := range pages {
		for _, key := range word.FindAllString(strings.Join(code.FindAllString(page, -1), " "), -1) {
			found[key] = true
			for part := range strings.SplitSeq(key, ".") {
				found[part] = true
			}
		}
		for _, figure := range figures.FindAllString(page, -1) {
			found[figure] = true
		}
	}
	return found
}

func TestEverySettingNameAndLimitIsInTheManual(t *testing.T) {
	pages := files(t, ".md")
	var all []string
	for _, page := range pages {
		all = append(all, page)
	}
	anywhere, kinds := mentioned(all...), map[string]int{}
	for path, source := range files(t, ".go") {
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		// What a layer declares must be on that layer's own page.
		found, where := anywhere, "the manual"
		if page := "../docs/layers/" + strings.TrimSuffix(file.Name.Name, "budget") + ".md"; strings.HasPrefix(path, "../layers/") && pages[page] != "" {
			found, where = mentioned(pages[page]), page
		}
		for node := range ast.Preorder(file) {
			for _, term := range termsOf(node) {
				kinds[term.kind]++
				if !slices.ContainsFunc(term.spellings, func(s string) bool { return found[s] }) {
					t.Errorf("%s: the %s %q is not in %s", path, term.kind, term.spellings, where)
				}
			}
		}
	}
	if len(kinds) != 3 {
		t.Errorf("the source gave only %v", kinds)
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := files(t, ".md")
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	anchor := strings.NewReplacer(" ", "-", "`", "", ",", "", "?", "", ":", "", ".", "", "'", "")
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(page, "code"), -1) {
			target := path
			if match[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(path), match[1]))
			}
			_, err := os.Stat(target)
			anchored := slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(title []string) bool {
				return anchor.Replace(strings.ToLower(title[1])) == match[2]
			})
			if err != nil || match[2] != "" && !anchored {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
	}
}

func TestTheArchitectureListsEveryPackage(t *testing.T) {
	listed := map[string]bool{}
	for _, name := range code.FindAllString(files(t, ".md")["../docs/architecture.md"], -1) {
		// parent/{a,b} stands for parent/a and parent/b.
		parent, children, _ := strings.Cut(strings.Trim(name, "`}"), "{")
		for child := range strings.SplitSeq(children, ",") {
			listed[parent+child] = true
		}
	}
	for path := range files(t, ".go") {
		folder := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), "../")
		if !listed[folder] && !listed[strings.TrimPrefix(folder, "analyzer/internal/")] {
			t.Errorf("architecture.md lacks %s", folder)
			listed[folder] = true
		}
	}
}
