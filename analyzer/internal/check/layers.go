package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/approval"
	"github.com/spanmend/spanmend/layers/code"
	"github.com/spanmend/spanmend/layers/contextbudget"
	"github.com/spanmend/spanmend/layers/memory"
	"github.com/spanmend/spanmend/layers/output"
	"github.com/spanmend/spanmend/layers/plan"
	"github.com/spanmend/spanmend/layers/retrieval"
	"github.com/spanmend/spanmend/layers/tool"
)

// A jsonText accepts JSON either inline or encoded in a string, and holds it as text. null leaves it empty.
type jsonText string

func (t *jsonText) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = jsonText(data)
	return nil
}

// A finish is the part of an input that says why the model stopped.
type finish struct {
	FinishReason string `json:"finish_reason"`
}

func (f finish) cut() bool { return genai.FinishOf(f.FinishReason) == genai.FinishLength }

func (f finish) malformed() bool { return genai.FinishOf(f.FinishReason) == genai.FinishMalformedCall }

// A call is a tool call in the plain shape, or in OpenAI's or Anthropic's.
type call struct {
	Name             string
	Arguments, Input jsonText
	Function         *call
	Namespace        string
	Toolset          string `json:"toolset_name"`
}

type toolInput struct {
	finish
	Tools           jsonText
	Call            *call
	Calls           []*call
	Text, Reasoning *string
}

func (c *checker) checkTool(in *toolInput) (layers.Result, any, error) {
	reply := tool.Reply{Text: textOf(in.Text), Reasoning: textOf(in.Reasoning), Cut: in.cut(), Malformed: in.malformed()}
	if in.Call == nil && in.Calls == nil && in.Text == nil && in.Reasoning == nil && !reply.Malformed {
		return badInput(errors.New("give call, or text and reasoning"))
	}
	var groups []string
	for _, asked := range append([]*call{in.Call}, in.Calls...) {
		if asked != nil {
			groups = append(groups, cmp.Or(asked.Namespace, asked.Toolset))
			asked = cmp.Or(asked.Function, asked)
			reply.Calls = append(reply.Calls, tool.RawCall{Name: asked.Name, Arguments: string(cmp.Or(asked.Arguments, asked.Input))})
		}
	}
	var offered *tool.Set
	if in.Tools != "" {
		set := genai.ParseTools(string(in.Tools))
		if set == nil {
			return badInput(errors.New("tools must be a list of tool definitions"))
		}
		offered = passes.NewToolSet(genai.Callable(set, nil, groups))
	}
	result := tool.Check(reply, offered, c.config.Tool.Settings)
	result.Verdict = cmp.Or(result.Verdict, layers.OK)
	return result.Result, append([]tool.Call{}, result.Calls...), nil
}

type outputInput struct {
	finish
	Schema jsonText
	Text   *string
}

func (c *checker) checkOutput(in *outputInput) (layers.Result, any, error) {
	if in.Text == nil {
		return badInput(errors.New("text is missing"))
	}
	result := output.Check(output.Reply{Text: *in.Text, Cut: in.cut()}, string(in.Schema), c.config.Output.Settings)
	return result.Result, result.Value, nil
}

type retrievalInput struct {
	Query   *string
	Results *uint32
	TopK    uint32 `json:"top_k"`
	Scores  []float64
}

func (c *checker) checkRetrieval(in *retrievalInput) (layers.Result, any, error) {
	if in.Query == nil || in.Results == nil {
		return badInput(errors.New("give query, and results as a count"))
	}
	// The layer takes "" for a query that was not recorded, so an empty one is passed as a space.
	result := c.retrieval.Check(retrieval.Search{Query: cmp.Or(*in.Query, " "), Results: int(*in.Results), Asked: int(in.TopK), Scores: in.Scores})
	if result.Verdict == layers.OK {
		return result.Result, *in.Query, nil
	}
	return result.Result, result.Query, nil
}

type memoryInput struct{ Entries jsonText }

func (c *checker) checkMemory(in *memoryInput) (layers.Result, any, error) {
	var parser rawjson.Parser
	list, _ := parser.Parse(string(in.Entries))
	if list.Kind() != rawjson.Array {
		return badInput(errors.New("entries must be a list"))
	}
	var entries []memory.Entry
	var ids []json.RawMessage
	for record := range list.Elements() {
		if record.Kind() != rawjson.Object {
			return badInput(fmt.Errorf("entries[%d] must be an object", len(entries)))
		}
		entry := passes.MemoryEntry(record)
		if written := record.Get("time"); written.Set() && entry.Time.IsZero() {
			return badInput(fmt.Errorf("entries[%d].time must be a number or an RFC 3339 time", len(entries)))
		}
		entries, ids = append(entries, entry), append(ids, json.RawMessage(cmp.Or(record.Get("id").Raw(), strconv.Itoa(len(ids)))))
	}
	result := memory.Check(entries, time.Time{}, c.config.Memory.Settings)
	value := map[string][]json.RawMessage{"live": {}, string(memory.Quarantined): {}, string(memory.Superseded): {}}
	for i, entry := range result.Entries {
		state := cmp.Or(string(entry.Mark.State), "live")
		value[state] = append(value[state], ids[i])
	}
	return result.Result, value, nil
}

