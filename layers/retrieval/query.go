package retrieval

import (
	"slices"
	"strings"
	"unicode"

	"github.com/spanmend/spanmend/internal/lazy"
)

// A term is one unit of a query.
type term struct {
	text   string
	class  class
	form   form
	quoted bool
	// alternatives are accepted in its place, as after OR. They are as written, with any quotes.
	alternatives []string
}

// A form is how the query's syntax marks a term.
type form uint8

const (
	plain    form = iota
	required      // +term
	excluded      // -term, NOT term
	filter        // field:value
)

// isKeyword reports whether the term says what to look for.
func (t term) isKeyword() bool {
	return t.form == required || t.form == plain && (t.class != stopword || len(t.alternatives) > 0)
}

func (t term) String() string {
	text := t.text
	if t.quoted {
		text = `"` + text + `"`
	}
	if len(t.alternatives) > 0 {
		text = "(" + text + " OR " + strings.Join(t.alternatives, " OR ") + ")"
	}
	switch t.form {
	case required:
		return "+" + text
	case excluded:
		return "-" + text
	}
	return text
}

func render(terms []term) string {
	texts := make([]string, len(terms))
	for i, t := range terms {
		texts[i] = t.String()
	}
	return strings.Join(texts, " ")
}

const (
	letter = `[^\P{L}\p{Han}]|[\p{N}\p{M}_]`
	// word keeps together such as node.js, c++, std::map, ERR-42 and what's.
	word = `(?:` + letter + `)+(?:(?:[-.'’/@]|::)(?:` + letter + `)+)*[+#]*`
)

// token matches a sign, then one of a filter, a phrase, a run of Han characters and a word.
var token = lazy.Regexp(`((?:^|\s)[+-]\(?)?(?:([A-Za-z_.]+:(?:"[^"]*"|[^\s":\p{Han}][^\s"]*))|["“「]([^"“”「」]+)["”」]|(\p{Han}+)|(` + word + `))`)

// parse splits a query into terms.
func (l lexicon) parse(query string) []term {
	allCaps := !strings.ContainsFunc(query, unicode.IsLower) && !strings.ContainsFunc(query, isHanRune)
	var terms []term
	operator := ""
	for _, match := range token().FindAllStringSubmatch(query, -1) {
		if text := match[5]; match[1] == "" && (text == "AND" || text == "NOT" || text == "OR") {
			operator = text
			continue
		}
		found := l.terms(match, allCaps)
		switch sign := strings.Trim(match[1], " \t\r\n\f("); {
		case len(found) == 0:
		case operator == "OR" && len(terms) > 0:
			last := &terms[len(terms)-1]
			last.alternatives = append(last.alternatives, found[0].String())
			found = found[1:]
		case sign == "-", operator == "NOT":
			found[0].form = excluded
		case sign == "+" && found[0].form == plain:
			found[0].form = required
		}
		terms, operator = append(terms, found...), ""
	}
	return terms
}

// terms turns one match of token into terms. In a query that is all capitals, they mark no acronym.
func (l lexicon) terms(match []string, allCaps bool) []term {
	sign, field, phrase, han, text := match[1], match[2], strings.TrimSpace(match[3]), match[4], match[5]
	switch {
	case field != "":
		return []term{{text: field, form: filter}}
	case phrase != "":
		return []term{{text: phrase, quoted: true}}
	case han != "" && sign == "":
		return l.segment(han)
	case han != "":
		return []term{{text: han}}
	case text == "":
		return nil
	case !allCaps && slices.Contains(acronyms, text):
		return []term{{text: text}}
	}
	return []term{{text: text, class: l.classOf(text)}}
}

// segment splits a run of Han characters at the words that the lexicon knows, longest first.
func (l lexicon) segment(run string) []term {
	var terms []term
	chars := []rune(run)
	start := 0
	flush := func(end int) {
		if text := string(chars[start:end]); text != "" {
			kind := distinctive
			if strings.Trim(text, hanFunctionChars) == "" {
				kind = stopword
			}
			terms = append(terms, term{text: text, class: kind})
		}
	}
	for at := 0; at < len(chars); {
		length, kind := l.longest(chars[at:])
		if kind != compound {
			flush(at)
			terms = append(terms, term{text: string(chars[at : at+length]), class: kind})
			start = at + length
		}
		at += length
	}
	flush(len(chars))
	return terms
}

func isHanRune(r rune) bool { return unicode.Is(unicode.Han, r) }

func isHan(text string) bool { return strings.ContainsFunc(text, isHanRune) }
