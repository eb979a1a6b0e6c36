package extract

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/layers/tool"
)

// resultHash tells an empty result from an unknown one.
func resultHash(text string) uint64 { return digest.Mix(1, digest.Hash(text)) }

// seeResult returns a result's hash, and shows both to the observer.
func (s *Span) seeResult(text string) uint64 {
	hash := resultHash(text)
	if observer := s.extractor.options.Tools; observer != nil {
		observer.SeeResult(hash, text)
	}
	return hash
}

func (s *Span) fingerprint(arguments string) uint64 {
	known, key := s.extractor.fingerprints, digest.Hash(arguments)
	value := known[key]
	if value == 0 {
		value = tool.Fingerprint(arguments)
		known[key] = value
		if observer := s.extractor.options.Tools; observer != nil {
			observer.SeeArguments(value, arguments)
		}
	}
	return value
}

// showTools shows the observer the span's definitions of tools.
func (s *Span) showTools(observer ToolObserver) {
	if s.Record.Kind == genai.ToolRun {
		observer.SeeDescription(s.Record.Run.Name, genai.ToolDescription(s.Raw))
	}
	if set := s.Record.Request.Tools; set != nil {
		observer.SeeTools(set)
	}
	for _, set := range s.Record.Request.FoundTools {
		observer.SeeTools(set)
	}
}

// readRun gives a tool run's digest its one step.
func (s *Span) readRun() {
	run := &s.Record.Run
	step := digest.Step{Name: s.Interner.Name(run.Name), ID: digest.ShortHash(run.CallID), Source: digest.Ran, Failed: s.Record.Failed}
	if run.ArgumentsLoss == "" && len(run.Arguments) <= LimitPayload {
		step.Arguments = s.fingerprint(run.Arguments)
	}
	switch {
	case run.Waits && !step.Failed:
		step.Result = resultHash(run.CallID)
	case run.ResultLoss == "" && (run.Result != "" || !step.Failed):
		step.Result, s.Digest.Size = s.seeResult(run.Result), sizeOf(len(run.Result))
		if s.extractor.options.Labels != nil && HoldsPicture(run.Result) {
			s.Digest.Size = digest.SizeOfPicture
		}
	case step.Failed && s.Record.ErrorText != "":
		step.Result = resultHash(s.Record.ErrorText)
	}
	s.Digest.Steps, s.Digest.ContentHash = []digest.Step{step}, digest.Mix(step.Arguments, step.Result)
}

// SetCalls records the calls that the reply asks for, where Calls has none.
func (s *Span) SetCalls(calls []tool.RawCall) {
	s.Calls, s.Digest.Call.ToolCalls = calls, int32(len(calls))
	ids := make([]uint32, 0, 8)
	for i := range s.Record.Reply.Parts {
		if part := &s.Record.Reply.Parts[i]; part.Type == genai.PartToolCall {
			ids = append(ids, digest.ShortHash(part.ID))
		}
	}
	for i, call := range calls[:min(len(calls), digest.LimitSteps)] {
		step := digest.Step{Name: s.Interner.Name(call.Name), Arguments: s.fingerprint(call.Arguments), Source: digest.Asked}
		if i < len(ids) {
			step.ID = ids[i]
		}
		s.Digest.Steps = append(s.Digest.Steps, step)
	}
}

// appendPastSteps appends, oldest first, the steps of the history's latest reply and those just before it in the same turn.
func (s *Span) appendPastSteps(steps []digest.Step) []digest.Step {
	messages, want := s.History(), s.extractor.options.PastSteps
	end := len(messages)
	for source := digest.Answered; end > 0 && len(steps) < want && (source == digest.Answered || end > s.Human+1); source = digest.Earlier {
		start := end
		for start > 0 && messages[start-1].Role != genai.RoleAssistant {
			start--
		}
		for start > 0 && messages[start-1].Role == genai.RoleAssistant {
			start--
		}
		if source == digest.Earlier && start <= s.Human {
			end = 0
			break
		}
		for _, step := range slices.Backward(s.stepsOfReply(messages[start:end])) {
			step.Source = source
			steps = append(steps, step)
		}
		end = start
	}
	slices.Reverse(steps)
	s.Digest.Call.Position.SetIf(digest.ShowsWholeTurn, end <= s.Human+1)
	return steps
}

