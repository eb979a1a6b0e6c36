package format

import (
	"slices"
	"testing"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/internal/span/pspan"
)

func TestTracesKeepsAllOfASpan(t *testing.T) {
	request := at.Request(1)
	resource := request.ResourceSpans().At(0)
	scope := resource.ScopeSpans().At(0)
	var batch Batch
	for _, s := range scope.Spans().All() {
		if err := batch.Add(*new(pspan.Filler).Fill(pspan.Span{Span: s, Resource: resource.Resource(), Scope: scope.Scope()}), Details{}); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := at.DescribeAll(at.Must(batch.Traces())), at.DescribeAll(request); !slices.Equal(got, want) {
		t.Errorf("got\n%v, want\n%v", got, want)
	}
}

func TestTracesGroupsNeighboursByResourceAndScope(t *testing.T) {
	var batch Batch
	for _, name := range []string{"a1", "a1", "a2", "b2", "a2"} {
		s := span.Span{Resource: span.Attributes{{Key: "service.name", Value: span.StringValue(name[:1])}}, ScopeName: name[1:]}
		if err := batch.Add(s, Details{}); err != nil {
			t.Fatal(err)
		}
	}
	var got [][]int
	for _, resource := range at.Must(batch.Traces()).ResourceSpans().All() {
		var sizes []int
		for _, scope := range resource.ScopeSpans().All() {
			sizes = append(sizes, scope.Spans().Len())
		}
		got = append(got, sizes)
	}
	if want := [][]int{{2, 1}, {1}, {1}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got spans by resource and scope %v, want %v", got, want)
	}
}

func TestAddKeepsToTheLimits(t *testing.T) {
	var batch Batch
	s := span.Span{Attributes: make(span.Attributes, limitValues/1000)}
	for n := 1; n <= 1001; n++ {
		if err := batch.Add(s, Details{}); (err != nil) != (n > 1000) {
			t.Fatalf("span %d: got %v", n, err)
		}
	}
}
