package judge

import (
	"cmp"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers/output"
)

type outputCheck struct{ config output.Config }

func newOutputCheck(c *Config) (check, error) {
	if !c.Output.On() {
		return nil, nil
	}
	return &outputCheck{c.Output.Settings}, nil
}

func (c *outputCheck) digest(r *reading) Finding {
	if r.record.Kind != genai.ModelCall {
		return Finding{}
	}
	request := &r.record.Request
	schema := cmp.Or(request.OutputSchema, r.parent.OutputSchema)
	if schema == "" {
		if at := r.supplied(func(s *supply) bool { return s.Output != "" }); at >= 0 {
			schema = r.judge.schemas[at].Output
		}
	}
	// A reply that calls tools is on its way to the answer, and is not the answer.
	callsTools := r.digest.Call.ToolCalls > 0 || r.record.Finish == genai.FinishToolCalls
	switch {
	case schema == "" && !request.WantsJSON && !r.parent.WantsJSON, callsTools, r.unanswered():
		return Finding{}
	case r.replyLoss != "":
		return Finding{Result: unchecked(r.replyLoss)}
	}
	result := output.Check(output.Reply{Text: r.reply.Text, Cut: r.reply.Cut}, schema, c.config)
	if excused, yes := r.interrupted(result.Result); yes {
		return Finding{Result: excused}
	}
	r.weighEnum(&result.Result, result.Violations)
	return Finding{Result: result.Result}
}
