package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spanmend/spanmend/internal/synth"
)

func init() {
	// as-cramped is spanmend on a disk that takes no file past 64 KiB.
	roles["as-cramped"] = func(args []string) error {
		if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 64 << 10, Max: 64 << 10}); err != nil {
			return err
		}
		return roles["as-spanmend"](args)
	}
}

// A spilling is a run of the program with the least memory, and a temporary folder of its own.
type spilling struct {
	*exec.Cmd
	folder string
	stderr strings.Builder
}

func newSpilling(t *testing.T, args ...string) *spilling {
	s := &spilling{Cmd: exec.CommandContext(t.Context(), self, append(args, "--memory", "32MiB")...), folder: t.TempDir()}
	s.Env, s.Stderr = append(os.Environ(), "TMPDIR="+s.folder), &s.stderr
	t.Cleanup(func() {
		left, err := os.ReadDir(s.folder)
		require.NoError(t, err)
		require.Empty(t, left)
	})
	return s
}

// spills reports whether the process has spans in a temporary file.
func (s *spilling) spills() bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.Process.Pid))
	for _, descriptor := range descriptors {
		if name, _ := os.Readlink(descriptor); strings.HasPrefix(name, filepath.Join(s.folder, "spanmend-spill-")) {
			return true
		}
	}
	return false
}

func TestTemporaryFilesGoHoweverACommandEnds(t *testing.T) {
	t.Parallel()
	heedSignals(t)
	var traffic strings.Builder
	require.NoError(t, synth.WriteTraffic(&traffic, 8000))
	path := filepath.Join(t.TempDir(), "traffic.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(traffic.String()), 0o600))

	t.Run("done", func(t *testing.T) {
		report, err := newSpilling(t, "as-spanmend", "analyze", path, "--format", "json").Output()
		require.NoError(t, err)
		require.Contains(t, string(report), `"llm_calls": 8000`)
	})
	for input, remedy := range map[string]string{path: "raise --memory", "-": "read the input from a file"} {
		t.Run("full disk", func(t *testing.T) {
			s := newSpilling(t, "as-cramped", "analyze", input)
			s.Stdin = strings.NewReader(traffic.String())
			report, _ := s.Output()
			require.Empty(t, report)
			require.Equal(t, exitUnusable, s.ProcessState.ExitCode())
			require.Contains(t, s.stderr.String(),
				"cannot write to the temporary folder "+s.folder+": file too large; set TMPDIR to a folder with more room, or "+remedy)
		})
	}
	for _, signal := range []unix.Signal{unix.SIGINT, unix.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			// Until its output is read, annotate cannot finish.
			s := newSpilling(t, "as-spanmend", "annotate", path)
			output, err := s.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, s.Start())
			require.Eventually(t, s.spills, time.Minute, time.Millisecond)
			require.NoError(t, s.Process.Signal(signal))
			_, err = io.Copy(io.Discard, output)
			require.NoError(t, err)
			require.Error(t, s.Wait())
			require.Equal(t, exitInterrupted, s.ProcessState.ExitCode(), s.stderr.String())
		})
	}
}