type planInput struct {
	Steps []struct {
		Tool                string
		Action, Observation jsonText
		OK                  *bool
	}
	Alternatives []string
	Budget       uint32
	CanRewind    bool `json:"can_rewind"`
}

type planValue struct {
	Action       *plan.Action `json:"action"`
	ResumeFrom   *int         `json:"resume_from"`
	Alternatives []string     `json:"alternatives"`
}

func (c *checker) checkPlan(in *planInput) (layers.Result, any, error) {
	if in.Steps == nil {
		return badInput(errors.New("steps is missing"))
	}
	steps := make([]plan.Step, len(in.Steps))
	for i, step := range in.Steps {
		if step.OK == nil {
			return badInput(fmt.Errorf("steps[%d].ok is missing", i))
		}
		steps[i] = plan.Step{Tool: step.Tool, Action: string(step.Action), Observation: string(step.Observation), OK: *step.OK}
	}
	config := c.config.Plan.Settings
	config.Budget, config.CanRewind = cmp.Or(int(in.Budget), config.Budget), in.CanRewind || config.CanRewind
	result := plan.Check(steps, in.Alternatives, config)
	result.Verdict = cmp.Or(result.Verdict, layers.OK)
	value := planValue{Alternatives: append([]string{}, result.Alternatives...)}
	if result.Action != "" {
		value.Action = &result.Action
	}
	if result.ResumeFrom >= 0 {
		value.ResumeFrom = &result.ResumeFrom
	}
	return result.Result, value, nil
}

type codeInput struct {
	Path                  string
	File, Search, Replace *string
	ReplaceAll            bool `json:"replace_all"`
	Diff                  string
}

func (*checker) checkCode(in *codeInput) (layers.Result, any, error) {
	edits := code.ParseText(in.Diff)
	if in.Search != nil && in.Replace != nil {
		edits = append(edits, code.Edit{Hunks: []code.Hunk{{Search: *in.Search, Replace: *in.Replace, All: in.ReplaceAll}}})
	}
	if in.File == nil || len(edits) != 1 {
		return badInput(errors.New("give file, and either search and replace or a diff of that one file"))
	}
	edits[0].Path = cmp.Or(in.Path, edits[0].Path)
	result := code.Check(*in.File, edits[0])
	return result.Result, result.File, nil
}

type contextInput struct {
	Budget   *int64
	Segments []contextbudget.Segment
}

func (c *checker) checkContext(in *contextInput) (layers.Result, any, error) {
	budget := c.config.Context.Settings.Budget
	if in.Budget != nil {
		budget = *in.Budget
	}
	if in.Segments == nil || budget < 0 || budget == 0 && in.Budget == nil {
		return badInput(errors.New("give segments, and a budget that is not negative"))
	}
	if at := slices.IndexFunc(in.Segments, func(s contextbudget.Segment) bool { return !count.Of(s.Tokens).Known() }); at >= 0 {
		return badInput(fmt.Errorf("segments[%d].tokens is no possible count", at))
	}
	result := contextbudget.Fit(in.Segments, budget, c.config.Context.Settings)
	kept := map[contextbudget.Name]int64{}
	for _, segment := range result.Segments {
		kept[segment.Name] += segment.Tokens
	}
	return result.Result, kept, nil
}

type approvalInput struct {
	Events []struct {
		approval.Event
		// Name is that of a tool.
		Name string
	}
}

func (c *checker) checkApproval(in *approvalInput) (layers.Result, any, error) {
	if in.Events == nil {
		return badInput(errors.New("events is missing"))
	}
	events := make([]approval.Event, len(in.Events))
	for i, event := range in.Events {
		switch {
		case event.Type == approval.Tool && slices.Contains(c.config.Conversation.HumanTools, event.Name):
			event.Type = approval.Human
		case event.Type == approval.Tool && slices.Contains(c.config.Approval.Settings.RevisingTools, event.Name):
			event.Type = approval.Revise
		case !slices.Contains([]approval.Type{approval.Revise, approval.Human, approval.Assistant, approval.Tool}, event.Type):
			return badInput(fmt.Errorf("events[%d].type is %q; give revise, human, assistant or tool", i, event.Type))
		}
		events[i] = event.Event
	}
	return c.approval.Check(events).Result, nil, nil
}

func badInput(err error) (layers.Result, any, error) { return layers.Result{}, nil, err }

func textOf(text *string) string { return *cmp.Or(text, new(string)) }
