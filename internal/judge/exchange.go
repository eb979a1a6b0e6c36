package judge

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/layers"
)

// A toolUse is one call to a tool and its result, from a span or from a history.
type toolUse struct {
	genai.Run
	failed bool
}

// usesIn pairs the tool calls in some messages with their results. A call with
// no result has lost it, and a result with no call its arguments.
func usesIn(messages []*genai.Message) (uses []toolUse) {
	for _, message := range messages {
		for i := range message.Parts {
			switch part := &message.Parts[i]; part.Type {
			case genai.PartToolCall:
				uses = append(uses, toolUse{Run: genai.Run{Name: part.Name, CallID: part.ID, Arguments: part.Text, ResultLoss: genai.NotRecorded}})
			case genai.PartToolResult:
				open := uses[max(0, len(uses)-limitSteps):]
				at := slices.IndexFunc(open, func(use toolUse) bool {
					return use.ResultLoss != "" && !differ(use.CallID, part.ID) && !differ(use.Name, part.Name)
				})
				if at < 0 {
					uses = append(uses, toolUse{Run: genai.Run{Name: part.Name, ArgumentsLoss: genai.NotRecorded}})
					open, at = uses, len(uses)-1
				}
				open[at].Result, open[at].ResultLoss, open[at].failed = part.Text, "", part.Failed || readsAsError(part.Text)
			}
		}
	}
	return uses
}

// exchangeAt returns where the exchange that begins at start ends: after a reply and all that answers it.
func exchangeAt(messages []*genai.Message, start int) (end int) {
	for end = start; end < len(messages) && messages[end].Role == genai.RoleAssistant; {
		end++
	}
	for end < len(messages) && messages[end].Role != genai.RoleAssistant {
		end++
	}
	return end
}

// A toolJudge is a layer that judges the uses of the tools that the
// configuration names: on a tool's span or, where there is none, on the call
// whose history first shows the result.
type toolJudge struct {
	layer Layer
	tools []string
	judge func(*toolUse) layers.Result
}

// fromHistory has the findings on the latest tool results in a call's history.
type fromHistory struct{ findings []*Finding }

func (t *toolJudge) digest(r *reading) Finding {
	switch record := r.record; {
	case len(t.tools) == 0:
	case record.Kind == genai.ToolRun && slices.Contains(t.tools, record.Run.Name):
		return t.findingOn(&toolUse{record.Run, record.Failed})
	case record.Kind == genai.ModelCall && len(r.latest) > 0:
		messages := r.history()
		start := len(messages) - 1
		for messages[start].Role != genai.RoleAssistant {
			start--
		}
		uses := usesIn(messages[start+1-len(r.latest):])
		for i := range uses[:min(len(uses), limitSteps)] {
			if slices.Contains(t.tools, uses[i].Name) {
				t.keep(r, t.findingOn(&uses[i]))
			}
		}
	}
	return Finding{}
}

func (t *toolJudge) findingOn(use *toolUse) Finding {
	if use.failed {
		return Finding{Tool: use.Name, Result: unchecked(reasonErrored)}
	}
	return Finding{Tool: use.Name, Result: t.judge(use)}
}

// keep notes a finding until Fold knows whether a tool's span has it already.
func (t *toolJudge) keep(r *reading, finding Finding) {
	if finding.Verdict == "" {
		return
	}
	note, noted := noteOf[*fromHistory](r.digest)
	if !noted {
		note = new(fromHistory)
		addNote(r.digest, note)
	}
	finding.Layer, finding.Evidence = t.layer, r.screen(finding.Evidence)
	note.findings = append(note.findings, r.shared.copyOf(&finding))
}

func (t *toolJudge) fold(f *folding) (worst *Finding) {
	if len(f.steps) == 0 || len(t.tools) == 0 {
		return nil
	}
	note, noted := noteOf[*fromHistory](f.digest)
	if !noted {
		return nil
	}
	for _, finding := range note.findings {
		unseen := slices.ContainsFunc(f.steps, func(s step) bool { return s.stage == answered && s.tool.text == finding.Tool })
		if finding.Layer == t.layer && unseen && (worst == nil || finding.Verdict.Worse(worst.Verdict)) {
			worst = finding
		}
	}
	return worst
}

// parseContent parses a tool's arguments or result, and looks inside a JSON
// string or a lone text block. It returns the text itself if that is no JSON.
func parseContent(text string) (rawjson.Value, string) {
	var parser rawjson.Parser
	const wrappers = 3
	for range wrappers {
		value, err := parser.Parse(text)
		if err != nil {
			break
		}
		blocks, _ := listIn(value, "content")
		switch first := blocks.Head(); {
		case value.Kind() == rawjson.String:
			text = value.Str()
		case first.Get("type").Str() == "text" && length(blocks) == 1:
			text = first.Get("text").Str()
		default:
			return value, ""
		}
	}
	return rawjson.Value{}, text
}

// listIn returns value if it is a list, or else the list under the first of the keys, at most two objects deep.
func listIn(value rawjson.Value, keys ...string) (rawjson.Value, bool) {
	for range 2 {
		if value.Kind() == rawjson.Object {
			value = value.Any(keys...)
		}
	}
	return value, value.Kind() == rawjson.Array
}

func length(list rawjson.Value) (n int) {
	for range list.Elements() {
		n++
	}
	return n
}
