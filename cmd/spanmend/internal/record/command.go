package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// The statuses that a shell gives.
const (
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignal    = 128
)

func findCommand(options Options) (*exec.Cmd, error) {
	if _, err := exec.LookPath(options.Command[0]); err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", options.Command[0], errors.Unwrap(err))
	}
	command := exec.Command(options.Command[0], options.Command[1:]...)
	command.Stdin, command.Stdout, command.Stderr = options.Stdin, options.Stdout, options.Stderr
	return command, nil
}

func statusOfStart(err error) int {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return statusNotFound
	}
	return statusCannotRun
}

// runCommand runs the command to its end and passes signals on to it. It stays in this
// process's group, so that it has the terminal and the shell's job control as it would alone.
func runCommand(command *exec.Cmd, signals <-chan os.Signal) (status int, err error) {
	if err := command.Start(); err != nil {
		return statusOfStart(err), fmt.Errorf("cannot run %s: %w", command.Args[0], err)
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case s := <-signals:
			if !reachedCommand(s) {
				_ = command.Process.Signal(s) // It may just have ended.
			}
		case err := <-ended:
			if command.ProcessState == nil {
				return 0, err
			}
			if wait, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
				return statusSignal + int(wait.Signal()), nil
			}
			return command.ProcessState.ExitCode(), nil
		}
	}
}
