//go:build !unix

package record

import (
	"os"
	"syscall"
)

var passedOn = []os.Signal{os.Interrupt, syscall.SIGTERM}

// reachedCommand is always true, since Windows sends a console's events to every process that is attached to it.
func reachedCommand(os.Signal) bool { return true }
