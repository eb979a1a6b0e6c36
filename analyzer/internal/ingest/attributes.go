package ingest

import "slices"

// attributes returns the kept attributes' values for each node: from the span,
// else its nearest ancestor, else its resource, else from the other spans of
// the trace if they agree, as when a grader's span carries the outcome.
func (t *trace) attributes() [][]string {
	values := make([][]string, len(t.nodes))
	for _, i := range t.downward {
		if parent := t.parents[i]; parent >= 0 {
			values[i] = values[parent]
		}
		if labels := t.nodes[i].labels; labels != nil {
			values[i] = overlay(labels.own, values[i])
		}
	}
	agreed := t.agreedAttributes()
	for i, n := range t.nodes {
		if n.labels != nil {
			values[i] = overlay(values[i], n.labels.resource)
		}
		values[i] = overlay(values[i], agreed)
	}
	return values
}

// agreedAttributes returns the values on which all spans that carry the attribute agree.
func (t *trace) agreedAttributes() []string {
	var agreed []string
	var disputed []int
	for _, n := range t.nodes {
		if n.labels == nil {
			continue
		}
		agreed = overlay(agreed, n.labels.own)
		for at, value := range n.labels.own {
			if value != "" && value != agreed[at] && !slices.Contains(disputed, at) {
				disputed = append(disputed, at)
			}
		}
	}
	agreed = slices.Clone(agreed)
	for _, at := range disputed {
		agreed[at] = ""
	}
	return agreed
}

// overlay returns values with its gaps filled from fallback. It changes neither.
func overlay(values, fallback []string) []string {
	if values == nil {
		return fallback
	}
	shared := true
	for at, value := range fallback {
		if values[at] == "" && value != "" {
			if shared {
				values, shared = slices.Clone(values), false
			}
			values[at] = value
		}
	}
	return values
}
