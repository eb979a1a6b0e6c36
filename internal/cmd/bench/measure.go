//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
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

func (c command) run() (sample, error) {
	var stdout bytes.Buffer
	cmd := exec.Command(c[0], c[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, os.Stderr
	started := time.Now()
	if err := cmd.Run(); err != nil {
		return sample{}, fmt.Errorf("%s: %w", c[0], err)
	}
	state := cmd.ProcessState
	s := sample{cpu: state.UserTime() + state.SystemTime(), wall: time.Since(started), output: stdout.Bytes()}
	if s.peak = state.SysUsage().(*syscall.Rusage).Maxrss; runtime.GOOS != "darwin" {
		s.peak *= 1024
	}
	return s, nil
}

// sideBySide runs the commands in turn, round after round, and returns each one's medians.
func sideBySide(rounds int, commands ...command) ([]sample, error) {
	runs := make([][]sample, len(commands))
	for range rounds {
		for i, c := range commands {
			s, err := c.run()
			if err != nil {
				return nil, err
			}
			runs[i] = append(runs[i], s)
		}
	}
	medians := make([]sample, len(commands))
	for i, samples := range runs {
		medians[i] = sample{
			cpu:  median(samples, func(s sample) time.Duration { return s.cpu }),
			wall: median(samples, func(s sample) time.Duration { return s.wall }),
			peak: median(samples, func(s sample) int64 { return s.peak }), output: samples[0].output,
		}
	}
	return medians, nil
}

func median[V cmp.Ordered](samples []sample, of func(sample) V) V {
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(of(a), of(b)) })
	return of(samples[len(samples)/2])
}
