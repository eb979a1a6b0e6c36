package judge

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/genai"
)

const (
	// closingBytes is how much of a reply's end is read for an announced step.
	closingBytes = 400
	// openingBytes is how far into a sentence an intention may end.
	openingBytes = 48
	// failureBytes is how much of an error's text identifies it.
	failureBytes = 1024
)

// signs is called once the layers have run.
func (r *reading) signs() (signs Signs) {
	call, request, parts := r.digest.Call, &r.record.Request, r.record.Reply.Parts
	has := func(kind genai.PartType) bool {
		return slices.ContainsFunc(parts, func(part genai.Part) bool { return part.Type == kind })
	}
	silent := r.replyLoss == "" && call.ToolCalls == 0
	for sign, yes := range [...]bool{
		silent && strings.TrimSpace(r.reply.Text) == "" && !has(genai.PartOther),
		silent && !r.reply.Cut && !r.digest.Cancelled && r.offersTools() && announces(r.reply.Text),
		has(genai.PartReasoning) || call.Usage.Reasoning.Value() > 0,
		request.HistoryOnServer || carriesReply(r.history()),
		request.Compacted,
		request.HistoryOnServer,
		r.span.Attributes.Get(attributeVerdict).Str != "",
	} {
		if yes {
			signs |= 1 << sign
		}
	}
	return signs
}

func (r *reading) offersTools() bool {
	tools := r.record.Request.Tools
	return tools != nil && len(tools.Tools) > 0
}

// carriesReply reports whether the model has spoken in the history. A greeting that opens it is the application's.
func carriesReply(messages []*genai.Message) bool {
	prompted := false
	for _, message := range messages {
		if message.Role == genai.RoleTool || prompted && message.Role == genai.RoleAssistant {
			return true
		}
		prompted = prompted || message.Role == genai.RoleUser
	}
	return false
}

var (
	intentions = []string{"let me ", "i'll ", "i’ll ", "i will ", "i'm going to ", "i’m going to ", "i am going to ", "让我", "我来", "我将", "我现在", "我先"}
	leadIns    = []string{"now", "next", "first", "then", "so", "okay", "ok", "alright", "great", "现在", "接下来", "下面", "首先", "好的"}
	// handOver finds words that leave the next move to the human.
	handOver  = regexp.MustCompile(`(?i)\b(?:know|if|once|when|whenever|after|until|unless|as soon as|wait|await|need|be (?:here|happy|glad|ready|around)|not|never)\b|如果|一旦|等|之后|知道`)
	asksHuman = regexp.MustCompile(`(?i)[？请]|please`)
)

// announces reports whether a reply ends by saying what the model will do next.
func announces(text string) bool {
	closing := strings.TrimRight(text[max(len(text)-closingBytes, 0):], " \t\r\n.!…:*。！：")
	if strings.Contains(closing, "?") {
		return false
	}
	sentence := lastSentence(closing)
	opening := strings.ToLower(sentence[:min(len(sentence), openingBytes)])
	for _, lead := range leadIns {
		if rest, leads := strings.CutPrefix(opening, lead); leads {
			opening = strings.TrimLeft(rest, ", ，")
		}
	}
	return slices.ContainsFunc(intentions, func(intention string) bool { return strings.HasPrefix(opening, intention) }) &&
		!handOver.MatchString(sentence) && !asksHuman.MatchString(closing)
}

func lastSentence(text string) string {
	start := len(text)
	for ; start > 0; start-- {
		if c := text[start-1]; c == '\n' || c == ' ' && start > 1 && (text[start-2] == '.' || text[start-2] == '!') ||
			c >= utf8.RuneSelf && (strings.HasSuffix(text[:start], "。") || strings.HasSuffix(text[:start], "！")) {
			break
		}
	}
	return strings.TrimSpace(text[start:])
}

// failure hashes an error without the words that hold a digit, which are ids,
// times and counts. An HTTP status counts if it is the first number.
func failure(kind, text string) uint64 {
	hash, numbers := mix(1, hashOf(kind)), 0
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	for word := range strings.FieldsFuncSeq(text[:min(len(text), failureBytes)], separates) {
		if strings.ContainsFunc(word, unicode.IsDigit) {
			numbers++
			if status, _ := strconv.Atoi(word); numbers > 1 || status < 400 || status > 599 {
				continue
			}
		}
		hash = mix(hash, hashOf(word))
	}
	return hash
}