// knownReply has the steps of a reply and its results, which the next calls of the turn show again.
type knownReply struct {
	hash  uint64
	steps []digest.Step
}

// stepsOfReply returns the steps in messages. They are valid until the next call.
func (s *Span) stepsOfReply(messages []*genai.Message) []digest.Step {
	var hash uint64
	for _, message := range messages {
		hash = digest.Mix(hash, message.Hash)
	}
	known := &s.extractor.replies[hash%uint64(len(s.extractor.replies))]
	if known.hash != hash {
		before := digest.SliceBytes(known.steps)
		*known = knownReply{hash, s.readSteps(messages, known.steps)}
		s.extractor.replyBytes += digest.SliceBytes(known.steps) - before
	}
	return known.steps
}

// readSteps returns the calls of one reply, each with its result, in the memory of buffer. A result
// whose call the history does not show becomes a step with unknown arguments.
func (s *Span) readSteps(messages []*genai.Message, buffer []digest.Step) []digest.Step {
	steps := buffer[:0]
	for _, message := range messages {
		for i := range message.Parts {
			part := &message.Parts[i]
			if part.Type != genai.PartToolCall && part.Type != genai.PartToolResult {
				continue
			}
			step := digest.Step{Name: s.Interner.Name(part.Name), ID: digest.ShortHash(part.ID)}
			if part.Type == genai.PartToolResult {
				step.Result, step.Failed = s.seeResult(part.Text), IsError(part)
				if call := slices.IndexFunc(steps, func(c digest.Step) bool { return c.Result == 0 && c.MayBe(&step) }); call >= 0 {
					steps[call].Result, steps[call].Failed = step.Result, step.Failed
					continue
				}
			} else if len(part.Text) <= LimitPayload {
				step.Arguments = s.fingerprint(part.Text)
			}
			if len(steps) == digest.LimitSteps {
				return steps
			}
			steps = append(steps, step)
		}
	}
	return steps
}

var errorOpening = lazy.Regexp(`^\s*(?:(?:Error|ERROR|error)(?::| executing | calling )|\{\s*"error"\s*:\s*(?:"[^"]|\{\s*"|true))`)

// IsError reports whether a tool's result is flagged as an error or, since most histories have no such flag, opens like one.
func IsError(result *genai.Part) bool {
	opening := result.Text[:min(len(result.Text), 32)]
	return result.Failed || (strings.Contains(opening, "rror") || strings.Contains(opening, "ERROR")) && errorOpening().MatchString(opening)
}

var pictureBlock = lazy.Regexp(`"type"\s*:\s*"(?:input_)?image(?:_url)?"`)

// HoldsPicture reports whether a tool's result has a block with a picture's data, whose bytes say nothing of its tokens.
func HoldsPicture(result string) bool {
	return (strings.Contains(result, "base64") || strings.Contains(result, `"mimeType"`)) && pictureBlock().MatchString(result)
}

// ToolOf names the tool that gave a result, from the result or else from the call in the messages just before it.
func ToolOf(before []*genai.Message, result *genai.Part) string {
	if result.Name != "" {
		return result.Name
	}
	budget := 2 * digest.LimitSteps
	for i := len(before) - 1; i >= 0 && budget > 0; i-- {
		parts := before[i].Parts[:min(len(before[i].Parts), budget)]
		budget -= len(parts) + 1
		for p := range parts {
			if parts[p].Type == genai.PartToolCall && digest.Agree(parts[p].ID, result.ID) {
				return parts[p].Name
			}
		}
	}
	return ""
}
