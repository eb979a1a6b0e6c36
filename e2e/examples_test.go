//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

func TestEveryCollectorConfigIsRun(t *testing.T) {
	var tests []byte
	for _, path := range must(filepath.Glob("*_test.go")) {
		tests = append(tests, must(os.ReadFile(path))...)
	}
	for _, path := range must(filepath.Glob(filepath.Join(inRepo(t, "examples"), "*.yaml"))) {
		started := regexp.MustCompile(`startCollector\(\w+, "` + regexp.QuoteMeta(filepath.Base(path)) + `"`)
		if strings.Contains(string(must(os.ReadFile(path))), "\nreceivers:") && !started.Match(tests) {
			t.Errorf("no test starts %s", path)
		}
	}
}

func TestTheFirstExampleWorksUnchanged(t *testing.T) {
	shop := synth.Shop("c1")
	shop.Repeat(4)
	c := startCollector(t, "collector.yaml")
	c.send(synth.Batch(shop.Spans...))
	c.stop()
	if got, want := analyze(t, "--verdicts", "recorded", c.archive()).Layers["tool"], (verdictCounts{OK: 3, Rejected: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRedactedAndSampledArchive(t *testing.T) {
	var spans []synth.Span
	for i := range 20 {
		more, _ := playFaults(fmt.Sprint(i))
		spans = append(spans, more...)
	}
	whole, c := startCollector(t, "collector.yaml", repairSettings("codes")...), startCollector(t, "redacted-sampled.yaml", repairSettings("codes")...)
	whole.send(inBatches(50, spans)...)
	c.send(inBatches(50, spans)...)
	exported := c.exported()

	archive := string(must(os.ReadFile(c.archive())))
	for _, content := range []string{"Where is", "not been scanned", "to my office", "damaged", "refund", "postage = 4", "my diary", signature[:12]} {
		if strings.Contains(archive, content) {
			t.Errorf("the archive holds %q", content)
		}
	}
	got, kept := synth.Take(exported...), []synth.Span{}
	for s := range synth.All(whole.exported()...) {
		if got.Of(s) != nil {
			kept = append(kept, s)
		}
	}
	if len(kept) < len(spans)/8 || len(kept) > len(spans)/2 {
		t.Fatalf("%d of %d spans were kept, want about a quarter", len(kept), len(spans))
	}

	// The same spans with their content are the reference.
	reference := writeArchive(t, inBatches(50, kept))
	wantAnnotations(t, kept, got, synth.Take(synth.Batch(kept...)))
	recorded, want := analyze(t, "--verdicts", "recorded", c.archive()), analyze(t, "--verdicts", "recorded", reference)
	if recorded.Totals != analyze(t, reference).Totals || !maps.Equal(recorded.Layers, want.Layers) {
		t.Errorf("got %+v, want %+v", recorded, want)
	}
	for _, fault := range faults {
		if counts := recorded.Layers[fault.layer]; counts.Repaired+counts.Rejected == 0 {
			t.Errorf("no fault of the %s layer was counted", fault.layer)
		}
	}
	if report := string(spanmend(t, "analyze", "--verdicts", "recorded", c.archive())); !strings.Contains(strings.ToLower(report), "sampled") {
		t.Errorf("the report does not say that it is of a sample:\n%s", report)
	}
}

func TestAlertRulesNameRealMetrics(t *testing.T) {
	spans, _ := playFaults("")
	spans[0].Attributes().PutInt("gen_ai.usage.cache_read.input_tokens", 1000)
	c := startCollector(t, "collector.yaml", repairSettings("codes")...)
	c.send(synth.Batch(spans...))
	metrics, rules := c.scrape(), string(must(os.ReadFile(inRepo(t, "examples", "alerts.yaml"))))

	selectors := regexp.MustCompile(`(otelcol_\w+)(\{.*?\})?`).FindAllStringSubmatch(rules, -1)
	if len(selectors) == 0 {
		t.Fatal("the rules name no metric")
	}
	for _, selector := range selectors {
		series := `(?m)^` + selector[1] + `[ {]`
		if !regexp.MustCompile(series).MatchString(string(metrics)) {
			t.Errorf("the collector has no metric %s", selector[1])
		}
		for _, label := range regexp.MustCompile(`(\w+)=~?"(.*?)"`).FindAllStringSubmatch(selector[2], -1) {
			if !regexp.MustCompile(series + `.*\b` + label[1] + `="(` + label[2] + `)"`).MatchString(string(metrics)) {
				t.Errorf("no series of %s has %s", selector[1], label[0])
			}
		}
	}
}

func TestAlertRulesFire(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("this needs Prometheus's promtool on the PATH")
	}
	if output, err := exec.Command("promtool", "test", "rules", inRepo(t, "examples", "alerts_test.yaml")).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
