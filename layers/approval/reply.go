package approval

import (
	"slices"

	"github.com/spanmend/spanmend/internal/lazy"
)

// A Reply is what one human message says, without its text. What it approves depends on the Question before it.
type Reply struct {
	// answer takes any yes for an approval.
	answer Answer
	// explicit is true if the message approves in words that mean nothing else, such as "go ahead" or "approved".
	explicit bool
	// orders is true if it tells the assistant to do something, and namesAction if that is one of actionWords.
	orders, namesAction bool
	// elsewhere is true if its yes is to a fact or to information, and saysMore if it holds words that may be.
	elsewhere, saysMore bool
	mentioned           actions
}

// The patterns match a clause as plain gives it.
var (
	thanks = lazy.Regexp(`^(?:and )?(?:thanks?|many thanks|i (?:really )?appreciate|much appreciated)\b|^谢谢|^感谢`)
	// assents matches a clause that only says yes again.
	assents = lazy.Regexp(`^(?:(?:that|thats|this|it|its|everything|all|i am|im|would|will|be|is|sounds|looks|seems|exactly) ?)*` +
		`(?:sure|certain|ready|right|correct|fine|good|great|perfect|acceptable|works?|wonderful|helpful|it|i do|i would|i am|i would like that|no changes? (?:needed|necessary|required))(?: (?:to|for|with) me)?$`)
	isSure = lazy.Regexp(`^(?:yes )?(?:im|i am) (?:\w+ )?(?:sure|certain|positive|ready)\b`)
	// pointsAtFact matches a clause that confirms a fact, and statesFact one that does so if it is in the sentence of the yes.
	pointsAtFact = lazy.Regexp(`\b(?:thats|that is|its|it is|this is|those are|these are) (?:still |indeed )?(?:me|mine|my|our|him|her)\b|^speaking$|[这那就]是我|是本人|` + identity)
	statesFact   = lazy.Regexp(`(?:^|\b(?:yes|yeah|yep|confirm|confirm that) )(?:my|our|im|i am|i was|i have|ive|i had|i did|i live|i got|i received|i understand|i know|i see|i saw|i remember|` +
		`i can|we are|we have|he|she|they|hes|shes|theyre|there|it was|that was|thats the|that is the|this is)\b|^我(?:是|有|叫|的|明白|知道|收到)`)
	wantsInformation = lazy.Regexp(`(?:^|\b(?:please|and|to|yes|lets|just) )` + informing + `|\b(?:send|give|email) me (?:\w+ ){0,3}` + information + `|告诉我|介绍|解释|查询`)
	imperative       = lazy.Regexp(`^(?:yes )?(?:please|lets|i would like to|i want to) \w|^请|^帮我`)
)

// assentWords are the approving phrases that may as well confirm a fact.
var assentWords = lazy.Regexp(`^(?:y|yes|yep|yeah|yup|affirmative|k|sure|alright|all right|of course|absolutely|certainly|definitely|correct|👍|✅|👌|是的?|[对對]的?|好的?|行|可以|[没沒]有?[问問][题題]|[确確][认認定])$|` +
	`\b(?:confirm\w*|agreed?|accept\w*|ok|okay|fine|looks?|sounds|works)\b`)

// ReadReply reads one human message, in English or Chinese.
func (c *Checker) ReadReply(text string) Reply {
	if len(text) > limitMessage {
		return Reply{answer: Unclear}
	}
	words := tokenize(text)
	r := Reply{answer: c.answerIn(words)}
	if r.answer != Approves {
		return r
	}
	r.mentioned = actionsIn(actionMentions, words)
	for sentence, end := range split(words, ".", "?") {
		if end == "?" {
			continue
		}
		afterYes := false
		for words := range split(sentence, ",") {
			afterYes = r.addClause(c.readClause(words), afterYes)
		}
	}
	return r
}

// A clause is what the words between two breaks hold.
type clause struct {
	text                            string
	assent, explicit, action, other bool
}

func (c *Checker) readClause(words []string) clause {
	found, previous := clause{text: plain(words)}, ""
	confirms := slices.Contains(words, "confirm") || slices.Contains(words, "确")
	for len(words) > 0 {
		kind, length := c.phrases.longest(words)
		// A verb orders where only listed phrases come before it, or "and" does. After an article it is a noun.
		isNoun := slices.Contains([]string{"the", "that", "this", "a", "my"}, previous)
		found.action = found.action || actionAt(actionVerbs, words) != 0 && !isNoun && (!found.other || previous == "and") ||
			actionsIn(actionMentions, words[:min(length+1, len(words))]) != 0 && (found.explicit || kind == strongApproval && length > 2 || confirms && !identifies().MatchString(found.text))
		switch {
		case kind == approvalAnywhere, (kind == strongApproval || kind == weakApproval) && !found.other:
			assent := assentWords().MatchString(plain(words[:length]))
			found.assent, found.explicit = found.assent || assent, found.explicit || !assent
		case kind != filler && kind != conjunction && words[0] != ":":
			found.other = true
		}
		previous, words = words[length-1], words[length:]
	}
	return found
}

// addClause takes note of a clause, and reports whether its sentence has said yes so far.
func (r *Reply) addClause(c clause, afterYes bool) bool {
	switch {
	case c.other && wantsInformation().MatchString(c.text) && !c.action:
		r.elsewhere = true
	case c.explicit, c.action, c.other && imperative().MatchString(c.text):
		r.explicit, r.orders, r.namesAction = r.explicit || c.explicit, true, r.namesAction || c.action
	case assents().MatchString(c.text), isSure().MatchString(c.text), thanks().MatchString(c.text):
	case pointsAtFact().MatchString(c.text), c.other && (afterYes || c.assent) && statesFact().MatchString(c.text):
		r.elsewhere = true
	case (afterYes || c.assent) && goesAhead().MatchString(c.text):
		r.orders = true
	case c.other:
		r.saysMore = true
	}
	return afterYes || c.assent
}

// to returns what the reply answers to the question.
func (r Reply) to(q Question) Answer {
	otherQuestion := q.asks == asksFact || q.asks == offersInformation
	switch {
	case r.answer != Approves:
		return r.answer
	case r.explicit && r.namesAction, r.orders && !otherQuestion:
		return Approves
	case r.namesAction, r.orders && q.asks == asksFact:
		return Ambiguous
	case otherQuestion, r.elsewhere:
		return OtherSubject
	case q.asks == asksUnclear, r.saysMore:
		return Ambiguous
	}
	return Approves
}
