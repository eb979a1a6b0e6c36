package analyzer

import (
	"encoding/json"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
)

func TestDetachedListsAreWrittenInTheirPlaces(t *testing.T) {
	type outer struct{ Items []int }
	for _, items := range [][]outer{{}, {{[]int{}}}, {{[]int{1, 2}}, {[]int{3}}}} {
		result := struct {
			Decoy string
			Inner outer
			Items []outer
			Last  int
		}{"\n  \"Items\": []", outer{[]int{}}, items, 7}
		want, err := json.MarshalIndent(result, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		list := detachSlice("Items", &result.Items, func(i *outer) item {
			own := *i
			return item{&own, []streamedList{detachSlice("Items", &own.Items, func(n *int) item { return item{value: n} })}}
		})
		if err := writeJSON(&got, result, list); err != nil || got.String() != string(want)+"\n" {
			t.Errorf("got %s (%v), want %s", &got, err, want)
		}
	}
}

func TestItemsAreWrittenInTheirOrderWhateverTheirSize(t *testing.T) {
	texts := []string{"a", strings.Repeat("b", 3*bufferBytes), "c", "d"}
	want, err := json.MarshalIndent(struct{ Items []string }{texts}, "", "  ")
	require.NoError(t, err)
	items := func(yield func(overflow.Order, item) bool) {
		for _, i := range []int{3, 1, 0, 2} {
			yield(overflow.Order{float64(min(i, 1) + i/3)}, item{value: texts[i]})
		}
	}
	var got strings.Builder
	list := streamedList{"Items", func(w *listWriter) { w.addSorted(overflow.New(0), items) }}
	require.NoError(t, writeJSON(&got, struct{ Items []string }{[]string{}}, list))
	require.Equal(t, string(want)+"\n", got.String())
}

func TestAnItemThatIsNoJSONIsAnError(t *testing.T) {
	items := func(yield func(overflow.Order, item) bool) { yield(overflow.Order{}, item{value: math.NaN()}) }
	list := streamedList{"Items", func(w *listWriter) { w.addSorted(nil, items) }}
	require.ErrorContains(t, writeJSON(io.Discard, struct{ Items []string }{[]string{}}, list), "NaN")
}
