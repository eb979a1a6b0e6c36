package repairprocessor

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/synth"
	"github.com/spanmend/spanmend/layers"
)

// brokenCall plays a call whose arguments can be repaired, and returns its span.
func brokenCall(c *synth.Conversation) synth.Span {
	c.User("Is order A17 paid?")
	call, _ := c.Use("find_order", `{'order': 'A17'}`, "paid")
	return call
}

func copyOf(s synth.Span) synth.Span {
	copied := synth.Span{Span: ptrace.NewSpan(), Origin: s.Origin}
	s.CopyTo(copied.Span)
	return copied
}

func TestMetricsHaveTheirLabels(t *testing.T) {
	r, c := newRig(t, Config{}), synth.Shop("c1")
	call := brokenCall(c)
	call.Attributes().PutStr("gen_ai.response.model", "gpt-4o-2024-08-06")
	call.Attributes().PutInt("gen_ai.usage.cache_read.input_tokens", 1000)
	call.Attributes().PutInt("gen_ai.usage.cache_creation.input_tokens", 0)
	call.Attributes().PutInt("gen_ai.usage.reasoning.output_tokens", 30)
	c.Step("invoke_agent").Attributes().PutInt("gen_ai.usage.input_tokens", synth.InputTokens)
	r.send(c.Spans...)

	from := []string{"service=shop", "version=" + synth.Version, "model=gpt-4o-2024-08-06"}
	r.wantSum(1, "verdicts", append(from, "layer=tool", "verdict=repaired", "kind=exact")...)
	r.wantSum(1, "verdicts", "layer=plan", "verdict=ok")
	for kind, want := range map[string]int64{"input": synth.InputTokens, "output": synth.OutputTokens, "cache_read": 1000, "reasoning": 30} {
		r.wantSum(want, "tokens", "kind="+kind)
		r.wantSum(want, "tokens", append(from, "kind="+kind)...)
	}
	if got := len(r.series("tokens")); got != 5 {
		t.Errorf("there are %d series of tokens, want one for each kind that was reported, zero included", got)
	}
}

func TestEachCallCountsOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		// earlier makes the record that arrives first from a copy of the call.
		earlier   func(synth.Span)
		pause     time.Duration
		unchecked int64
	}{
		"sent twice":                    {earlier: func(synth.Span) {}},
		"sent again after its time-out": {earlier: func(synth.Span) {}, pause: 2 * time.Hour},
		"a partial record": {earlier: func(s synth.Span) {
			s.SetEndTimestamp(s.EndTimestamp() - 1)
			s.Attributes().PutInt("gen_ai.usage.output_tokens", 1)
		}},
		"a second instrumentation that records no content": {unchecked: 1, earlier: func(s synth.Span) {
			s.SetParentSpanID(s.SpanID())
			s.SetSpanID([8]byte{1})
			s.Attributes().Remove("gen_ai.output.messages")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r, call := newRig(t, Config{}), brokenCall(synth.Shop("c1"))
			earlier := copyOf(call)
			tc.earlier(earlier)
			r.send(earlier)
			r.clock = r.clock.Add(tc.pause)
			if got := r.send(call).Of(call); got["tool.verdict"] != "repaired" {
				t.Errorf("the later record has %v", got)
			}
			r.wantSum(1, "verdicts", "layer=tool", "verdict=repaired")
			r.wantSum(tc.unchecked, "verdicts", "layer=tool", "verdict=unchecked")
			r.wantSum(synth.InputTokens, "tokens", "kind=input")
			r.wantSum(synth.OutputTokens, "tokens", "kind=output")
			r.wantSum(1, "repeated_spans")
		})
	}
}

func TestARepeatThatOnlyTheHistoryKnowsCountsOnce(t *testing.T) {
	r, call := newRig(t, Config{}), brokenCall(synth.Shop("c1"))
	r.send(call)
	r.metrics.counted = newRecent[counted](0)
	r.send(call)
	r.wantSum(synth.InputTokens, "tokens", "kind=input")
	r.wantSum(1, "repeated_spans")
}

func TestAFaultInALayerIsCounted(t *testing.T) {
	r := newRig(t, Config{})
	r.metrics.count(t.Context(), &digest.Digest{Origin: &digest.Origin{}, Findings: []*digest.Finding{
		{LayerInfo: digest.LayerInfo{Layer: passes.Code}, Result: layers.Result{Verdict: layers.Unchecked, Reason: digest.ReasonInternalError}},
	}})
	r.wantSum(1, "faults")
	r.wantSum(1, "verdicts", "layer=code", "verdict=unchecked", "reason=internal-error")
}

func TestEveryLayerHasABit(t *testing.T) {
	if last := len(passes.Table) - 1; bitOf(&digest.Finding{LayerInfo: digest.LayerInfo{Order: uint8(last)}}) == 0 {
		t.Errorf("counted has no bit for %s: widen it", passes.Table[last].Name)
	}
}

func TestSeriesAreCapped(t *testing.T) {
	r, sent := newRig(t, Config{Metrics: MetricsConfig{MaxSeries: 3}}), 0
	send := func(service int) {
		sent++
		c := synth.Shop(fmt.Sprint("c", sent))
		c.Service = fmt.Sprint("s", service)
		r.send(brokenCall(c))
	}
	for service := range 10 {
		send(service)
	}
	r.metrics.sweep(r.clock)
	send(0)
	if got := len(r.series("verdicts")); got != 4 {
		t.Errorf("there are %d series", got)
	}
	r.wantSum(2, "verdicts", "service=s0")
	r.wantSum(7, "verdicts", "service=_other", "version=_other", "model=_other", "layer=tool", "verdict=repaired")
	r.wantSum(11*synth.InputTokens, "tokens", "kind=input")

	r.metrics.sweep(r.clock.Add(seriesIdleTime - 1))
	r.wantSum(1, "verdicts", "service=s1")
	r.metrics.sweep(r.clock.Add(seriesIdleTime))
	send(20)
	for service, want := range map[string]int64{"s0": 2, "s1": 0, "s20": 1, "_other": 7} {
		r.wantSum(want, "verdicts", "service="+service)
	}
	r.metrics.sweep(r.clock.Add(10 * seriesIdleTime))
	r.wantSum(2, "verdicts", "service=s0") // There is room, so an idle series stays.
}

func TestLabelsAreShortAndValid(t *testing.T) {
	r, c := newRig(t, Config{}), synth.Shop("c1")
	c.Service = "\xff" + strings.Repeat("商店", 1000)
	r.send(brokenCall(c))
	service, _ := r.series("verdicts")[0].Attributes.Value("service")
	if got := service.AsString(); got != "?"+strings.Repeat("商店", 21)+"?" || !utf8.ValidString(got) {
		t.Errorf("the service is %q", got)
	}
}
