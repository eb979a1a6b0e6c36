package code

import (
	"slices"
	"strings"
)

// readOnlyCommands leave source files as they are, unless they are given one of the writingOptions.
var readOnlyCommands = []string{
	"cat", "cd", "diff", "echo", "file", "find", "grep", "head", "ls", "nl", "pwd", "rg", "stat", "tail", "tree", "wc", "which",
	"git blame", "git diff", "git grep", "git log", "git ls-files", "git show", "git status",
	"go build", "go test", "go vet", "cargo build", "cargo check", "cargo test", "pytest", "python -m pytest", "python3 -m pytest",
}

// writingOptions begin the options by which those commands write files or run others.
var writingOptions = []string{"-delete", "-exec", "-ok", "-fprint", "-fls", "-o", "--output", "--pre", "-update", "--update", "--snapshot"}

// splitCommands puts each command of a line on its own, and drops the redirections that write no file.
var splitCommands = strings.NewReplacer("2>&1", "", "2>/dev/null", "", ">/dev/null", "", "&", "\n", "|", "\n", ";", "\n")

// isReadOnly reports whether a shell's command line is known to change no source file. It reads no quotes, and so errs towards false.
func isReadOnly(commandLine string) bool {
	commandLine = splitCommands.Replace(commandLine)
	if strings.TrimSpace(commandLine) == "" || strings.ContainsAny(commandLine, ">`(") {
		return false
	}
	for command := range strings.Lines(commandLine) {
		command = strings.Join(strings.Fields(command), " ") + " "
		opens := func(known string) bool { return strings.HasPrefix(command, known+" ") }
		holds := func(option string) bool { return strings.Contains(command, " "+option) }
		if command != " " && (!slices.ContainsFunc(readOnlyCommands, opens) || slices.ContainsFunc(writingOptions, holds)) {
			return false
		}
	}
	return true
}
