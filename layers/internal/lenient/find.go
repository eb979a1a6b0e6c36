package lenient

import "strings"

// A Finder tries the brackets of one text as the starts of values. All of its tries together take linear time.
type Finder struct {
	Text string
	// wasted counts the bytes that were read by tries that found no value.
	wasted int
}

// At reads from the bracket at offset start and returns the offset from which to
// search on. It reports false if the bracket is part of the prose, as in "{name}"
// or "[see below]". A value that is broken is skipped whole, so that no piece of
// it is taken for a value.
func (f *Finder) At(start int) (parsed Parsed, next int, ok bool) {
	text := f.Text[start:]
	parsed = Prefix(text)
	switch {
	case parsed.Whole() || parsed.Fault == Ambiguous || parsed.Fault >= TooDeep:
		return parsed, start + max(parsed.End, 1), true
	case !looksLikeJSON(text, &parsed):
		return parsed, f.ResumeAt(start, start+parsed.End), false
	case parsed.Fault == Syntax:
		return parsed, start + max(parsed.End, bracketedLength(text)), true
	}
	return parsed, start + parsed.End, true
}

// ResumeAt returns the offset from which to search on after a try from start to end found nothing.
// That is the byte after start until too much has been read twice, and from then on end.
func (f *Finder) ResumeAt(start, end int) int {
	if f.wasted += end - start; f.wasted > 4*len(f.Text) {
		return max(end, start+1)
	}
	return start + 1
}

// looksLikeJSON reports whether a text that is no whole value got far enough to have been meant as one.
func looksLikeJSON(text string, parsed *Parsed) bool {
	inside := strings.TrimLeft(text[1:], "[ \t\r\n")
	v := &parsed.Value
	switch {
	case inside == "" || inside[0] == '"' || v.Kind == Array && inside[0] == '{':
		return true
	case v.Kind == Object:
		key, _, hasColon := strings.Cut(strings.TrimSpace(text[1:max(parsed.End, 1)]), ":")
		return len(v.Items) > 0 || hasColon && !strings.Contains(key, "\n")
	}
	return len(v.Items) > 1 || len(v.Items) == 1 && (parsed.Fault == Cut || v.Items[0].Kind >= String)
}

// bracketedLength returns the length of text up to the bracket that matches its first
// or, failing that, up to the end of its fence, of its think block or of all.
func bracketedLength(text string) int {
	depth, inString := 0, false
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\':
			at++
		case c == '<' && strings.HasPrefix(text[at:], "</think"), c == '\n' && strings.HasPrefix(text[at:], "\n```"):
			return at
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return len(text)
}
