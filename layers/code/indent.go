package code

import (
	"slices"
	"strings"
)

// fitReplacement gives a replacement the indentation and line ends of found, the file's lines that matched search.
// Lines that it does not change keep their bytes. It reports false if the indentation that was meant cannot be told.
func fitReplacement(found, search, replace []line, end string) ([]line, bool) {
	fitted, ok := reindent(found, search, replace)
	if !ok {
		return nil, false
	}
	for i := range fitted {
		fitted[i].end = end
	}
	same := func(a, b line) bool { return a.indent == b.indent && a.text == b.text }
	head := 0
	for ; head < min(len(search), len(replace)) && same(search[head], replace[head]); head++ {
		fitted[head].trailing = found[head].trailing
	}
	for s, r := len(search)-1, len(replace)-1; min(s, r) >= head && same(search[s], replace[r]); s, r = s-1, r-1 {
		fitted[r].trailing = found[s].trailing
	}
	last := len(search) - 1
	switch open := search[last].end == ""; {
	case open && (len(replace) == 0 || replace[len(replace)-1].end != ""):
		// The search stopped short of its line's end, which therefore stays.
		fitted = append(fitted, line{end: found[last].end})
	case len(fitted) > 0:
		fitted[len(fitted)-1].end = found[last].end
	}
	return fitted, true
}

// reindent returns a copy of replace whose indentation is converted from that of search to that of found.
func reindent(found, search, replace []line) ([]line, bool) {
	fitted := slices.Clone(replace)
	sameIndent := func(a, b line) bool { return a.indent == b.indent }
	switch {
	case slices.EqualFunc(found, search, sameIndent):
		return fitted, true
	case slices.EqualFunc(replace, search, func(a, b line) bool { return sameIndent(a, b) && (a.text == "") == (b.text == "") }) && !sameNesting(found, search):
		// The search's nesting is wrong, but the replacement is indented like it line for line.
		for i := range fitted {
			fitted[i].indent = found[i].indent
		}
		return fitted, true
	}
	from := 0
	if !sameNesting(found, search) {
		// A search may begin after its first line's indentation.
		if search[0].indent != "" || !sameNesting(found[1:], search[1:]) {
			return nil, false
		}
		from = min(1, len(fitted))
		for i := range from {
			fitted[i].indent = found[0].indent + fitted[i].indent
		}
		found, search = found[1:], search[1:]
	} else if s, r := firstIndent(search), firstIndent(replace); r != s && r == firstIndent(found) && len(replace) > 0 {
		// Either the replacement is right as it is, or it is meant to move the block.
		return nil, false
	}
	convert := indentConverter(found, search, replace[from:])
	for i := from; i < len(fitted); i++ {
		if fitted[i].text == "" {
			continue
		}
		var ok bool
		if fitted[i].indent, ok = convert(fitted[i].indent); !ok {
			return nil, false
		}
	}
	return fitted, true
}

func firstIndent(lines []line) string {
	for _, l := range lines {
		if l.text != "" {
			return l.indent
		}
	}
	return ""
}

// sameNesting reports whether found nests as search does: deeper, level or shallower in the same places.
func sameNesting(found, search []line) bool {
	pairs := levels(found, search)
	for i := 1; i < len(pairs); i++ {
		if len(pairs[i-1].from) >= len(pairs[i].from) || len(pairs[i-1].to) >= len(pairs[i].to) {
			return false
		}
	}
	return true
}

// A level is an indentation in the search and the one that the file has for it.
type level struct{ from, to string }

// levels returns the distinct levels, shallowest first.
func levels(found, search []line) []level {
	var pairs []level
	for i, l := range search {
		if l.text != "" {
			pairs = append(pairs, level{l.indent, found[i].indent})
		}
	}
	slices.SortStableFunc(pairs, func(a, b level) int { return len(a.from) - len(b.from) })
	return slices.Compact(pairs)
}

// indentConverter returns a function from the replacement's indentation to the file's.
// A level that the search lacks is found by steps from its shallowest.
func indentConverter(found, search, replace []line) func(indent string) (string, bool) {
	pairs := levels(found, search)
	known := map[string]string{}
	for _, pair := range pairs {
		known[pair.from] = pair.to
	}
	if len(pairs) == 0 {
		return func(indent string) (string, bool) { return indent, true }
	}
	base := pairs[0]
	step, unit := indentScale(pairs, replace)
	return func(indent string) (string, bool) {
		if to, ok := known[indent]; ok {
			return to, true
		}
		deeper := len(indent) - len(base.from)
		if step == 0 {
			// The same kind of space, shifted.
			if extra, ok := strings.CutPrefix(indent, base.from); ok {
				return base.to + extra, true
			}
			return base.to[:max(0, len(base.to)+min(0, deeper))], deeper < 0 && len(base.to)+deeper >= 0
		}
		width := deeper * len(unit) / step
		if deeper*len(unit)%step != 0 || len(base.to)+width < 0 || width > limitIndent {
			return "", false
		}
		return (base.to + strings.Repeat(unit[:1], max(0, width)))[:len(base.to)+width], true
	}
}

// limitIndent is the most characters by which a repair indents a new level.
const limitIndent = 256

// indentScale returns how many characters of the search's indentation stand for one unit of the file's, as 4 spaces
// may for a tab. step is 0 if the two indent alike.
func indentScale(pairs []level, replace []line) (step int, unit string) {
	base := pairs[0]
	if len(pairs) > 1 {
		return len(pairs[1].from) - len(base.from), pairs[1].to[len(base.to):]
	}
	sample := base.from
	for _, l := range replace {
		if distance := max(len(l.indent)-len(base.from), len(base.from)-len(l.indent)); l.text != "" && distance > 0 && (step == 0 || distance < step) {
			step, sample = distance, base.from+l.indent
		}
	}
	switch {
	case step == 0 || base.to == "" || sample[0] == base.to[0]:
		return 0, ""
	case base.from != "":
		return len(base.from), base.to
	case base.to[0] == '\t':
		return step, "\t"
	}
	const tabWidth = 4
	return step, base.to[:min(len(base.to), tabWidth)]
}
