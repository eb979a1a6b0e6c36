package schema

import (
	"regexp"
	"regexp/syntax"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/spanmend/spanmend/internal/lazy"
)

// limitPatternSize bounds the instructions that all of a schema's patterns compile to.
const limitPatternSize = 100_000

// patterns compiles one schema's regular expressions.
type patterns struct {
	byText map[string]*pattern
	// size counts their instructions, and bytes estimates their memory.
	size, bytes int
	// sealed is set once the schema is compiled, after which nothing here changes.
	sealed bool
}

// A pattern is a regular expression that matches in linear time. One that needs
// backtracking, as a lookahead does, has no program and matches everything.
type pattern struct {
	text    string
	program *regexp.Regexp
	size    int
}

func (p *pattern) String() string { return p.text }

func (p *pattern) MatchString(text string) bool {
	return p.program == nil || p.program.MatchString(text)
}

var unicodeEscape = lazy.Regexp(`\\\\|\\u[0-9a-fA-F]{4}`)

func (ps *patterns) compile(text string) (jsonschema.Regexp, error) {
	if known, ok := ps.byText[text]; ok {
		return known, nil
	}
	p := &pattern{text: text}
	if ps.sealed {
		return p, nil
	}
	source := unicodeEscape().ReplaceAllStringFunc(text, func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return `\x{` + escape[2:] + `}`
	})
	if tree, err := syntax.Parse(source, syntax.Perl); err == nil {
		p.size = programSize(tree)
		if ps.size += p.size; ps.size <= limitPatternSize {
			// The empty group keeps regexp from building a one-pass program, which copies a class for each
			// repetition: half a megabyte for ^\pL{1,40}$.
			p.program, _ = regexp.Compile("()" + source)
			ps.bytes += bytesPerPattern + p.size*bytesPerInstruction + runesIn(tree)*bytesPerRune
		}
	}
	ps.byText[text] = p
	return p, nil
}

func programSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += programSize(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}

// runesIn counts the literal characters and the bounds of the classes in a pattern.
func runesIn(tree *syntax.Regexp) int {
	runes := len(tree.Rune)
	for _, sub := range tree.Sub {
		runes += runesIn(sub)
	}
	return runes
}
