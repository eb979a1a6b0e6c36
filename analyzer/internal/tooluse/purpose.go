package tooluse

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// A Purpose says what a tool call is for. The zero Purpose is unknown.
type Purpose string

// The purposes.
const (
	// Action changes something.
	Action Purpose = "action"
	// Lookup only reads or computes.
	Lookup Purpose = "lookup"
	// Check runs tests, a linter or a build. Its failure is an answer, not a fault of the tool.
	Check Purpose = "check"
	// Command is any other command line, which may do anything.
	Command Purpose = "command"
	// Unclear is stated where the signs disagree, so that the name alone does not decide.
	Unclear Purpose = "unclear"
)

// PurposeOf returns the stated purpose or, without one, that which the tool's name shows. It is never Unclear, but unknown.
func PurposeOf(tool string, stated Purpose) Purpose {
	if stated == "" {
		stated = purposeOfName(tool)
	}
	if stated == Unclear {
		return ""
	}
	return stated
}

// disagree reports whether one of two known purposes changes something and the other does not.
func disagree(a, b Purpose) bool { return a != "" && b != "" && (a == Action) != (b == Action) }

var verbs = byWord(map[Purpose]string{
	Lookup: `analyze browse calc calculate can cat check compare compute count describe diff estimate examine explain explore fetch find get glob grep
		has inspect is list locate look lookup ls measure peek ping plan preview query read reflect retrieve scan screenshot search show summarize
		think validate verify view wait current last latest recent`,
	Action: `accept activate add append apply approve archive assign attach block buy cancel change charge checkout clear close commit configure confirm connect
		copy create deactivate decline delete deploy deposit disable disconnect drop edit enable escalate exchange forward freeze give grant insert install
		invite kill lock make mark merge modify move notify patch pay place publish purchase push put reboot redeem register reject remove rename renew
		replace reply reschedule reserve reset restart restore resume revert revoke save sell send set start stop submit subscribe suspend switch terminate
		toggle transfer turn uninstall unlock unsubscribe update upgrade upload upsert withdraw write`,
	Check: `lint linter linting pytest test tests typecheck unittest`,
})

// verbsOrNouns name an action only as a name's first word, and only if nothing else tells: order_pizza, but not order_status.
var verbsOrNouns = strings.Fields("book issue order post refund return schedule")

// doubtfulVerbs are often no verbs, so the rest of a name can overrule them: commit_log, shopping_list_add.
var doubtfulVerbs = strings.Fields(`archive block charge checkout commit deploy deposit exchange grant install invite lock merge patch pay place purchase push
	reply reserve switch transfer upgrade upload current last latest list plan query recent scan search view`)

// lookupNouns end the names of look-ups that have no verb.
var lookupNouns = strings.Fields(`balance calculator detail details eligibility fee fees history info limit limits log logs metadata options policy price prices
	progress quote rate rates report state statistics stats status summary`)

func byWord(lists map[Purpose]string) map[string]Purpose {
	purposes := map[string]Purpose{}
	for purpose, list := range lists {
		for word := range strings.FieldsSeq(list) {
			purposes[word] = purpose
		}
	}
	return purposes
}

var word = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)

