package tooluse

import (
	"regexp"
	"slices"
	"strings"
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
)

// PurposeOf returns the stated purpose or, without one, that which the tool's name shows.
func PurposeOf(tool string, stated Purpose) Purpose {
	if stated != "" {
		return stated
	}
	return purposeOfName(tool)
}

var verbs = byWord(map[Purpose]string{
	Lookup: `analyze browse calc calculate can cat check compare compute count describe diff estimate examine explain explore fetch find get glob grep
		has inspect is list locate look lookup ls measure peek ping plan preview query read reflect retrieve scan screenshot search show summarize
		think todo validate verify view wait`,
	Action: `accept activate add append apply approve archive assign attach block buy cancel change charge checkout clear close commit configure confirm connect
		copy create deactivate decline delete deploy deposit disable disconnect drop edit enable escalate exchange forward freeze give grant insert install
		invite kill lock make mark merge modify move notify patch pay place publish purchase push put reboot redeem register reject remove rename renew
		replace reply reschedule reserve reset restart restore resume revert revoke save sell send set start stop submit subscribe suspend switch terminate
		toggle transfer turn uninstall unlock unsubscribe update upgrade upload upsert withdraw write`,
	Check: `lint linter linting pytest test tests typecheck unittest`,
})

// verbsOrNouns name an action only as a name's first word, and only if nothing else tells: order_pizza, but not order_status.
var verbsOrNouns = strings.Fields("book issue order post refund return schedule")

// lookupNouns end the names of look-ups that have no verb.
var lookupNouns = strings.Fields("balance calculator details history info status")

func byWord(lists map[Purpose]string) map[string]Purpose {
	purposes := map[string]Purpose{}
	for purpose, list := range lists {
		for word := range strings.FieldsSeq(list) {
			purposes[word] = purpose
		}
	}
	return purposes
}

var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// wordsOf splits snake_case, camelCase or prose into words in lower case.
func wordsOf(text string) []string {
	words := word.FindAllString(text, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

var (
	namespace = regexp.MustCompile(`^.*(__|[./:])`)
	buildTool = regexp.MustCompile(`^(run )?(build|compile|type check)( project| code)?$`)
)

// purposeOfName goes by the first verb in a tool's name.
func purposeOfName(tool string) Purpose {
	words := wordsOf(namespace.ReplaceAllString(tool, ""))
	if len(words) == 0 {
		return ""
	}
	if buildTool.MatchString(strings.Join(words, " ")) {
		return Check
	}
	ambiguous := slices.Contains(verbsOrNouns, words[0])
	for i := range words {
		// After such a first word, "test" is what is ordered or scheduled.
		if purpose := purposeOfPhrase(words[i:]); purpose != "" && (purpose != Check || !ambiguous) {
			return purpose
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
		if (words[i-1] == "and" || words[i-1] == "or") && verbs[words[i]] == Action {
			return Action
		}
	}
	return Lookup
}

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
	if len(words) == 0 {
		return ""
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
