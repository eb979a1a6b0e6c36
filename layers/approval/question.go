package approval

import (
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/lazy"
)

// A Question is what the assistant's message asks of the human, without its text. The zero Question
// is no message at all: the human then speaks of the gated action, unless their own words say otherwise.
type Question struct {
	asks ask
	// requested has the actions for which leave is asked by name, and mentioned those that the message speaks of anywhere.
	requested, mentioned actions
}

// An ask is what a yes to a sentence would mean.
type ask uint8

const (
	// asksLeave: that the assistant may act.
	asksLeave ask = iota
	// asksUnclear: it cannot be told.
	asksUnclear
	// asksFact: that something is so, such as who the human is.
	asksFact
	// offersInformation: that the assistant should look something up, explain it, or hold back.
	offersInformation
	// asksOpenly: nothing, since the sentence wants more than a yes, or is a courtesy.
	asksOpenly
)

// The patterns match a sentence as plain gives it.
const (
	clauseStart = `(?:^|[,:] |\b(?:and|so|but|also|first) )`
	// leaveOpener comes before the verb that leave is asked for.
	leaveOpener = `\b(?:(?:shall|should|may|can|could) (?:i|we)|(?:like|want|wish|prefer|need)(?: for)?(?: me| us)? to|` +
		`(?:ok|okay|alright|all right|fine|ready|good|safe|permission|agree|consent)(?: with you)?(?: for me)? (?:to|if i))\b`
	informing = `(?:explain|show|list|describe|tell|summari[sz]e|check|search|look|find|see|hear|know|learn|review|read|compare|calculate|clarify|` +
		`repeat|walk|go over|go through|pull up|ask|(?:have|get|take|confirm|verify) your|(?:help|assist)(?: you)?(?: with| today| further|$))\b`
	refraining  = `(?:not|wait|hold off|put (?:you|it|this|that) on hold|skip|postpone|(?:keep|leave) (?:it|them|things|the|your|this|that)|(?:stop|abort|pause)(?: here| now| there|$))\b`
	information = `(?:details|information|info|summary|list|options|overview|explanation|breakdown|link|quote|policy|preview)\b`
	identity    = `\b(?:name|e ?mail|address|phone|number|id|identity|birth|birthday|zip|username|reference|code)\b|名字|姓名|邮箱|地址|电话|手机号|本人|身份|账号`
)

