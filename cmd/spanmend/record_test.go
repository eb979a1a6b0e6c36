package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// roles are the programs that the test binary can stand in for, when its first argument names one.
var roles = map[string]func(args []string) error{
	"as-spanmend": func(args []string) error {
		os.Args = append([]string{"spanmend"}, args...)
		main()
		return nil
	},
	"as-agent": agent,
}

var self, _ = os.Executable()

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || roles[os.Args[1]] == nil {
		os.Exit(m.Run())
	}
	if err := roles[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "the child failed:", err)
		os.Exit(1)
	}
}

// agent exports a model call below another span, a log record and a metric through OpenTelemetry's SDK.
// Its arguments are grpc or http, and then variables to set.
func agent(args []string) error {
	for _, setting := range args[1:] {
		name, value, _ := strings.Cut(setting, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	var (
		ctx     = context.Background()
		spans   sdktrace.SpanExporter
		logs    sdklog.Exporter
		metrics sdkmetric.Exporter
		errs    [3]error
	)
	if args[0] == "grpc" {
		spans, errs[0] = otlptracegrpc.New(ctx)
		logs, errs[1] = otlploggrpc.New(ctx)
		metrics, errs[2] = otlpmetricgrpc.New(ctx)
	} else {
		spans, errs[0] = otlptracehttp.New(ctx)
		logs, errs[1] = otlploghttp.New(ctx)
		metrics, errs[2] = otlpmetrichttp.New(ctx)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	tracers := sdktrace.NewTracerProvider(sdktrace.WithBatcher(spans))
	loggers := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(logs)))
	meters := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewPeriodicReader(metrics)))

	inRun, run := tracers.Tracer("agent").Start(ctx, "run")
	inCall, call := tracers.Tracer("agent").Start(inRun, "chat")
	call.SetAttributes(attribute.String("gen_ai.operation.name", "chat"), attribute.Int("gen_ai.usage.input_tokens", 1234),
		attribute.Int("gen_ai.usage.output_tokens", 56))
	loggers.Logger("agent").Emit(inCall, log.Record{})
	call.End()
	run.End()
	counter, err := meters.Meter("agent").Int64Counter("dropped.by.record")
	if err != nil {
		return err
	}
	counter.Add(ctx, 1)
	return errors.Join(tracers.Shutdown(ctx), loggers.Shutdown(ctx), meters.Shutdown(ctx))
}

// A recording is one run of spanmend record, in a process of its own.
type recording struct {
	*exec.Cmd
	t      *testing.T
	file   string
	stderr strings.Builder
}

func newRecording(t *testing.T, args ...string) *recording {
	r := &recording{t: t, file: filepath.Join(t.TempDir(), "my run.jsonl")}
	r.Cmd = exec.CommandContext(t.Context(), self, slices.Concat([]string{"as-spanmend", "record", "--out", r.file}, args)...)
	// Nothing of the developer's own settings for OpenTelemetry reaches the children.
	r.Env = []string{"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), "GORACE=atexit_sleep_ms=0"}
	r.Stderr = &r.stderr
	return r
}

// start starts the recording, and returns the lines of one of its pipes.
func (r *recording) start(pipe func() (io.ReadCloser, error)) *bufio.Scanner {
	lines, err := pipe()
	require.NoError(r.t, err)
	require.NoError(r.t, r.Start())
	return bufio.NewScanner(lines)
}

func (r *recording) status() int {
	if r.Process == nil {
		require.NoError(r.t, r.Start())
	}
	_ = r.Wait()
	return r.ProcessState.ExitCode()
}

func (r *recording) analysis() string {
	var stdout, stderr strings.Builder
	status := execute(r.t.Context(), []string{"analyze", "--strict", "--format", "json", r.file}, nil, &stdout, &stderr)
	require.Equal(r.t, exitDone, status, stderr.String())
	return stdout.String()
}

func TestRecordKeepsWhatTheSDKExports(t *testing.T) {
	t.Parallel()
	const gzip = "OTEL_EXPORTER_OTLP_COMPRESSION=gzip"
	for _, child := range []string{"grpc", "grpc " + gzip, "http", "http " + gzip, "http OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/json"} {
		t.Run(child, func(t *testing.T) {
			t.Parallel()
			r := newRecording(t, append([]string{"--", self, "as-agent"}, strings.Fields(child)...)...)
			r.Env = append(r.Env, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=vendor-secret://", "OTEL_EXPORTER_OTLP_LOGS_HEADERS=key=vendor-secret",
				"OTEL_EXPORTER_OTLP_CERTIFICATE=vendor-secret.pem")
			require.Equal(t, 0, r.status(), r.stderr.String())
			for _, want := range []string{
				"overrode your OTEL_EXPORTER_OTLP_CERTIFICATE, OTEL_EXPORTER_OTLP_LOGS_HEADERS, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT\n",
				"set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true", "recorded 2 spans with 1 model call, and 1 log record, in",
				"content is missing from 1 span: turn on", "next: spanmend analyze ",
			} {
				assert.Contains(t, r.stderr.String(), want)
			}
			assert.NotRegexp(t, "vendor-secret|refused", r.stderr.String())
			assert.Regexp(t, `(?s)"metric_records": 0,\s+"log_records": 1,.*"input_tokens": 1234,`, r.analysis())
		})
	}
}

func TestRecordAddsToAnEarlierRecording(t *testing.T) {
	t.Parallel()
	r := newRecording(t, self, "as-agent", "http")
	require.NoError(t, os.WriteFile(r.file, []byte(strings.TrimSpace(oneCall)), 0o600))
	require.Equal(t, 0, r.status())
	assert.Regexp(t, "2 spans with 1 model call.*after what it held before", r.stderr.String())
	assert.Contains(t, r.analysis(), `"input_tokens": 2468,`)
}

func TestRecordRefusesBeforeTheCommandStarts(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("notes.txt", []byte("mine"), 0o600))
	for _, c := range []struct {
		line   string
		status int
		stderr string
	}{
		{"SELF", exitUnusable, `"out"`},
		{"--out notes.txt SELF", exitUnusable, "notes.txt exists and is not a recording"},
		{"--out no/folder SELF", exitUnusable, "no/folder"},
		{"--out . SELF", exitUnusable, "name a regular file"},
		{"--out - SELF", exitUnusable, "name a regular file"},
		{"--out new --listen 127.0.0.1:99999 SELF", exitUnusable, "--listen"},
		{"--out new -- no-such-program", 127, "cannot run no-such-program"},
	} {
		args := strings.Fields("record " + c.line)
		if last := len(args) - 1; args[last] == "SELF" {
			args = append(args[:last], self, "as-spanmend", "--version")
		}
		var stdout, stderr strings.Builder
		assert.Equal(t, c.status, execute(t.Context(), args, nil, &stdout, &stderr), c.line)
		assert.Contains(t, stderr.String(), c.stderr)
		assert.Empty(t, stdout.String(), c.line)
	}
	notes, _ := os.ReadFile("notes.txt")
	assert.Equal(t, "mine", string(notes))
	assert.NoFileExists(t, "new")
}
