package code

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/layers"
)

// limitMatches is how many matches are looked for. Evidence lists no more.
const limitMatches = 5

// apply makes one change: as written if it can, and else where only spacing differs.
func (h Hunk) apply(file string) Result {
	switch {
	case len(h.Search) > limitFile || len(h.Replace) > limitFile:
		return notApplied(layers.Unchecked, reasonTooLarge)
	case h.Search == "":
		return h.insert(file)
	}
	if result, found := h.applyExact(file); found {
		return result
	}
	ended := h
	ended.Search, ended.Replace = endLines(h.Search, lineEnd(file)), endLines(h.Replace, lineEnd(file))
	if result, found := ended.applyExact(file); found {
		if result.applied() {
			result.addOperators([]string{operatorLineEnds})
		}
		return result
	}
	if result, found := h.applyIgnoringSpace(file); found {
		return result
	}
	if h.replacementPresent(file) {
		return notApplied(layers.Rejected, reasonAlreadyApplied)
	}
	closest, numbers := closestLines(file, h.Search)
	return notApplied(layers.Rejected, reasonNoMatch, numbers...).as(closest, "")
}

// insert handles a hunk with nothing to search for, which has a place only in an empty file or by its line number.
func (h Hunk) insert(file string) Result {
	if file == "" {
		return edited(h.Replace)
	}
	at, ok := lineOffset(file, h.Line)
	if !ok {
		return notApplied(layers.Rejected, reasonAmbiguous)
	}
	return edited(file[:at] + h.Replace + file[at:])
}

// applyExact applies the hunk where its bytes match, and reports whether they do anywhere.
func (h Hunk) applyExact(file string) (Result, bool) {
	if h.Lines && !strings.HasSuffix(file, "\n") && strings.HasSuffix(h.Search, "\n") {
		// Lines always come with their ends, even if the file's last has none.
		end := lineEnd(file)
		result, found := h.applyExact(file + end)
		result.File = strings.TrimSuffix(result.File, end)
		return result, found
	}
	var matches []int
	var operators []string
	switch at, ok := lineOffset(file, h.Line); {
	case ok && strings.HasPrefix(file[at:], h.Search) && (strings.HasSuffix(h.Search, "\n") || at+len(h.Search) == len(file)):
		matches = []int{at}
	case h.Lines && strings.HasSuffix(h.Search, "\n"):
		matches = findMatches("\n"+file, "\n"+h.Search)
	case h.Lines:
		if strings.HasSuffix("\n"+file, "\n"+h.Search) {
			matches = []int{len(file) - len(h.Search)}
		}
	default:
		matches = findMatches(file, h.Search)
	}
	if len(matches) == 0 {
		return Result{}, false
	}
	at := matches[0]
	if h.Line > 0 && h.Line != lineOf(file, at) {
		operators = []string{operatorRenumber}
	}
	switch {
	case h.Search == h.Replace:
		return notApplied(layers.Rejected, reasonAlreadyApplied), true
	case h.All:
		return h.applyAll(file), true
	case len(matches) > 1:
		return ambiguous(file, matches), true
	}
	end := at + len(h.Search)
	from, text, fit := h.replaceAt(file, at)
	switch {
	case fit.Verdict == layers.Rejected:
		return fit, true
	case Hunk{Search: file[from:end], Replace: text}.alreadyAdded(file, from):
		return notApplied(layers.Rejected, reasonAlreadyApplied), true
	}
	return edited(file[:from]+text+file[end:], append(fit.Operators, operators...)...).as(file[from:end], text), true
}

// applyAll replaces every match.
func (h Hunk) applyAll(file string) Result {
	matches := strings.Count(file, h.Search)
	switch {
	case len(file)+matches*(len(h.Replace)-len(h.Search)) > limitFile:
		return notApplied(layers.Unchecked, reasonTooLarge)
	case !strings.Contains(h.Search+h.Replace, "\n"):
		return edited(strings.ReplaceAll(file, h.Search, h.Replace))
	case matches*len(file) > limitWork:
		return notApplied(layers.Unchecked, reasonTooLarge)
	}
	var after strings.Builder
	var operators []string
	done := 0
	for range matches {
		at := done + strings.Index(file[done:], h.Search)
		from, text, fit := h.replaceAt(file, at)
		if fit.Verdict == layers.Rejected {
			return fit
		}
		if from < done {
			// The match before this one took the space.
			from, text, fit = at, h.Replace, Result{}
		}
		after.WriteString(file[done:from] + text)
		if done, operators = at+len(h.Search), append(operators, fit.Operators...); after.Len() > limitFile {
			break
		}
	}
	return edited(after.String()+file[done:], operators...)
}

