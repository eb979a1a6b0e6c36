// Package synth makes GenAI spans from scripts, for tests, benchmarks and the demo archive.
// No model is involved, and the same script always gives the same spans. They are recorded as
// an SDK would under the OpenTelemetry GenAI conventions: each call repeats the history,
// each turn is a trace, and spans come in the order in which they end.
//
// There are two kinds of script:
//   - A test writes a [Conversation] step by step, or starts from [Shop] and its ready-made turns.
//     It sends the spans as a [Batch], and reads the verdicts on them with [Take].
//   - A [Release] of an imaginary coding agent plays whole tasks, with faults planted at random.
//     agent.go has its steps, model.go its provider and prompt cache, and recorder.go its spans.
//
// [Write] and [Read] turn batches into an archive and back.
package synth

import "encoding/json"

// An object is a JSON object.
type object = map[string]any

func encode(value any) string {
	encoded, _ := json.Marshal(value) // The scripts hold only strings, numbers, lists and objects.
	return string(encoded)
}