var (
	requests = lazy.Regexp(`\b(?:please (?:confirm|approve|verify|provide|specify|reply|tell|choose|select)|let me know|(?:once|if|when|after) you (?:confirm|approve|agree)|` +
		`(?:need|needs|await|awaiting|for|with|require|requires) (?:your )?(?:explicit )?(?:approval|confirmation|go ahead|permission|consent)|(?:reply|say|type|answer)(?: with)? yes)\b|` +
		`^(?:confirm|approve)\b|请确认|请批准|请提供|请告诉|请回复|是否|吗`)
	offers = lazy.Regexp(leaveOpener + ` (?:(?:first|also|just|quickly|go ahead and|proceed to) )?(?:` + informing + `|` + refraining + `|(?:send|give|email|provide|get) you (?:\w+ ){0,3}` + information +
		`|(?:provide|share|get|receive) (?:\w+ ){0,3}` + information + `)|\byou (?:like|want|need) (?:(?:a|an|the|some|more|any|further) )+(?:\w+ )?` + information +
		`|(?:要|想|需要).{0,6}(?:介绍|解释|说明|查|了解|看|列出)`)
	asksToAct = lazy.Regexp(leaveOpener + `|\bdo (?:i|we) have your\b|\b(?:do|can|could|will|would) you (?:please )?(?:approve|authori[sz]e)\b|\bdo you (?:confirm|agree|accept)$|\bare you sure\b|要我|需要我|要不要|可以.+吗`)
	goesAhead = lazy.Regexp(`\b(?:proceed\w*|go ahead|continue|approv\w+|authori[sz]\w+|permission|consent|sign off|finali[sz]e|execute|apply|run it)\b|继续|执行|批准|同意|开始`)
	asksIfSo  = lazy.Regexp(`\b(?:confirm|verify|check)(?: that| if| whether)? (?:(?:this|that|it) is )?(?:your|the) (?:\w+ ){0,3}(?:` + identity + `)|` +
		`\b(?:confirm|verify)(?: that| if| whether)? you (?:are|have|were|did)\b|\b(?:is|are|was) (?:(?:this|that|it|these) (?:still )?)?(?:your|you)\b|\bis (?:this|that|it) the (?:\w+ ){1,3}you\b|\bam i (?:speaking|talking|chatting)\b|` +
		clauseStart + `(?:do you (?:still )?(?:have|know|remember|live|own|use|understand|see|mean)|did|have you|has|were you|was|is there|are there|can you (?:hear|see))\b|[您你]是|是[您你]|[您你]有|[您你]的.+是`)
	asksIfWilling  = lazy.Regexp(`\bare you (?:\w+ )?(?:sure|ready|ok|okay|happy|fine|comfortable|good|willing)\b`)
	asksIfRight    = lazy.Regexp(`\b(?:correct|right|ok|okay|good|fine|acceptable|alright|works?|agreed?|confirm\w*|yes)\b|对吗|可以|好吗|行吗|确认|正确`)
	wantsMore      = lazy.Regexp(clauseStart + `(?:what|whats|which|how|when|where|who|why)\b|\b(?:know|me|specify|confirm) (?:what|which|how)\b|\b(?:provide|specify)\b|哪|什么|请提供`)
	courtesy       = lazy.Regexp(`\b(?:anything else|any (?:other|further|more)|any questions|(?:further|more) (?:help|assistance)|if you need|or let me know if)\b|还有|其他`)
	alternative    = lazy.Regexp(`, or |\bor (?:would|do|should|shall) |还是`)
	proposes       = lazy.Regexp(`\b(?:i will|ill|we will|i can|i would|about to|going to|ready|plan|propos\w+|draft|(?:these|the following) changes|will be|you (?:want|would like|wish) to|youd like to)\b|方案|计划|将`)
	helps          = lazy.Regexp(`\b(?:i can|i will|ill|ready to) (?:help|assist|need|` + informing + `)`)
	asksWhether    = lazy.Regexp(clauseStart + `(?:is|are|does)\b`)
	describesHuman = lazy.Regexp(`^(?:so )?(?:youre|you (?:are|were|have|live))\b`)
	invitesOpinion = lazy.Regexp(`\bwhat (?:do )?you think$`)
	asksForAssent  = lazy.Regexp(`^(?:please confirm|(?:does (?:this|that|it) )?(?:look|sound)s? (?:good|right|ok|okay)|is (?:this|that) (?:ok|okay))$`)
	identifies     = lazy.Regexp(identity)
	// innerDot matches, in the text as written, a full stop that ends no sentence: in a number, a path or an address, or after a title.
	innerDot = lazy.Regexp(`\.+([a-zA-Z0-9/\\*_])|\b(Mrs?|Ms|Dr)\.`)
)

// ReadQuestion reads the assistant's last message before the human's, in English or Chinese.
// Give it "" for a message whose text is not known.
func (*Checker) ReadQuestion(text string) Question {
	words := tokenize(innerDot().ReplaceAllString(text[max(0, len(text)-limitMessage):], " $1$2"))
	q := Question{mentioned: actionsIn(actionMentions, words)}
	proposal, previous := proposes().MatchString(helps().ReplaceAllString(plain(words), "")), ""
	var asked [asksOpenly + 1]bool
	for words, end := range split(words, ".", "?") {
		sentence := plain(words)
		if (end == "?" || requests().MatchString(sentence)) && !invitesOpinion().MatchString(sentence) {
			for _, a := range asksOf(sentence, words, previous, proposal) {
				if asked[a] = true; a == asksLeave {
					q.requested |= actionsIn(actionVerbs, words)
				}
			}
		}
		previous = sentence
	}
	switch other := asked[asksFact] || asked[offersInformation]; {
	case asked[asksLeave] && !other:
		q.asks = asksLeave
	case asked[asksLeave], asked[asksUnclear]:
		q.asks = asksUnclear
	case asked[offersInformation]:
		q.asks = offersInformation
	case other, asked[asksOpenly] && !proposal:
		q.asks = asksFact
	case !proposal || asked[asksOpenly]:
		q.asks = asksUnclear
	}
	return q
}