// alreadyAdded reports whether the hunk only adds text around its match, and that text is there already.
func (h Hunk) alreadyAdded(file string, at int) bool {
	before, after, adds := strings.Cut(h.Replace, h.Search)
	return adds && hasWord(before+after) && strings.HasSuffix(file[:at], before) && strings.HasPrefix(file[at+len(h.Search):], after)
}

// applyIgnoringSpace applies the hunk to the one run of whole lines that differs from it only in the space around each line.
func (h Hunk) applyIgnoringSpace(file string) (Result, bool) {
	if strings.TrimSpace(h.Search) == "" {
		return Result{}, false
	}
	lines, search := splitLines(file), splitLines(h.Search)
	haystack := joinTrimmed(lines)
	matches := findMatches(haystack, joinTrimmed(search))
	if len(matches) == 0 {
		return Result{}, false
	}
	first := lineOf(haystack, matches[0]) - 1
	switch stated := h.Line - 1; {
	case stated >= 0 && stated <= len(lines)-len(search) && joinTrimmed(lines[stated:stated+len(search)]) == joinTrimmed(search):
		first = stated
	case len(matches) > 1:
		return ambiguous(haystack, matches), true
	}
	found := lines[first : first+len(search)]
	replace, ok := fitReplacement(found, search, splitLines(h.Replace), lineEnd(file))
	if !ok {
		return notApplied(layers.Rejected, reasonAmbiguous, layers.Fact{Name: factLines, List: []string{strconv.Itoa(first + 1)}}), true
	}
	before, after := joinLines(lines[:first]), joinLines(lines[first+len(search):])
	repair := Hunk{Search: joinLines(found), Replace: joinLines(replace)}
	if repair.Search == repair.Replace || repair.Search == endLines(h.Replace, lineEnd(file)) || repair.alreadyAdded(file, len(before)) {
		return notApplied(layers.Rejected, reasonAlreadyApplied), true
	}
	operators := spaceOperators(found, search)
	if h.Line > 0 && h.Line != first+1 {
		operators = append(operators, operatorRenumber)
	}
	return edited(before+repair.Replace+after, operators...).as(repair.Search, repair.Replace), true
}

// replacementPresent reports whether the file holds the replacement, as whole lines or just once.
// One without a word, such as a lone bracket, proves nothing.
func (h Hunk) replacementPresent(file string) bool {
	if !hasWord(h.Replace) {
		return false
	}
	return strings.Contains(joinTrimmed(splitLines(file)), joinTrimmed(splitLines(h.Replace))) || !h.Lines && len(findMatches(file, h.Replace)) == 1
}

// spaceOperators names the operators that it takes to make the searched lines equal to the found ones.
func spaceOperators(found, search []line) []string {
	var indent, trailing, ends bool
	for i, want := range search {
		got := found[i]
		indent = indent || got.indent != want.indent
		trailing = trailing || got.trailing != want.trailing
		ends = ends || got.end != want.end && want.end != ""
	}
	var operators []string
	if indent {
		operators = append(operators, operatorReindent)
	}
	if trailing {
		operators = append(operators, operatorTrailingSpace)
	}
	if ends || len(operators) == 0 {
		operators = append(operators, operatorLineEnds)
	}
	return operators
}

func ambiguous(text string, matches []int) Result {
	lines := make([]string, len(matches))
	for i, at := range matches {
		lines[i] = strconv.Itoa(lineOf(text, at))
	}
	return notApplied(layers.Rejected, reasonAmbiguous, layers.Fact{Name: factLines, List: slices.Compact(lines)})
}

// findMatches returns the offsets of the first few matches, overlapping ones too.
func findMatches(text, search string) []int {
	var matches []int
	for from := 0; len(matches) < limitMatches; {
		at := strings.Index(text[from:], search)
		if at < 0 {
			break
		}
		matches = append(matches, from+at)
		from += at + 1
	}
	return matches
}
