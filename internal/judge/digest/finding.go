package digest

import (
	"slices"

	"github.com/spanmend/spanmend/layers"
)

// A Layer is a layer's name, as attributes and reports write it.
type Layer string

// LayerInfo is what a finding says about the layer that gave it. The judge fills it in from its table of layers.
type LayerInfo struct {
	Layer Layer
	// Order is the layer's place in the table.
	Order uint8
	// DependsOnReply is true if only the reply can show whether the layer applies to a call.
	DependsOnReply bool
}

// A Finding is one layer's result on one span. A zero verdict means that the layer does not apply.
type Finding struct {
	LayerInfo
	// Tool names the tool that the result is about, if any.
	Tool string
	layers.Result
}

// Reasons of unchecked verdicts that any layer can get.
const (
	// ReasonInternalError says that a layer failed on this span. The other layers still ran.
	ReasonInternalError = "internal-error"
	// ReasonOverload says that the processor had no time to look at the span.
	ReasonOverload = "overload"
)

// Unchecked returns the result for a span that lacks the evidence.
func Unchecked[S ~string](reason S) layers.Result {
	return layers.Result{Verdict: layers.Unchecked, Reason: string(reason)}
}

// Finding returns the layer's finding, or nil if the layer does not apply.
func (d *Digest) Finding(layer Layer) *Finding {
	for _, finding := range d.Findings {
		if finding.Layer == layer {
			return finding
		}
	}
	return nil
}

// Verdict returns the worst verdict among the layers, which is zero if none applies.
func (d *Digest) Verdict() (worst layers.Verdict) {
	for _, finding := range d.Findings {
		if finding.Verdict.Worse(worst) {
			worst = finding.Verdict
		}
	}
	return worst
}

// Put adds a finding, or replaces that of its layer.
func (d *Digest) Put(finding *Finding) {
	at, found := slices.BinarySearchFunc(d.Findings, finding.Order, func(f *Finding, order uint8) int { return int(f.Order) - int(order) })
	rest := d.Findings[at:]
	if found {
		rest = rest[1:]
	}
	d.Findings = slices.Concat(d.Findings[:at], []*Finding{finding}, rest)
}

// Remove takes away the layer's finding.
func (d *Digest) Remove(layer Layer) {
	d.Findings = slices.DeleteFunc(slices.Clone(d.Findings), func(f *Finding) bool { return f.Layer == layer })
}
