// Command spanmend reports on the GenAI traces that a team exports: what broke
// and whether it can be repaired, what it cost, and whether a release is better than the last.
//
// commands.go turns each command's flags into one call of package analyzer, or of package record.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/internal/release"
	"github.com/spanmend/spanmend/internal/safetext"
)

// The exit statuses.
const (
	exitDone        = 0
	exitGate        = 1
	exitUnusable    = 2
	exitInterrupted = 130
)

var errGate = errors.New("the gate did not pass")

// An exit is the result of a command that chooses its own status. Its err may be nil.
type exit struct {
	status int
	err    error
}

func (e exit) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal a second one ends the program at once, even in a read that blocks.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "spanmend",
		Short:         "Repair verdicts, cost and release evidence from GenAI traces",
		Version:       release.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(analyzeCommand(), costCommand(), diagnoseCommand(), showCommand(), compareCommand(), annotateCommand(), checkCommand(), exportCommand(), recordCommand())
	return root
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	err := root.ExecuteContext(ctx)
	status := exitUnusable
	switch chosen, chose := errors.AsType[exit](err); {
	case err == nil:
		return exitDone
	case chose:
		status = chosen.status
	case ctx.Err() != nil || errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "spanmend: interrupted")
		return exitInterrupted
	case errors.Is(err, errGate):
		status = exitGate
	}
	// An error may quote the input, so each of its lines is escaped and starts with the program's name.
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintln(stderr, "spanmend:", safetext.Line(line))
		}
	}
	return status
}
