package repairprocessor

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/internal/synth"
)

// A rig is a processor whose clock, metrics and log are the test's.
type rig struct {
	*repairProcessor
	tb        testing.TB
	telemetry *componenttest.Telemetry
	logs      *observer.ObservedLogs
	clock     time.Time
}

func newRig(tb testing.TB, config Config) *rig {
	tb.Helper()
	r := &rig{tb: tb, telemetry: componenttest.NewTelemetry(), clock: time.Unix(1e9, 0)}
	if config.State.LimitMiB == 0 {
		config.State.LimitMiB = 8
	}
	settings := r.telemetry.NewTelemetrySettings()
	core, logs := observer.New(zap.DebugLevel)
	settings.Logger, r.logs = zap.New(core), logs
	var err error
	if r.repairProcessor, err = newProcessor(config.withDefaults(), settings); err != nil {
		tb.Fatal(err)
	}
	r.now = func() time.Time { return r.clock }
	tb.Cleanup(func() { _ = r.telemetry.Shutdown(context.Background()) })
	return r
}

// send processes the spans as one batch and returns what was added to them.
func (r *rig) send(spans ...synth.Span) synth.Annotations {
	r.tb.Helper()
	out, err := r.processTraces(r.tb.Context(), synth.Batch(spans...))
	if err != nil || out.SpanCount() != len(spans) {
		r.tb.Errorf("%d of %d spans came out, with the error %v", out.SpanCount(), len(spans), err)
	}
	return synth.Take(out)
}

// sendEach processes each span as a batch of its own.
func (r *rig) sendEach(spans ...synth.Span) synth.Annotations {
	all := synth.Annotations{}
	for _, s := range spans {
		all[s.SpanID()] = r.send(s).Of(s)
	}
	return all
}

// onDigest makes the processor call step before it digests each span.
func (r *rig) onDigest(step func(*span.Span)) {
	r.newDigester = func() digester { return watchedDigester{r.judge.NewDigester(), step} }
}

type watchedDigester struct {
	digester
	step func(*span.Span)
}

func (w watchedDigester) DigestUnder(s *span.Span, parent digest.ParentDefaults) *digest.Digest {
	w.step(s)
	return w.digester.DigestUnder(s, parent)
}

func (r *rig) series(name string) []metricdata.DataPoint[int64] {
	metric, err := r.telemetry.GetMetric("otelcol_processor_repair_" + name)
	if err != nil {
		return nil
	}
	return metric.Data.(metricdata.Sum[int64]).DataPoints
}

// sum adds up the series of a metric that have all the labels, each written as name=value.
func (r *rig) sum(name string, labels ...string) (total int64) {
	for _, point := range r.series(name) {
		matches := true
		for _, label := range labels {
			key, want, _ := strings.Cut(label, "=")
			got, _ := point.Attributes.Value(attribute.Key(key))
			matches = matches && got.AsString() == want
		}
		if matches {
			total += point.Value
		}
	}
	return total
}

func (r *rig) wantSum(want int64, name string, labels ...string) {
	r.tb.Helper()
	if got := r.sum(name, labels...); got != want {
		r.tb.Errorf("%s%v is %d, want %d", name, labels, got, want)
	}
}

// fetches plays a turn of n tool runs that fail alike, with no model call
// recorded, so that only the processor's state can tell the third from the first.
func fetches(c *synth.Conversation, n int) (runs []synth.Span) {
	c.User("Fetch the page.")
	for range n {
		run := c.Step("execute_tool", "gen_ai.tool.name", "fetch", "gen_ai.tool.call.arguments", `{"page":1}`, "gen_ai.tool.call.result", "busy")
		run.Fail("busy")
		runs = append(runs, run)
	}
	return runs
}

func wantPlan(tb testing.TB, got synth.Repairs, verdict, reason string) {
	tb.Helper()
	if got["plan.verdict"] != verdict || got["plan.reason"] != reason {
		tb.Errorf("the plan verdict is %q for the reason %q, want %q for %q", got["plan.verdict"], got["plan.reason"], verdict, reason)
	}
}
