package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func init() {
	// as-listener prints the signals that it gets, and exports at SIGTERM.
	roles["as-listener"] = func([]string) error {
		signals := make(chan os.Signal, 10)
		signal.Notify(signals, unix.SIGINT, unix.SIGHUP, unix.SIGTERM)
		fmt.Println("ready")
		for s := range signals {
			if fmt.Println(s); s == unix.SIGTERM {
				break
			}
		}
		return agent([]string{"http"})
	}
	// as-apart leaves the terminal's foreground, and so gets only the signals that record sends.
	roles["as-apart"] = func(args []string) error {
		if err := unix.Setpgid(0, 0); err != nil {
			return err
		}
		return roles["as-listener"](args)
	}
}

func TestRecordEndsAsItsCommandDid(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{"cat; exit 7": 7, "cat; kill -KILL $$": 137, "cat": 0} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			var stdout strings.Builder
			r := newRecording(t, "sh", "-c", script)
			r.Stdin, r.Stdout = strings.NewReader("typed"), &stdout
			require.NoError(t, os.WriteFile(r.file, nil, 0o644))
			assert.Equal(t, want, r.status())
			assert.Equal(t, "typed", stdout.String())
			assert.Contains(t, r.stderr.String(), "no spans arrived. Check that:")
			info, err := os.Stat(r.file)
			require.NoError(t, err)
			assert.Equal(t, os.FileMode(0o600), info.Mode())
		})
	}
}

// heedSignals keeps the test's children from inheriting ignored signals, as under nohup or in a shell's background job.
func heedSignals(t *testing.T) {
	t.Helper()
	_, stop := signal.NotifyContext(t.Context(), unix.SIGINT, unix.SIGHUP)
	t.Cleanup(stop)
}

func TestRecordPassesSignalsOn(t *testing.T) {
	t.Parallel()
	heedSignals(t)
	r := newRecording(t, self, "as-listener")
	r.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // With no terminal.
	lines := r.start(r.StdoutPipe)
	require.True(t, lines.Scan())
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGINT, unix.SIGHUP, unix.SIGTERM} {
		require.NoError(t, r.Process.Signal(s))
		require.True(t, lines.Scan())
		assert.Equal(t, s.String(), lines.Text())
	}
	assert.Equal(t, 0, r.status())
	assert.Contains(t, r.stderr.String(), "1 model call")
}

func TestCtrlCReachesTheCommandOnce(t *testing.T) {
	t.Parallel()
	heedSignals(t)
	for role, want := range map[string]string{"as-listener": "interrupt", "as-apart": ""} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			keyboard, terminal := newTerminal(t)
			r := newRecording(t, self, role)
			r.Stdin, r.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
			lines := r.start(r.StdoutPipe)
			require.True(t, lines.Scan())
			_, err := keyboard.WriteString("\x03")
			require.NoError(t, err)
			_, err = keyboard.Read(make([]byte, 2)) // The terminal echoes ^C once it has sent the signal.
			require.NoError(t, err)
			if want != "" {
				require.True(t, lines.Scan())
				assert.Equal(t, want, lines.Text())
			}
			require.NoError(t, r.Process.Signal(unix.SIGTERM))
			require.True(t, lines.Scan())
			assert.Equal(t, "terminated", lines.Text())
			assert.Equal(t, 0, r.status())
		})
	}
}

func newTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { keyboard.Close(); terminal.Close() })
	return keyboard, terminal
}

func TestRecordWithNoCommandListensUntilItIsStopped(t *testing.T) {
	t.Parallel()
	for s, status := range map[os.Signal]int{unix.SIGINT: 0, unix.SIGTERM: 0, unix.SIGKILL: -1} {
		r := newRecording(t, "--listen", "0")
		r.Stderr = nil
		lines := r.start(r.StderrPipe)
		lines.Scan()
		require.True(t, lines.Scan()) // The second line has the endpoint.
		agent := exec.Command(self, "as-agent", "grpc", strings.Fields(lines.Text())[1])
		agent.Env = r.Env
		require.NoError(t, agent.Run())
		require.NoError(t, r.Process.Signal(s))
		var last string
		for lines.Scan() {
			last = lines.Text()
		}
		assert.Equal(t, status, r.status())
		assert.Equal(t, status == 0, last == "spanmend: next: spanmend analyze '"+r.file+"'", last)
		assert.Contains(t, r.analysis(), `"input_tokens": 1234,`)
	}
}

func TestRecordOnAFullDiskKeepsWholeLines(t *testing.T) {
	t.Parallel()
	r := newRecording(t, "sh", "-c", `"$0" as-agent grpc; true`, self)
	require.NoError(t, os.WriteFile(r.file, []byte(oneCall), 0o600))
	// The limit is one block of 512 bytes, which the first line nearly fills.
	r.Path, r.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 1; exec "$@"`, "sh"}, r.Args...)
	assert.Equal(t, exitUnusable, r.status())
	assert.Regexp(t, "the recording lacks . exports: .*file too large", r.stderr.String())
	assert.NotContains(t, r.stderr.String(), "Check that")
	kept, _ := os.ReadFile(r.file)
	assert.Equal(t, oneCall, string(kept))
}