// wordsOf splits snake_case, camelCase or prose into words in lower case.
func wordsOf(text string) []string {
	words := word().FindAllString(text, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

var (
	namespace = lazy.Regexp(`^.*(__|[./:])`)
	buildTool = lazy.Regexp(`^(run )?(build|compile|type check)( project| code)?$`)
	// ownNotes matches the tools with which an agent may only be keeping track of its work.
	ownNotes = lazy.Regexp(`\b(write|update) (todos?|plan|scratchpad)\b|\b(todos?|plan|scratchpad) (write|update)\b`)
)

// purposeOfName goes by the first verb in a tool's name.
func purposeOfName(tool string) Purpose {
	words := wordsOf(namespace().ReplaceAllString(tool, ""))
	if len(words) == 0 {
		return ""
	}
	switch name := strings.Join(words, " "); {
	case buildTool().MatchString(name):
		return Check
	case ownNotes().MatchString(name):
		return Unclear
	}
	ambiguous := slices.Contains(verbsOrNouns, words[0])
	for i := range words {
		// After such a first word, "test" is what is ordered or scheduled.
		if purpose := purposeOfPhrase(words[i:]); purpose != "" && (purpose != Check || !ambiguous) {
			return unlessOverruled(purpose, words[i:])
		}
	}
	switch {
	case slices.Contains(lookupNouns, words[len(words)-1]):
		return Lookup
	case ambiguous:
		return Action
	}
	return ""
}

// unlessOverruled returns the purpose of the verb that opens words, unless it is doubtful and the rest says otherwise.
func unlessOverruled(purpose Purpose, words []string) Purpose {
	if !slices.Contains(doubtfulVerbs, words[0]) {
		return purpose
	}
	last := words[len(words)-1]
	for _, later := range words[1:] {
		switch sure := !slices.Contains(doubtfulVerbs, later); {
		case !disagree(purpose, verbs[later]), verbs[later] == Check, verbs[words[0]] != purpose:
		case sure && later == last:
			return verbs[later]
		case sure, later == last:
			return ""
		}
	}
	if purpose == Action && slices.Contains(lookupNouns, last) {
		return ""
	}
	return purpose
}

// purposeOfPhrase goes by the first word, but takes "check in" and "find and replace" for actions.
func purposeOfPhrase(words []string) Purpose {
	purpose := verbs[words[0]]
	if purpose != Lookup || len(words) == 1 {
		return purpose
	}
	if words[0] == "check" && (words[1] == "in" || words[1] == "out") {
		return Action
	}
	for i := 2; i < len(words); i++ {
		if slices.Contains(conjunctions, words[i-1]) && verbs[words[i]] == Action {
			return Action
		}
	}
	return Lookup
}

var conjunctions = strings.Fields("and or then")

// sendsRequest matches a description that says how a tool works, and not what for.
var sendsRequest = lazy.Regexp(`^(make|send|submit)s? (\w+ ){0,3}(call|query|queries|requests?)\b`)

// openings are the words that may come before the verb of a description.
var openings = strings.Fields("a allows call can function it lets run runs that the this to tool use used will you")

// purposeOfDescription goes by the verb with which a tool's description opens.
func purposeOfDescription(tool, description string) Purpose {
	const enough = 200
	sentence, _, _ := strings.Cut(description[:min(len(description), enough)], ".")
	words := wordsOf(sentence)
	for len(words) > 0 && slices.Contains(openings, words[0]) {
		words = words[1:]
	}
	if len(words) == 0 || sendsRequest().MatchString(strings.Join(words, " ")) {
		return ""
	}
	// "Exchange rate of a currency" opens with no verb.
	if slices.Contains(doubtfulVerbs, words[0]) && verbs[words[0]] == Action && unlessOverruled(Action, words[:min(len(words), 2)]) != Action {
		return ""
	}
	// "Checks for seats and books one" bears out the name book_flight.
	name := wordsOf(namespace().ReplaceAllString(tool, ""))
	for i := 1; i < len(words) && len(name) > 0; i++ {
		if slices.Contains(conjunctions, words[i-1]) && strings.TrimSuffix(words[i], "s") == name[0] && purposeOfName(tool) == Action {
			return Action
		}
	}
	// "Returns the forecast" is a look-up, but "Returns the items to the seller" is not.
	if strings.TrimSuffix(words[0], "s") == "return" && purposeOfName(tool) == "" {
		return Lookup
	}
	for i := range words {
		words[i] = withoutEnding(words[i])
	}
	return purposeOfPhrase(words)
}

// withoutEnding turns "searches" into "search", if that is a known verb.
func withoutEnding(word string) string {
	for _, ending := range [][2]string{{"s", ""}, {"es", ""}, {"ies", "y"}} {
		if stem, found := strings.CutSuffix(word, ending[0]); found && verbs[stem+ending[1]] != "" {
			return stem + ending[1]
		}
	}
	return word
}
