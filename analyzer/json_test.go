package analyzer

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestDetachedListsAreWrittenInTheirPlaces(t *testing.T) {
	type item struct{ Items []int }
	for _, items := range [][]item{{}, {{[]int{}}}, {{[]int{1, 2}}, {[]int{3}}}} {
		result := struct {
			Decoy string
			Inner item
			Items []item
			Last  int
		}{"\n  \"Items\": []", item{[]int{}}, items, 7}
		want, err := json.MarshalIndent(result, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		list := detach("Items", &result.Items, func(i item) (any, *streamedList) {
			return &i, detach("Items", &i.Items, func(n int) (any, *streamedList) { return n, nil })
		})
		if err := writeJSON(&got, result, list); err != nil || got.String() != string(want)+"\n" {
			t.Errorf("got %s (%v), want %s", &got, err, want)
		}
	}
}
