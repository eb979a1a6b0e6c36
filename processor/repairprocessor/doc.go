//go:generate go tool mdatagen metadata.yaml
// The tests read the metrics themselves, and use none of the generated assertions.
//go:generate rm -r internal/metadatatest

// Package repairprocessor is an OpenTelemetry Collector processor, of type
// repair, that adds repair.* attributes to GenAI spans. It changes nothing
// else, drops no span and never fails a batch: "repaired" says that a repair exists.
//
// Each batch takes three steps (batch.go). Package judge checks each GenAI span and reduces it to
// a digest, which needs no lock and is quicker where spans share their long texts (repeated.go). The digests
// are grouped by conversation (conversation.go, group.go) and judged, in time order, against its history
// (state.go). The verdicts are then written back and counted (metrics.go, series.go).
// recent.go is a table of fixed size for what was seen lately.
package repairprocessor
