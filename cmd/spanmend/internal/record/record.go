// Package record runs a command and keeps the traces and logs that it exports.
//
// Run opens the file (file.go), serves OTLP over HTTP and gRPC on one port (receiver.go, request.go), points the
// command's environment at that port (environment.go), runs it (command.go), and says what arrived (console.go, survey.go).
package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// After the command has ended, its own children may still export. Run waits until
// no request has come for quietTime, and for lastExportTime at most.
const (
	quietTime      = time.Second
	lastExportTime = 5 * time.Second
)

// Options says what to record.
type Options struct {
	// File is added to if it holds an earlier recording.
	File string
	// Listen is HOST:PORT or a port. The default is a free loopback port, or OTLP's usual one if there is no command.
	Listen string
	// Command is the program and its arguments. Without one, Run listens until ctx ends.
	Command []string

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run records, and returns the status to exit with: the command's, or a shell's for a command that cannot be run.
// With an error and a status of 0, the recording could not be started or is incomplete.
func Run(ctx context.Context, options Options) (status int, err error) {
	var command *exec.Cmd
	if len(options.Command) > 0 {
		if command, err = findCommand(options); err != nil {
			return statusOfStart(err), err
		}
	}
	listener, err := net.Listen("tcp", listenAddress(options))
	if err != nil {
		return 0, fmt.Errorf("%w; name another address with --listen", err)
	}
	defer listener.Close()
	out, err := openFile(options.File)
	if err != nil {
		return 0, err
	}
	defer out.close()
	signals := make(chan os.Signal, len(passedOn))
	for _, s := range passedOn {
		if !signal.Ignored(s) { // As under nohup, where the command must ignore it too.
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return statusSignal + int(syscall.SIGINT), ctx.Err()
	}

	say, address := console{options.Stderr}, listener.Addr().(*net.TCPAddr)
	say.exposure(address, options.File)
	endpoint := endpointOf(address)
	receiver := serve(listener, out)
	defer receiver.server.Close()
	if command == nil {
		say.listening(endpoint, options.File)
		select {
		case <-ctx.Done():
		case <-signals:
		}
	} else {
		env := newEnvironment(os.Environ(), endpoint, options.Command)
		say.starting(env, options.File)
		command.Env = env.list()
		if status, err = runCommand(command, signals); err != nil {
			return status, err
		}
		receiver.awaitQuiet(signals)
	}
	received := receiver.stop()
	signal.Stop(signals)
	say.summary(received, out, endpoint)
	return status, errors.Join(out.failure(), out.close())
}

func listenAddress(options Options) string {
	if _, err := strconv.Atoi(options.Listen); err == nil {
		return "127.0.0.1:" + options.Listen
	}
	switch {
	case options.Listen != "":
		return strings.TrimPrefix(options.Listen, "http://")
	case len(options.Command) == 0:
		return "127.0.0.1:4318"
	}
	return "127.0.0.1:0"
}

// An endpoint is where a program on this machine reaches the receiver.
type endpoint struct{ host, port string }

func endpointOf(address *net.TCPAddr) endpoint {
	e := endpoint{address.IP.String(), strconv.Itoa(address.Port)}
	if address.IP.IsUnspecified() {
		e.host = "127.0.0.1"
	}
	return e
}

func (e endpoint) String() string { return "http://" + net.JoinHostPort(e.host, e.port) }
