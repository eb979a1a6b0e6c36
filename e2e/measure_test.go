//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A sample is what one run of a program took.
type sample struct {
	cpu, wall time.Duration
	// peak is the most resident memory, in bytes.
	peak   int64
	output []byte
}

// A command is a program with its arguments.
type command []string

func onCores(n int, c command) command {
	return append(command{"env", fmt.Sprint("GOMAXPROCS=", n)}, c...)
}

// withoutOutput discards what the command prints. Linux counts a parent's memory in the
// peak of its child, so a large report kept here would distort every later measurement.
func withoutOutput(c ...string) command {
	return append(command{"sh", "-c", `exec "$@" >/dev/null`, "sh"}, c...)
}

func (c command) measure(b *testing.B) sample { return c.measureOn(b, nil) }

// measureOn runs the command with a standard input.
func (c command) measureOn(b *testing.B, stdin io.Reader) sample {
	var stdout bytes.Buffer
	cmd := exec.Command(c[0], c[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, os.Stderr
	started := time.Now()
	require.NoError(b, cmd.Run(), c)
	state := cmd.ProcessState
	s := sample{cpu: state.UserTime() + state.SystemTime(), wall: time.Since(started), output: stdout.Bytes()}
	if s.peak = state.SysUsage().(*syscall.Rusage).Maxrss; runtime.GOOS != "darwin" {
		s.peak *= 1024
	}
	return s
}

// inTurn runs the commands one after the other in each of the benchmark's rounds, and returns each one's medians.
func inTurn(b *testing.B, commands ...command) []sample {
	runs := make([][]sample, len(commands))
	for b.Loop() {
		for i, c := range commands {
			runs[i] = append(runs[i], c.measure(b))
		}
	}
	b.ReportMetric(0, "ns/op")
	medians := make([]sample, len(commands))
	for i, samples := range runs {
		medians[i] = sample{
			cpu:  median(samples, func(s sample) time.Duration { return s.cpu }),
			wall: median(samples, func(s sample) time.Duration { return s.wall }),
			peak: median(samples, func(s sample) int64 { return s.peak }), output: samples[0].output,
		}
	}
	return medians
}

func median[V cmp.Ordered](samples []sample, of func(sample) V) V {
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(of(a), of(b)) })
	return of(samples[len(samples)/2])
}

// reportCPU reports two CPU times under their names, and the first as a multiple of the second.
func reportCPU(b *testing.B, firstName string, first sample, secondName string, second sample) {
	b.ReportMetric(first.cpu.Seconds(), firstName+"-cpu-s")
	b.ReportMetric(second.cpu.Seconds(), secondName+"-cpu-s")
	b.ReportMetric(first.cpu.Seconds()/second.cpu.Seconds(), firstName+"/"+secondName)
}
