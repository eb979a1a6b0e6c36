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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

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

// standInSuite takes the place of an instrumented pytest. It exports the traces in $SUITE, writes the report there, and fails if a test did.
const standInSuite = `#!/bin/sh
set -e
curl -fsS --noproxy '*' -H 'Content-Type: application/json' --data-binary "@$SUITE/traces.json" "$OTEL_EXPORTER_OTLP_ENDPOINT/v1/traces"
cp "$SUITE/report.xml" "${2#--junitxml=}"
! grep -q '<failure' "$SUITE/report.xml"
`

// playSuite returns a folder for standInSuite with 60 tasks, of which the first ones fail.
func playSuite(t *testing.T, release string, failures int) string {
	var spans []synth.Span
	report := `<testsuites><testsuite name="pytest">`
	for task := range 60 {
		shop := synth.Shop(fmt.Sprint(release, "-", task))
		shop.User("Where is my parcel?")
		shop.Use("track_parcel", `{"order":"A17"}`, "It has left the depot.")
		shop.Reply("It is on its way.").Attributes().PutStr("task.id", fmt.Sprintf("tests/test_shop.py::test_order[%d]", task))
		spans = append(spans, shop.Spans...)
		report += fmt.Sprintf(`<testcase classname="tests.test_shop" name="test_order[%d]">%s</testcase>`, task, map[bool]string{true: "<failure/>"}[task < failures])
	}
	dir := filepath.Dir(writeFile(t, "report.xml", []byte(report+"</testsuite></testsuites>")))
	require.NoError(t, os.Rename(writeArchive(t, inBatches(len(spans), spans)), filepath.Join(dir, "traces.json")))
	return dir
}

func TestTheCIExampleRunsAsWritten(t *testing.T) {
	text := must(os.ReadFile(inRepo(t, "examples", "ci", "github-actions.yaml")))
	type step struct {
		Run     string
		MayFail bool `yaml:"continue-on-error"`
		With    struct{ Path string }
	}
	var workflow struct {
		Jobs map[string]struct{ Steps []step }
	}
	require.NoError(t, yaml.Unmarshal(text, &workflow))
	steps := workflow.Jobs["gate"].Steps
	require.Len(t, steps, 4)
	record, compare, upload, export := steps[1], steps[2], steps[3], regexp.MustCompile(`spanmend export .*`).Find(text)
	require.True(t, record.MayFail)

	dir, tools := filepath.Dir(writeFile(t, "gate.yaml", must(os.ReadFile(inRepo(t, "examples", "ci", "gate.yaml"))))), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(tools, "opentelemetry-instrument"), []byte(standInSuite), 0o700))
	t.Setenv("PATH", strings.Join([]string{tools, inRepo(t, "bin"), os.Getenv("PATH")}, string(os.PathListSeparator)))
	t.Setenv("GITHUB_BASE_REF", "main")
	t.Setenv("GITHUB_STEP_SUMMARY", filepath.Join(tools, "step_summary_1"))
	run := func(script string, want int) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir = dir
		output, _ := cmd.CombinedOutput() // The status is checked.
		require.Equal(t, want, cmd.ProcessState.ExitCode(), "%s\n%s", script, output)
	}
	t.Setenv("SUITE", playSuite(t, "last", 2))
	run(record.Run, 1)
	run(string(export), 0)
	run("git init -q; git add baseline gate.yaml; git -c user.name=t -c user.email=t@example.com commit -qm baseline; git update-ref refs/remotes/origin/main HEAD", 0)

	for _, release := range []struct {
		failures, suiteStatus, gateStatus int
		want                              []string
	}{
		{0, 0, 0, []string{"The gate passed", "58 of 60", "60 of 60"}},
		{30, 1, 1, []string{"The gate failed on task success", "58 of 60", "30 of 60"}},
	} {
		run("git clean -fq", 0) // As the checkout does.
		t.Setenv("SUITE", playSuite(t, "next", release.failures))
		run(record.Run, release.suiteStatus)
		run(compare.Run, release.gateStatus)
		for _, path := range []string{filepath.Join(dir, upload.With.Path), os.Getenv("GITHUB_STEP_SUMMARY")} {
			for _, want := range release.want {
				assert.Contains(t, string(must(os.ReadFile(path))), want, path)
			}
		}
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
