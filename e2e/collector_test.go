//go:build e2e

// Package e2e tests the built programs, bin/otelcol-spanmend and bin/spanmend,
// on loopback. Run it with `make e2e`.
//
// A test starts collectors from the configs in examples/ (collector_test.go), sends them spans
// from internal/synth, and checks what they export (downstream_test.go, spans_test.go).
package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// waitLimit bounds every wait. It is long because it only ever delays a failure.
const waitLimit = 2 * time.Minute

var client = &http.Client{Timeout: waitLimit, Transport: &http.Transport{}}

// A collector is one running bin/otelcol-spanmend.
type collector struct {
	// dir is its working directory, where relative paths in its config end up.
	dir string
	// The addresses of its OTLP receiver and its metrics.
	grpc, http, metrics string

	tb     testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

// listeners is the override that moves a config's receivers and metrics endpoint to the given ports.
// It keeps the metric names that the collector has by default.
const listeners = `
receivers: {otlp: {protocols: {grpc: {endpoint: %q}, http: {endpoint: %q}}}}
service:
  telemetry:
    metrics:
      readers:
        - pull: {exporter: {prometheus: {host: 127.0.0.1, port: %s, without_scope_info: true, without_units: true, without_type_suffix: true}}}
`

// startCollector runs a config from examples/ on free ports until the test ends.
// Each override is YAML that is merged over it: maps key by key, lists whole.
func startCollector(tb testing.TB, example string, overrides ...string) *collector {
	tb.Helper()
	addresses := freeAddresses(tb, 3)
	c := &collector{dir: tb.TempDir(), grpc: addresses[0], http: addresses[1], metrics: addresses[2], tb: tb, exited: make(chan struct{})}
	_, metricsPort, _ := net.SplitHostPort(c.metrics)
	args := []string{"--config", inRepo(tb, "examples", example), "--config", "yaml:" + fmt.Sprintf(listeners, c.grpc, c.http, metricsPort)}
	for _, override := range overrides {
		args = append(args, "--config", "yaml:"+override)
	}
	log := must(os.Create(filepath.Join(c.dir, "collector.log")))
	defer log.Close()
	c.cmd = exec.Command(inRepo(tb, "bin", "otelcol-spanmend"), args...)
	c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr = c.dir, log, log
	if err := c.cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	go func() {
		_ = c.cmd.Wait() // stop reads the exit status.
		close(c.exited)
	}()
	tb.Cleanup(c.kill)
	eventually(tb, "the collector is ready", func() bool {
		select {
		case <-c.exited:
			tb.Fatalf("the collector exited:\n%s", c.log())
		default:
		}
		return strings.Contains(c.log(), "Everything is ready")
	})
	return c
}

// stop shuts the collector down gracefully, which flushes its exporters.
func (c *collector) stop() {
	c.tb.Helper()
	_ = c.cmd.Process.Signal(syscall.SIGTERM) // It fails only if the collector has exited.
	select {
	case <-c.exited:
	case <-time.After(waitLimit):
		c.tb.Fatalf("the collector does not stop:\n%s", c.log())
	}
	if !c.cmd.ProcessState.Success() {
		c.tb.Fatalf("the collector ended with %v:\n%s", c.cmd.ProcessState, c.log())
	}
}

func (c *collector) kill() {
	_ = c.cmd.Process.Kill() // It fails only if the collector has exited.
	<-c.exited
}

func (c *collector) log() string {
	return string(must(os.ReadFile(filepath.Join(c.dir, "collector.log"))))
}

// archive is the file that the examples export to.
func (c *collector) archive() string { return filepath.Join(c.dir, "traces.jsonl") }

// exported stops the collector and returns the batches in its archive.
func (c *collector) exported() []ptrace.Traces {
	c.tb.Helper()
	c.stop()
	return parseLines(must(os.ReadFile(c.archive())))
}

// send posts each batch over OTLP/HTTP, and fails the test unless it is accepted.
func (c *collector) send(batches ...ptrace.Traces) {
	c.tb.Helper()
	for _, batch := range batches {
		if status := c.post(encode(batch)); status != http.StatusOK {
			c.tb.Fatalf("the collector answered %d:\n%s", status, c.log())
		}
	}
}

// post sends one encoded batch and returns the HTTP status, or 0 if there was no answer.
func (c *collector) post(request []byte) int {
	response, err := client.Post("http://"+c.http+"/v1/traces", "application/x-protobuf", bytes.NewReader(request))
	if err != nil {
		c.tb.Log(err)
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // Only the status matters.
	return response.StatusCode
}

// A scrape is the text of the metrics endpoint.
type scrape string

func (c *collector) scrape() scrape {
	response := must(client.Get("http://" + c.metrics + "/metrics"))
	defer response.Body.Close()
	return scrape(must(io.ReadAll(response.Body)))
}

// sum adds up the series of a metric that have all the labels, each written as name="value".
func (s scrape) sum(metric string, labels ...string) (total float64) {
lines:
	for line := range strings.Lines(string(s)) {
		if !strings.HasPrefix(line, metric+"{") && !strings.HasPrefix(line, metric+" ") {
			continue
		}
		for _, label := range labels {
			if !strings.Contains(line, label) {
				continue lines
			}
		}
		total += must(strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64))
	}
	return total
}

// freeAddresses returns n different loopback addresses that nothing listens on.
func freeAddresses(tb testing.TB, n int) []string {
	tb.Helper()
	var addresses []string
	for range n {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited in vain until %s", what)
		}
	}
}

// inRepo returns the absolute path of a file of the repository.
func inRepo(tb testing.TB, names ...string) string {
	tb.Helper()
	path := must(filepath.Abs(filepath.Join("..", filepath.Join(names...))))
	if _, err := os.Stat(path); err != nil {
		tb.Fatalf("%v; `make e2e` builds the programs first", err)
	}
	return path
}

// must is for steps of a test's set-up that have no reason to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
