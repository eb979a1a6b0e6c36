package repairprocessor

import (
	"context"
	"errors"
	"math"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/processor/repairprocessor/internal/metadata"
)

// tokenKinds is in the order of tokensOf.
var tokenKinds = [...]string{"input", "input_at_least", "output", "cache_read", "cache_write", "reasoning"}

func tokensOf(d *digest.Digest) (tokens [len(tokenKinds)]count.Count) {
	if d.Kind != genai.ModelCall {
		return tokens // The usage on an agent's span repeats that of its calls.
	}
	u := &d.Call.Usage
	return [...]count.Count{u.Input, u.InputAtLeast, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning}
}

// counted is what the metrics already hold of one call or step, from all of its records.
type counted struct {
	tokens [len(tokenKinds)]uint32
	// checked has a bit for each layer with a verdict, and judged for each with one other than unchecked.
	checked, judged uint16
}

func bitOf(f *digest.Finding) uint16 { return 1 << f.Order }

// with returns c and what another record adds to it. It is as much of Digest.Merge as counters
// that only rise can follow: the larger count of tokens wins. internal/duplicatecases tests both.
func (c counted) with(d *digest.Digest) counted {
	for i, tokens := range tokensOf(d) {
		c.tokens[i] = max(c.tokens[i], uint32(min(tokens.Value(), math.MaxUint32)))
	}
	for _, finding := range d.Findings {
		c.checked |= bitOf(finding)
		if finding.Verdict.Judged() {
			c.judged |= bitOf(finding)
		}
	}
	return c
}

// or returns what c and other hold together.
func (c counted) or(other counted) counted {
	for i, tokens := range other.tokens {
		c.tokens[i] = max(c.tokens[i], tokens)
	}
	c.checked, c.judged = c.checked|other.checked, c.judged|other.judged
	return c
}

type metrics struct {
	*metadata.TelemetryBuilder
	verdicts, tokens *counter
	counted          *recent[counted]
}

// newMetrics also reports the state: the conversations, and the bytes that are reserved beside them.
func newMetrics(telemetry component.TelemetrySettings, config MetricsConfig, table *recent[counted], conversations *store, reserved int) (*metrics, error) {
	builder, err := metadata.NewTelemetryBuilder(telemetry)
	if err != nil {
		return nil, err
	}
	m := &metrics{builder, newCounter(config.MaxSeries), newCounter(config.MaxSeries), table}
	// A series that begins at zero lets an alert see its first rise.
	for _, plain := range []metric.Int64Counter{m.ProcessorRepairFaults, m.ProcessorRepairShedSpans, m.ProcessorRepairRepeatedSpans} {
		plain.Add(context.Background(), 0)
	}
	return m, errors.Join(
		m.RegisterProcessorRepairVerdictsCallback(m.verdicts.observe),
		m.RegisterProcessorRepairTokensCallback(m.tokens.observe),
		m.RegisterProcessorRepairConversationsCallback(func(_ context.Context, o metric.Int64Observer) error {
			held, _ := conversations.held()
			o.Observe(int64(held))
			return nil
		}),
		m.RegisterProcessorRepairStateSizeCallback(func(_ context.Context, o metric.Int64Observer) error {
			_, size := conversations.held()
			o.Observe(int64(size + reserved))
			return nil
		}),
		m.RegisterProcessorRepairEvictionsCallback(func(_ context.Context, o metric.Int64Observer) error {
			o.Observe(conversations.evictedForMemory.Load(), metric.WithAttributes(attribute.String("cause", "memory")))
			o.Observe(conversations.evictedByTimeout.Load(), metric.WithAttributes(attribute.String("cause", "timeout")))
			return nil
		}))
}

func (m *metrics) sweep(now time.Time) {
	m.verdicts.sweep(now)
	m.tokens.sweep(now)
}

func sourceOf(d *digest.Digest) source {
	return source{d.Service, d.Version, d.Model()}
}

// count adds what a folded digest says and no earlier record of its call has said.
func (m *metrics) count(ctx context.Context, d *digest.Digest) {
	before, known := m.counted.update(d.First, func(c counted) counted { return c.with(d) })
	if twin, found := m.twinOf(d); found {
		before, known = before.or(twin), true
	}
	after := before.with(d)
	if known || d.Repeat {
		m.ProcessorRepairRepeatedSpans.Add(ctx, 1)
	}
	if !known && d.Repeat {
		return // It was counted so long ago that the table no longer says with what.
	}
	from, faulted := sourceOf(d), false
	for _, f := range d.Findings {
		faulted = faulted || f.Reason == digest.ReasonInternalError
		if (after.checked&^before.checked|after.judged&^before.judged)&bitOf(f) != 0 {
			m.verdicts.add(labels{from, string(f.Layer), string(f.Verdict), string(f.Kind), f.Reason}, 1)
		}
	}
	if faulted {
		m.ProcessorRepairFaults.Add(ctx, 1)
	}
	for i, tokens := range tokensOf(d) {
		if tokens.Known() {
			m.tokens.add(labels{source: from, kind: tokenKinds[i]}, int64(after.tokens[i]-before.tokens[i]))
		}
	}
}

// twinOf notes a call to Anthropic, and returns what was counted of it on the other side. The Claude API's
// record of a request and the application's come from different services, so no conversation holds both.
func (m *metrics) twinOf(d *digest.Digest) (twin counted, found bool) {
	if d.Kind != genai.ModelCall || d.Provider != genai.ProviderAnthropic || d.Call.ResponseID == "" {
		return twin, false
	}
	const client, api = 1, 2
	own, other := uint64(client), uint64(api)
	if d.Dialect == genai.DialectClaudeAPI {
		own, other = api, client
	}
	request := digest.Mix(digest.Hash(string(d.Trace[:])), digest.Hash(d.Call.ResponseID))
	m.counted.update(digest.Mix(request, own), func(c counted) counted { return c.with(d) })
	return m.counted.get(digest.Mix(request, other))
}

// countUnjudged counts a span that no layer has a verdict on. hash is that of the span's ids.
func (m *metrics) countUnjudged(ctx context.Context, d *digest.Digest, reason string, hash uint64) {
	if reason == digest.ReasonOverload {
		m.ProcessorRepairShedSpans.Add(ctx, 1)
	} else {
		m.ProcessorRepairFaults.Add(ctx, 1)
	}
	if _, known := m.counted.update(hash, func(c counted) counted { return c }); !known {
		m.verdicts.add(labels{source: sourceOf(d), layer: "all", verdict: string(layers.Unchecked), reason: reason}, 1)
	}
}
