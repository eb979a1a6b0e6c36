package ingest

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/spanmend/spanmend/internal/judge/digest"
)

// compareCopies orders stored spans with one id by their times and then by their
// content, so that the worker that read each does not decide which is kept.
func compareCopies(a, b node) int {
	return cmp.Or(compareStored(*a.stored, *b.stored), cmp.Compare(contentHash(a), contentHash(b)))
}

// contentHash covers what a span says besides its ids and times. Packed bytes cannot
// serve, since they differ from worker to worker. Steps and notes follow from the hashed messages.
func contentHash(n node) (hash uint64) {
	add := func(number uint64, texts ...string) {
		hash = digest.Mix(hash, number)
		for _, text := range texts {
			hash = digest.Mix(hash, digest.Hash(text))
		}
	}
	if l := n.labels; l != nil {
		add(0, slices.Concat(l.own, l.resource, []string{l.conversation})...)
	}
	d := n.digest
	if d == nil {
		return hash
	}
	add(d.ContentHash, d.Conversation, d.Service, d.Version, d.Dialect, d.Operation, d.Agent, d.Tool, d.Rules)
	add(d.Failure, d.Provider, d.Server, d.RequestModel, d.ResponseModel)
	add(uint64(math.Float32bits(d.SampleRate)), strconv.FormatBool(d.Failed), strconv.FormatBool(d.Cancelled))
	for _, finding := range d.Findings {
		add(uint64(finding.Order), string(finding.Verdict), finding.Reason, finding.Tool)
		add(uint64(len(finding.Skipped)), finding.Operators...)
		for _, fact := range finding.Evidence {
			add(uint64(fact.Count), fact.Text)
			add(0, fact.List...)
		}
	}
	if call := d.Call; call != nil {
		add(call.Position.Request, call.ResponseID, string(call.Finish), string(call.ReplyLoss), string(call.Usage.Basis))
		add(uint64(call.Signs))
		for _, tokens := range digest.Counters(&call.Usage) {
			add(uint64(tokens.Value()))
		}
		add(uint64(call.MaxTokens.Value()))
		if call.Offered != nil {
			add(call.Offered.Hash)
		}
		if call.Prompt != nil {
			add(call.Prompt.System.Hash)
		}
	}
	return hash
}