// asksOf says what one question or request asks. It may rest on the sentence before it, and on whether the message proposes an action.
func asksOf(sentence string, words []string, previous string, proposal bool) []ask {
	if sentence = beforeCourtesy(sentence); sentence == "" {
		return []ask{asksOpenly}
	}
	factual := asksIfSo().MatchString(asksIfWilling().ReplaceAllString(sentence, ""))
	leave, open := asksToAct().FindStringIndex(sentence), wantsMore().FindStringIndex(sentence)
	switch isOpen := open != nil && (leave == nil || open[0] <= leave[0]); {
	case isOpen && !factual && goesAhead().MatchString(sentence):
		return []ask{asksUnclear}
	case isOpen:
		return []ask{asksOpenly}
	case offers().MatchString(sentence):
		if rest := offers().Split(sentence, 2); asksToAct().MatchString(rest[0]) || strings.Contains(rest[1], " and ") && actionsIn(actionVerbs, tokenize(rest[1])) != 0 {
			return []ask{offersInformation, asksLeave}
		}
		return []ask{offersInformation}
	case leave != nil && factual:
		return []ask{asksFact, asksLeave}
	case factual:
		return []ask{asksFact}
	case leave != nil && alternative().MatchString(sentence):
		return []ask{asksUnclear}
	case leave != nil, goesAhead().MatchString(sentence), actionAt(actionVerbs, words) != 0:
		return []ask{asksLeave}
	}
	return []ask{askOfCheck(sentence, actionsIn(actionMentions, words) != 0, previous, proposal)}
}

// beforeCourtesy returns a sentence without a closing courtesy, as in "Shall I pay, or is there anything else?", or "" if that is all.
func beforeCourtesy(sentence string) string {
	at := courtesy().FindStringIndex(sentence)
	if at == nil {
		return sentence
	}
	if before, _, found := strings.Cut(sentence[:at[0]], " , "); found && (asksToAct().MatchString(before) || goesAhead().MatchString(before)) {
		return before
	}
	return ""
}

// askOfCheck is for a sentence that asks whether something is so, or right. That is leave only where the something is a proposal.
func askOfCheck(sentence string, namesAction bool, previous string, proposal bool) ask {
	checks := asksIfRight().MatchString(sentence) || asksIfWilling().MatchString(sentence)
	afterIdentity := !namesAction && identifies().MatchString(previous) && !proposes().MatchString(previous)
	switch {
	case !namesAction && !proposal && describesHuman().MatchString(sentence), !checks && asksWhether().MatchString(sentence), checks && (identifies().MatchString(sentence) || afterIdentity && !proposal):
		return asksFact
	case previous == "" && asksForAssent().MatchString(sentence): // With nothing said before it, it is about what is pending.
		return asksLeave
	case checks && !afterIdentity && (proposal || namesAction && (strings.Contains(sentence, "confirm") || strings.Contains(sentence, "确认"))):
		return asksLeave
	}
	return asksUnclear
}

// idLike matches "I'd like" and its kin, which tokenize leaves looking like an id.
var idLike = lazy.Regexp(`\bid (like|love|prefer|rather|be)\b`)

// plain joins words by spaces, with none between Chinese characters or other symbols.
func plain(words []string) string {
	var text strings.Builder
	for i, word := range words {
		if i > 0 && (word[0] < utf8.RuneSelf || words[i-1][0] < utf8.RuneSelf) {
			text.WriteByte(' ')
		}
		text.WriteString(word)
	}
	return idLike().ReplaceAllString(text.String(), "i would $1")
}
