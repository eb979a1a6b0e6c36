package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/spanmend/spanmend/analyzer"
)

// progressDelay keeps a quick read from flashing a bar.
const progressDelay = 700 * time.Millisecond

// A console shows warnings on stderr and, if that is a terminal, a progress bar.
type console struct {
	stderr  io.Writer
	started time.Time
	bar     *progressbar.ProgressBar
}

// attach connects options to the command's input and stderr. Call clear before writing a result.
func attach(cmd *cobra.Command, options *analyzer.Options) *console {
	c := &console{stderr: cmd.ErrOrStderr(), started: time.Now()}
	options.Stdin, options.Warn = cmd.InOrStdin(), c.warn
	if file, ok := c.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		options.Progress = c.progress
	}
	return c
}

func (c *console) warn(warning string) {
	c.clear()
	fmt.Fprintln(c.stderr, "warning:", warning)
}

func (c *console) progress(done, total int64) {
	if done >= total || time.Since(c.started) < progressDelay {
		c.clear()
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(c.stderr), progressbar.OptionSetDescription("reading"),
			progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond))
	}
	_ = c.bar.Set64(done) // A bar that cannot be drawn is no reason to stop.
}

func (c *console) clear() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
}
