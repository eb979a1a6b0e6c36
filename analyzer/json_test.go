package analyzer

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestADetachedListIsWrittenInItsPlace(t *testing.T) {
	type item struct{ Items []int }
	for _, items := range [][]*item{{}, {{}}, {{[]int{1, 2}}, {[]int{3}}}} {
		result := struct {
			Decoy string
			Inner item
			Items []*item
			Last  int
		}{"\n  \"Items\": []", item{[]int{}}, items, 7}
		want, err := json.MarshalIndent(result, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		list := detach("Items", &result.Items, func(i *item) *item { return i })
		if err := writeJSON(&got, result, list); err != nil || got.String() != string(want)+"\n" {
			t.Errorf("got %s (%v), want %s", &got, err, want)
		}
	}
}
