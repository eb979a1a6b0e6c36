package synth

import (
	"cmp"
	"iter"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/span/pspan"
)

// A Span is one recorded span and where it comes from.
type Span struct {
	ptrace.Span
	Origin
}

// An Origin names a service and an instrumentation. An empty ServiceVersion means [Version].
type Origin struct{ Service, ServiceVersion, Scope, ScopeVersion string }

// Fail gives the span the status ERROR.
func (s Span) Fail(text string) {
	s.Status().SetCode(ptrace.StatusCodeError)
	s.Status().SetMessage(text)
}

// Batch returns copies of the spans as one batch, in the order given.
func Batch(spans ...Span) ptrace.Traces {
	batch := ptrace.NewTraces()
	var to ptrace.SpanSlice
	for i, s := range spans {
		if i == 0 || s.Origin != spans[i-1].Origin {
			resource := batch.ResourceSpans().AppendEmpty()
			resource.Resource().Attributes().PutStr("service.name", s.Service)
			resource.Resource().Attributes().PutStr("service.version", cmp.Or(s.ServiceVersion, Version))
			scope := resource.ScopeSpans().AppendEmpty()
			scope.Scope().SetName(s.Scope)
			scope.Scope().SetVersion(s.ScopeVersion)
			to = scope.Spans()
		}
		s.CopyTo(to.AppendEmpty())
	}
	return batch
}

// All yields the spans of the batches themselves, not copies.
func All(batches ...ptrace.Traces) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, batch := range batches {
			for s := range pspan.All(batch) {
				origin := Origin{Scope: s.Scope.Name(), ScopeVersion: s.Scope.Version()}
				if name, ok := s.Resource.Attributes().Get("service.name"); ok {
					origin.Service = name.Str()
				}
				if !yield(Span{s.Span, origin}) {
					return
				}
			}
		}
	}
}

// Repairs holds a span's repair.* attributes as text, by their names without that prefix.
type Repairs map[string]string

// Annotations holds the repair.* attributes of many spans.
type Annotations map[pcommon.SpanID]Repairs

// Take removes the repair.* attributes from the batches and returns them.
// Of a span that occurs twice it returns the later copy's.
func Take(batches ...ptrace.Traces) Annotations {
	all := Annotations{}
	for s := range All(batches...) {
		taken := Repairs{}
		s.Attributes().RemoveIf(func(key string, value pcommon.Value) bool {
			name, ours := strings.CutPrefix(key, "repair.")
			if ours {
				taken[name] = value.AsString()
			}
			return ours
		})
		all[s.SpanID()] = taken
	}
	return all
}

// Of returns the attributes of s, or nil if s was not there.
func (a Annotations) Of(s Span) Repairs { return a[s.SpanID()] }
