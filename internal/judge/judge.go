package judge

import (
	"fmt"

	"github.com/spanmend/spanmend/layers"
)

// Reasons of the unchecked verdicts that the judge gives itself.
const (
	// ReasonInternalError says that a layer failed on this span. The other layers still ran.
	ReasonInternalError = "internal-error"
	// ReasonOverload says that the processor had no time to look at the span.
	ReasonOverload = "overload"

	reasonCancelled  = "cancelled"
	reasonErrored    = "errored"
	reasonGap        = "gap"
	reasonOutOfOrder = "out-of-order"
	reasonNoVerdict  = "verdict-not-recorded"
)

// checks has each layer's constructor, which returns nil if the layer is off.
// Later layers can rely on what earlier ones have put in the digest.
var checks = []struct {
	layer Layer
	build func(*Config) (check, error)
}{
	{Tool, newToolCheck},
	{Output, newOutputCheck},
	{Retrieval, newRetrievalCheck},
	{Memory, newMemoryCheck},
	{Plan, newPlanCheck},
	{Code, newCodeCheck},
	{Reasoning, newReasoningCheck},
	{Context, newContextCheck},
	{Approval, newApprovalCheck},
}

// A check is one layer as the judge runs it. It is shared by all goroutines.
type check interface {
	// digest judges a span by itself. A zero verdict means that the layer does not apply.
	// The finding may quote the span: the judge sets its layer and copies what it keeps.
	digest(r *reading) Finding
}

// A historyCheck is a check that also needs what came before.
type historyCheck interface {
	// fold returns a finding to take the place of the digest's own, or nil.
	fold(f *folding) *Finding
}

type layerCheck struct {
	layer Layer
	check
}

// A Judge holds a configuration, ready for use. It is safe for concurrent use.
type Judge struct {
	config   Config
	rules    string
	schemas  []supply
	speakers speakers
	checks   []layerCheck
	// links is nil unless the judge is for offline use.
	links *linkTable
}

// New returns a judge, or an error that names the first bad setting.
func New(config Config) (*Judge, error) {
	if e := config.Evidence; e != "" && e != evidenceCodes && e != evidenceContent {
		return nil, fmt.Errorf("evidence is %q: give %s or %s", e, evidenceCodes, evidenceContent)
	}
	if err := config.Redaction.Validate(); err != nil {
		return nil, fmt.Errorf("redaction: %w", err)
	}
	j := &Judge{config: config}
	var err error
	if j.speakers, err = config.Conversation.compile(); err != nil {
		return nil, err
	}
	if j.schemas, err = compileSchemas(config.Schemas); err != nil {
		return nil, err
	}
	for _, entry := range checks {
		built, err := entry.build(&j.config)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.layer, err)
		}
		if built != nil {
			j.checks = append(j.checks, layerCheck{entry.layer, built})
		}
	}
	if j.rules, err = rules(j.config, j.schemas); err != nil {
		return nil, err
	}
	return j, nil
}

// Offline returns the same judge for a caller that keeps its digests. Its
// digesters share the links of their prompts, so memory follows the number of
// distinct messages. It holds every link for as long as it is itself held.
func (j *Judge) Offline() *Judge {
	offline := *j
	offline.links = new(linkTable)
	return &offline
}

// Rules returns the value of repair.rules: the rules' version and a hash of the configuration.
func (j *Judge) Rules() string { return j.rules }

func unchecked[S ~string](reason S) layers.Result {
	return layers.Result{Verdict: layers.Unchecked, Reason: string(reason)}
}
