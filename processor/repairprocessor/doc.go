//go:generate go tool mdatagen metadata.yaml

// Package repairprocessor is an OpenTelemetry Collector processor, of type
// repair, that adds repair.* attributes to GenAI spans. It changes nothing
// else, drops no span and never fails a batch.
//
// Each batch takes three steps. Its GenAI spans are digested, which needs no
// lock. The digests are grouped by conversation and folded, in time order, into
// that conversation's state. The verdicts are then written back and counted.
package repairprocessor
