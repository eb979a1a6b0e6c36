package ingest

import (
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

// outcome says what became of a call, and whether an unusable reply has a repair that can be used.
func outcome(d *digest.Digest) (result tables.Outcome, repairable bool) {
	worst, repairable := replyVerdict(d)
	cutShort := d.Call.Finish == genai.FinishLength || d.Call.Finish == genai.FinishFiltered || d.Call.Finish == genai.FinishError
	switch {
	case d.Cancelled:
		return tables.Cancelled, false
	case d.Failed:
		return tables.Errored, false
	case d.Kind != genai.ModelCall: // It counts as a call for its usage alone.
		return tables.Unchecked, false
	case d.Call.Flags&digest.EmptyReply != 0:
		return tables.Empty, false
	case worst.Faulty():
		return tables.Unusable, repairable
	case worst == layers.OK:
		return tables.Usable, false
	case worst == layers.Unchecked || d.Call.ReplyLoss != "":
		return tables.Unchecked, false
	case cutShort:
		return tables.Unusable, false
	}
	return tables.Usable, false
}

// replyVerdict returns the worst verdict of the layers that judge the reply itself.
func replyVerdict(d *digest.Digest) (worst layers.Verdict, repairable bool) {
	repairable = true
	for _, finding := range d.Findings {
		if !passes.JudgesReply(finding.Layer) {
			continue
		}
		if finding.Verdict.Worse(worst) {
			worst = finding.Verdict
		}
		if finding.Verdict == layers.Rejected || finding.Kind == layers.Advice {
			repairable = false
		}
	}
	return worst, repairable
}
