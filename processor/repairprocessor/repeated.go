package repairprocessor

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanmend/spanmend/internal/genai"
)

// leastRepeatedBytes is the shortest text for which a shared copy saves more than it costs.
const leastRepeatedBytes = 1 << 10

// repeatedTexts has the latest long GenAI text of each length in a batch. Most bytes of a model call's span
// are a system prompt and a tool list that other spans have too. With one copy of each, the judge knows
// them by their address, an exporter encodes them from the CPU's cache, and its queue holds them once.
type repeatedTexts map[int]string

// share replaces each text that another span had too with that span's copy, which is equal.
func (t repeatedTexts) share(attributes pcommon.Map) {
	for key, value := range attributes.All() {
		text := value.Str()
		if len(text) < leastRepeatedBytes || !genai.Marks(key) {
			continue
		}
		if other := t[len(text)]; other == text {
			value.SetStr(other)
		} else {
			t[len(text)] = text
		}
	}
}
