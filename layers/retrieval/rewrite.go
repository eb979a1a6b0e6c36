package retrieval

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// relax returns a query that matches more: no stopwords, phrases or required
// terms, only the most distinctive of the rest, and their synonyms. Filters stay.
func (c *Checker) relax(terms []term) []term {
	var loose []term
	for _, t := range terms {
		switch {
		case t.form == filter:
			loose = append(loose, t)
		case t.quoted && t.form != excluded && len(t.alternatives) == 0:
			loose = append(loose, c.words.parse(t.text)...)
		case t.form != excluded:
			t.form = plain
			loose = append(loose, t)
		}
	}
	loose = withoutStopwords(loose)
	ranked := slices.DeleteFunc(slices.Clone(loose), func(t term) bool { return !t.isKeyword() })
	keep := min(c.config.KeepTerms, len(ranked))
	hasSynonyms := func(t term) bool { return len(c.newSynonyms(t)) > 0 }
	if render(loose) == render(withoutRepeats(terms)) && !slices.ContainsFunc(ranked, hasSynonyms) {
		// The query has nothing to drop and no synonyms, so it must lose a keyword.
		if len(ranked) == 1 {
			at := slices.IndexFunc(loose, term.isKeyword)
			loose[at] = loose[at].asBigrams()
			return loose
		}
		keep = min(keep, len(ranked)-1)
	}
	slices.SortStableFunc(ranked, func(a, b term) int { return cmp.Compare(b.weight(), a.weight()) })
	var relaxed []term
	for _, t := range loose {
		if t.form == filter || slices.ContainsFunc(ranked[:keep], func(kept term) bool { return kept.text == t.text }) {
			t.alternatives = slices.Concat(t.alternatives, c.newSynonyms(t))
			relaxed = append(relaxed, t)
		}
	}
	return relaxed
}

// asBigrams returns, for a run of Han characters that is too long to be one word, a
// term that accepts any two adjacent ones. Search engines index Chinese by such pairs.
func (t term) asBigrams() term {
	const longestIdiom = 4
	chars := []rune(t.text)
	if len(chars) <= longestIdiom || !isHan(t.text) || len(t.alternatives) > 0 {
		return t
	}
	pairs := term{text: string(chars[:2])}
	for i := 1; i+2 <= len(chars); i++ {
		pairs.alternatives = append(pairs.alternatives, string(chars[i:i+2]))
	}
	return pairs
}

// newSynonyms returns the configured synonyms that the term does not accept yet.
func (c *Checker) newSynonyms(t term) []string {
	var fresh []string
	for _, synonym := range c.synonyms[strings.ToLower(t.text)] {
		if strings.Contains(synonym, " ") {
			synonym = `"` + synonym + `"`
		}
		if synonym != "" && !strings.EqualFold(synonym, t.text) && !slices.Contains(t.alternatives, synonym) {
			fresh = append(fresh, synonym)
		}
	}
	return fresh
}

// tighten returns a query that matches less: every term that is no stopword is
// required, Chinese ones as phrases. Filters and exclusions stay.
func tighten(terms []term) []term {
	tight := withoutStopwords(terms)
	// A lone term is required already, but a long run of Han characters is several words to a search engine.
	const longestWord = 3
	if lone := tight[0]; len(withoutRepeats(terms)) == 1 && (lone.quoted || !isHan(lone.text) || utf8.RuneCountInString(lone.text) <= longestWord) {
		return tight
	}
	for i := range tight {
		if t := &tight[i]; t.isKeyword() {
			t.form = required
			t.quoted = t.quoted || isHan(t.text) && len(t.alternatives) == 0
		}
	}
	return tight
}

// withoutStopwords also drops repeated terms.
func withoutStopwords(terms []term) []term {
	return slices.DeleteFunc(withoutRepeats(terms), func(t term) bool { return t.form == plain && !t.isKeyword() })
}

func withoutRepeats(terms []term) []term {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(terms), func(t term) bool {
		key := strings.ToLower(t.String())
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// weight guesses how distinctive a term is, with no statistics of the corpus: identifiers
// and acronyms come first and everyday words last. Longer words are rarer.
func (t term) weight() int {
	const lengthCap, nameBonus = 9, 10
	length := utf8.RuneCountInString(t.text)
	if isHan(t.text) {
		length *= 3
	}
	weight := min(length, lengthCap)
	switch {
	case t.class == common, !strings.ContainsFunc(t.text, unicode.IsLetter) && length < 3:
		return weight - lengthCap
	case isIdentifier(t.text):
		return weight + nameBonus
	case strings.HasSuffix(t.text, "ly"), strings.HasSuffix(t.text, "ed"):
		// Adverbs and participles say how, not what.
		return weight / 3
	}
	return weight
}

// isIdentifier reports whether a word looks like an identifier, a version or an acronym.
func isIdentifier(word string) bool {
	_, first := utf8.DecodeRuneInString(word)
	return strings.ContainsAny(word, "0123456789_+#") || strings.ContainsFunc(word[first:], unicode.IsUpper)
}
