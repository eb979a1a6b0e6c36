package schema

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestEstimatedSizeCoversTheHeap(t *testing.T) {
	object := func(n int, property string) string {
		var properties []string
		for i := range n {
			properties = append(properties, fmt.Sprintf(`"p%d":%s`, i, strings.ReplaceAll(property, "N", fmt.Sprint(i))))
		}
		return `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`
	}
	nested := `true`
	for range 25 {
		nested = `{"properties":{"` + strings.Repeat("long", 50) + `":` + nested + `}}`
	}
	Compile(`{"type":"string","pattern":"a"}`) // The library loads its own schemas once.
	for name, text := range map[string]string{
		"empty":        `{}`,
		"small":        object(2, `{"type":"string"}`),
		"wide":         object(100, `{"type":"string","description":"What it is."}`),
		"numbers":      object(20, `{"type":"number","minimum":0,"maximum":1e300,"multipleOf":0.5}`),
		"huge numbers": object(4, `{"maximum":1e999}`),
		"enums":        object(20, `{"enum":["a","b","c","d",1,2,3,{"a":[]}]}`),
		"nested":       nested,
		"invalid":      object(20, `{"type":7}`),
		"patterns":     object(8, `{"pattern":"^[A-Z]{2}-\\d{4,8}N$"}`),
		"classes":      object(2, `{"pattern":"^[\\p{L}\\d]{1,40}-N$"}`),
		"alternatives": object(2, `{"pattern":"^(?:\\p{Lu}a|\\p{Ll}b|\\d+c|-d)?(x|y|z)*N$"}`),
	} {
		schemas, estimate, before := make([]Schema, 20), int64(0), liveHeap()
		for i := range schemas {
			estimate += schemas[i].compile(strings.Clone(text))
		}
		if held := liveHeap() - before; estimate < held {
			t.Errorf("%s: the estimate is %d bytes, and the heap grew by %d", name, estimate, held)
		}
		runtime.KeepAlive(schemas)
	}
}

func TestLongPathsToManyPartsAreTooLarge(t *testing.T) {
	text := `{"properties":{"` + strings.Repeat("a", 100<<10) + `":{"allOf":[` + strings.Repeat(`{},`, 100) + `{}]}}}`
	if got := Compile(text).problem; got != TooLarge {
		t.Errorf("got problem %d", got)
	}
}
