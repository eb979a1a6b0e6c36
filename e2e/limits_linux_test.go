//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sys/unix"

	"github.com/spanmend/spanmend/internal/synth"
)

// callWith plays one call of a tool that has the given schema.
func callWith(id, schema, arguments string) synth.Span {
	c := &synth.Conversation{Service: "shop", ID: id, Tools: `[{"type":"function","name":"act","parameters":` + schema + `}]`}
	c.User("Act.")
	call, _ := c.Use("act", arguments, "done")
	return call
}

// explodingSchema has anyOf within anyOf, so that a value that fails is tried in 2^40 ways.
func explodingSchema() string {
	var levels []string
	for i := range 40 {
		levels = append(levels, fmt.Sprintf(`"d%d":{"anyOf":[{"$ref":"#/$defs/d%[2]d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	return `{"type":"object","properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{` + strings.Join(levels, ",") + `,"d40":{"type":"null"}}}`
}

func TestLimitsUnderAMemoryAndTimeCap(t *testing.T) {
	const object = `{"type":"object"}`
	secret := writeFile(t, "schema.json", []byte(`{"required":["read-from-disk"]}`))
	nested := callWith("nested", object, `{}`)
	nested.Attributes().PutStr("gen_ai.output.messages", strings.Repeat("[", 500_000)+strings.Repeat("]", 500_000))
	cases := []struct {
		name, reason string
		span         synth.Span
	}{
		{"large arguments", "too-large", callWith("1", object, `{"a":"`+strings.Repeat("x", 2*mebibyte))},
		{"a huge reply", "too-large", callWith("2", object, `{"a":"`+strings.Repeat("x", 17*mebibyte)+`"}`)},
		{"deep arguments", "too-deep", callWith("3", object, `{"a":`+strings.Repeat("[", 500_000))},
		{"deep messages", "too-large", nested},
		{"a large schema", "schema-too-large", callWith("4", `{"enum":["`+strings.Repeat("x", mebibyte)+`"]}`, `{}`)},
		{"a schema of many parts", "schema-too-large", callWith("5", `{"anyOf":[`+strings.Repeat(`{"not":{}},`, 6000)+`{}]}`, `{}`)},
		{"an exploding anyOf", "schema-too-costly", callWith("6", explodingSchema(), `{"a":[1]}`)},
		{"references in a ring", "schema-", callWith("7", `{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/b"},"b":{"$ref":"#/$defs/a"}}}`, `{}`)},
		{"a reference to a file", "schema-external-ref", callWith("8", `{"$ref":"file://`+secret+`"}`, `{}`)},
	}

	var lock sync.Mutex
	got := synth.Annotations{}
	c := startCollector(t, "collector.yaml",
		downstream(t, func(batch ptrace.Traces) bool {
			lock.Lock()
			defer lock.Unlock()
			maps.Copy(got, synth.Take(batch))
			return true
		}),
		fmt.Sprintf("processors: {repair: {batch_deadline: %v, state: {limit_mib: 16}}}", waitLimit))
	// Past either cap the collector dies, and the test fails.
	for resource, limit := range map[int]uint64{unix.RLIMIT_DATA: 512 * mebibyte, unix.RLIMIT_CPU: 60} {
		if err := unix.Prlimit(c.cmd.Process.Pid, resource, &unix.Rlimit{Cur: limit, Max: limit}, nil); err != nil {
			t.Fatal(err)
		}
	}
	for _, tc := range cases {
		before := c.scrape().sum("otelcol_process_cpu_seconds")
		c.send(synth.Batch(tc.span))
		t.Logf("%s: %.2f CPU-seconds", tc.name, c.scrape().sum("otelcol_process_cpu_seconds")-before)
	}
	// The text of these schemas alone is more than the cap, so they cannot all be kept.
	var last synth.Span
	for i := range 2200 {
		schema := fmt.Sprintf(`{"properties":{"p%d":{"type":"integer","const":7},"q":{"const":"%s"}}}`, i, strings.Repeat("x", 240<<10))
		last = callWith(fmt.Sprint("schema ", i), schema, fmt.Sprintf(`{"p%d":"7"}`, i))
		c.send(synth.Batch(last))
	}
	c.stop()

	lock.Lock()
	defer lock.Unlock()
	for _, tc := range cases {
		if attributes := got.Of(tc.span); attributes["tool.verdict"] != "unchecked" || !strings.HasPrefix(attributes["tool.reason"], tc.reason) {
			t.Errorf("%s is %q for the reason %q, want unchecked for %s", tc.name, attributes["tool.verdict"], attributes["tool.reason"], tc.reason)
		}
	}
	if attributes := got.Of(last); attributes["tool.verdict"] != "repaired" {
		t.Errorf("the last of many schemas gives %v", attributes)
	}
	state := c.cmd.ProcessState
	t.Logf("in all %v of CPU and at most %d MiB resident", state.UserTime()+state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss/1024)
}
