package extract

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/lazy"
)

const (
	// closingBytes is how much of a reply's end is read for an announced step.
	closingBytes = 400
	// openingBytes is how far into a sentence an intention may end.
	openingBytes = 48
)

// Flags returns the flags of a model call. Call it once the layers have run, since they may recover tool calls.
func (s *Span) Flags() (flags digest.Flags) {
	call, request, parts := s.Digest.Call, &s.Record.Request, s.Record.Reply.Parts
	has := func(kind genai.PartType) bool {
		return slices.ContainsFunc(parts, func(part genai.Part) bool { return part.Type == kind })
	}
	set := func(flag digest.Flags, yes bool) {
		if yes {
			flags |= flag
		}
	}
	callsNothing := s.ReplyLoss == "" && call.ToolCalls == 0 && call.Finish != genai.FinishMalformedCall
	set(digest.EmptyReply, callsNothing && strings.TrimSpace(s.Reply.Text) == "" && !has(genai.PartOther))
	set(digest.AnnouncedStep, callsNothing && !s.Reply.Cut && !s.Digest.Cancelled && s.OffersTools() && announces(s.Reply.Text))
	set(digest.Reasoned, has(genai.PartReasoning) || call.Usage.Reasoning.Value() > 0)
	set(digest.CarriesHistory, request.HistoryOnServer || carriesReply(s.History()))
	set(digest.Compacted, request.Compacted)
	set(digest.HistoryOnServer, request.HistoryOnServer)
	set(digest.HistoryUnreadable, request.MessagesLoss == genai.Unreadable)
	if log := request.Log; log != nil {
		set(digest.SubAgent, log.SubAgent)
		set(digest.LoadedTools, log.LoadedTools)
		set(digest.ToolsChanged, log.Change == genai.ChangeTools)
		set(digest.SystemChanged, log.Change == genai.ChangeSystem)
		set(digest.MessagesChanged, log.Change == genai.ChangeMessages)
	}
	return flags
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
	handOver  = lazy.Regexp(`(?i)\b(?:know|if|once|when|whenever|after|until|unless|as soon as|wait|await|need|be (?:here|happy|glad|ready|around)|not|never)\b|如果|一旦|等|之后|知道`)
	asksHuman = lazy.Regexp(`(?i)[？请]|please`)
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
		!handOver().MatchString(sentence) && !asksHuman().MatchString(closing)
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
