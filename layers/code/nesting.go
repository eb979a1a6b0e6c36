package code

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// What a line says about the depth of its neighbours, in the languages that most code is written in.
var (
	// opens matches a line that needs a deeper one after it.
	opens = lazy.Regexp(`^(?:async )?(?:if|elif|else|for|while|try|except|finally|with|def|class)\b.*:$|[{(\[]$`)
	// mayOpen matches a line that a deeper one may follow.
	mayOpen = lazy.Regexp(`^(?:(?:if|els\w*|elif|unless|for|while|def|class|module|function|begin|case|when)\b|[-*] |\d+\. )|` +
		`(?:\b(?:do|then)|[^\pL\pN_"'` + "`" + `)\]};.,])$`)
	// closes matches a line that belongs at the depth of the line that opened its block.
	closes = lazy.Regexp(`^(?:[})\]]|</|(?:else|elif|elsif|except|finally|catch|case|default)\b|(?:end|fi|done|esac)$)`)
	// hangs matches a line that may stand level with one that opens, or deeper than one that does not.
	hangs = lazy.Regexp(`^(?:[-+*.?:|&{]|(?:public|private|protected|and|or)\b)`)
	// continued matches a line whose condition or list goes on below.
	continued = lazy.Regexp(`(?:&&|\|\||,)$`)
	// leaves matches a statement after which nothing in its block runs.
	leaves = lazy.Regexp(`^(?:return|break|continue|raise|throw)\b`)
	// declares matches the first line of a function or a type.
	declares = lazy.Regexp(`^(?:@\w|(?:async|def|class|func|function|fn|pub|impl|type|export|public|private|protected|static)\s|if __name__)`)
	comment  = lazy.Regexp(`(?:^|\s+)(?:#|//)[^"']*$|^(?:#|//).*`)
)

// mayFollow reports whether b's depth is possible for the line after a.
func mayFollow(a, b line) bool {
	brackets := 0
	for _, pair := range []string{"()", "[]", "{}"} {
		brackets += strings.Count(a.text, pair[:1]) - strings.Count(a.text, pair[1:])
	}
	unclosed := brackets > 0
	complete := !unclosed && !mayOpen().MatchString(a.text)
	switch step := len(b.indent) - len(a.indent); {
	case b.text == "":
		return true
	case lacksBody(a, b):
		return false
	case closes().MatchString(b.text):
		return step < 0 || step == 0 && !complete || unclosed
	default:
		return step <= 0 || !complete || hangs().MatchString(b.text)
	}
}

// lacksBody reports whether a opens a block that b, the line after it, is too shallow to be in or to close.
func lacksBody(a, b line) bool {
	step := len(b.indent) - len(a.indent)
	return b.text != "" && opens().MatchString(a.text) && (step < 0 || step == 0 && !closes().MatchString(b.text) && !hangs().MatchString(b.text))
}

// statements returns the lines without comments, blank lines and the later lines of a string.
func statements(lines []line) (kept []line) {
	quote := ""
	for _, l := range lines {
		inString := quote != ""
		for _, mark := range []string{`"""`, `'''`, "`"} {
			if strings.Count(l.text, mark)%2 == 1 && (quote == "" || quote == mark) {
				quote = mark[len(quote):]
			}
		}
		if l.text = comment().ReplaceAllString(l.text, ""); l.text != "" && !inString {
			kept = append(kept, l)
		}
	}
	return kept
}

// enclosing returns, innermost first, the lines of above that open the blocks around a line with the given indentation.
func enclosing(above, indent string) (openers []line) {
	for above != "" && indent != "" {
		start := strings.LastIndexByte(above[:len(above)-1], '\n') + 1
		if l := splitLine(above[start:]); l.text != "" && len(l.indent) < len(indent) && len(statements([]line{l})) > 0 {
			openers, indent = append(openers, l), l.indent
		}
		above = above[:start]
	}
	return openers
}
