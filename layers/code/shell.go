package code

import (
	"slices"
	"strings"
)

// lookingCommands leave source files as they are, unless they are given one of the changingOptions.
var lookingCommands = []string{
	"cat", "cd", "diff", "echo", "file", "find", "grep", "head", "ls", "nl", "pwd", "rg", "stat", "tail", "tree", "wc", "which",
	"git blame", "git diff", "git grep", "git log", "git ls-files", "git show", "git status",
	"go build", "go test", "go vet", "cargo build", "cargo check", "cargo test", "pytest", "python -m pytest", "python3 -m pytest",
}

// changingOptions begin the options by which those commands write files or run others.
var changingOptions = []string{"-delete", "-exec", "-ok", "-fprint", "-fls", "-o", "--output", "--pre", "-update", "--update", "--snapshot"}

// separate puts each command of a line on its own, and drops the redirections that write no file.
var separate = strings.NewReplacer("2>&1", "", "2>/dev/null", "", ">/dev/null", "", "&", "\n", "|", "\n", ";", "\n")

// onlyLooks reports whether a shell's command line is known to change no source file. It reads no quotes, and so errs towards false.
func onlyLooks(commandLine string) bool {
	commandLine = separate.Replace(commandLine)
	if strings.TrimSpace(commandLine) == "" || strings.ContainsAny(commandLine, ">`(") {
		return false
	}
	for command := range strings.Lines(commandLine) {
		command = strings.Join(strings.Fields(command), " ") + " "
		opens := func(known string) bool { return strings.HasPrefix(command, known+" ") }
		holds := func(option string) bool { return strings.Contains(command, " "+option) }
		if command != " " && (!slices.ContainsFunc(lookingCommands, opens) || slices.ContainsFunc(changingOptions, holds)) {
			return false
		}
	}
	return true
}
