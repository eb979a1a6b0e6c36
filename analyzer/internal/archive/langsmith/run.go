package langsmith

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
)

// A run has the fields of LangSmith's run that are read.
type run struct {
	// Operation is "post" or "patch" for what an SDK sends at a run's start and at its end.
	Operation text `json:"operation"`

	ID          text `json:"id"`
	RunID       text `json:"run_id"`
	TraceID     text `json:"trace_id"`
	ParentID    text `json:"parent_run_id"`
	DottedOrder text `json:"dotted_order"`

	Name      text `json:"name"`
	Type      text `json:"run_type"`
	StartTime text `json:"start_time"`
	EndTime   text `json:"end_time"`
	Status    text `json:"status"`
	Error     text `json:"error"`
	Project   text `json:"session_name"`
	Thread    text `json:"thread_id"`

	Inputs  text `json:"inputs"`
	Outputs text `json:"outputs"`
	Extra   text `json:"extra"`
	// Metadata is for exports that have taken it out of Extra.
	Metadata text `json:"metadata"`

	// The server works these out, and for a chain sums them over the runs below it.
	PromptTokens      text `json:"prompt_tokens"`
	CompletionTokens  text `json:"completion_tokens"`
	PromptDetails     text `json:"prompt_token_details"`
	CompletionDetails text `json:"completion_token_details"`
	Cost              text `json:"total_cost"`

	Children []*run `json:"child_runs"`

	// earlierExtra is the post's Extra, where the patch has one too.
	earlierExtra text
}

const operationPatch = "patch"

// A text is a JSON string's content, or any other value's JSON, since exports through a table turn the one into the other.
// It is on one line, so that a message reads the same at any depth of an indented file.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(t))
	}
	if bytes.IndexByte(data, '\n') < 0 {
		*t = text(data)
		return nil
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, data)
	*t = text(compact.String())
	return err
}

// locate fills in the run's place in its trace, from its dotted order or from the run that lists it, which may be nil.
// A dotted order has the start time and the id of each run from the root down: 20250615T150640000000Z<id>.<time>Z<id>.
func (r *run) locate(parent *run) {
	r.ID = cmp.Or(r.ID, r.RunID)
	if parent != nil {
		r.TraceID, r.ParentID = cmp.Or(r.TraceID, parent.TraceID, parent.ID), cmp.Or(r.ParentID, parent.ID)
	}
	steps := strings.Split(string(r.DottedOrder), ".")
	_, root, _ := strings.Cut(steps[0], "Z")
	r.TraceID = cmp.Or(r.TraceID, text(root))
	if len(steps) > 1 {
		_, above, _ := strings.Cut(steps[len(steps)-2], "Z")
		r.ParentID = cmp.Or(r.ParentID, text(above))
	}
	if r.ParentID == "" && r.Children != nil {
		r.TraceID = cmp.Or(r.TraceID, r.ID)
	}
}

// startInDottedOrder returns the run's start as ISO 8601, or "".
func (r *run) startInDottedOrder() string {
	order := string(r.DottedOrder)
	at, _, _ := strings.Cut(order[strings.LastIndexByte(order, '.')+1:], "Z")
	if len(at) <= len("20060102T150405") {
		return ""
	}
	return at[:4] + "-" + at[4:6] + "-" + at[6:11] + ":" + at[11:13] + ":" + at[13:15] + "." + at[15:]
}

// merged returns one run of two records of it. What the patch says wins, whichever came first.
func (r *run) merged(later *run) *run {
	post, patch := r, later
	if r.Operation == operationPatch && later.Operation != operationPatch {
		post, patch = later, r
	}
	if post.Extra != "" && patch.Extra != "" {
		post.earlierExtra = cmp.Or(post.earlierExtra, post.Extra)
	}
	updates := patch.fields()
	for i, field := range post.fields() {
		if update := *updates[i]; update != "" && (update != "{}" || *field == "") {
			*field = update
		}
	}
	return post
}

func (r *run) fields() []*text {
	return []*text{
		&r.TraceID, &r.ParentID, &r.DottedOrder, &r.Name, &r.Type, &r.StartTime, &r.EndTime, &r.Status, &r.Error, &r.Project, &r.Thread,
		&r.Inputs, &r.Outputs, &r.Extra, &r.Metadata, &r.PromptTokens, &r.CompletionTokens, &r.PromptDetails, &r.CompletionDetails, &r.Cost,
	}
}
