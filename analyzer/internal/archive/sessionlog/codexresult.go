package sessionlog

import (
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/rawjson"
)

var (
	// commandHeader is what Codex writes above a command's output, and changing the lines of it that differ from run to run.
	commandHeader = lazy.Regexp(`^(?:(?:Chunk ID|Wall time|Exit code|Process|Original token count|Total output lines|Script)\b.*\n)+Output:\n?`)
	changing      = lazy.Regexp(`(?m)^(?:Chunk ID|Wall time).*\n`)
	exitCode      = lazy.Regexp(`(?m)^(?:Exit code:|Process exited with code) (-?\d+)`)

	codexErrors = []string{
		"failed to parse function arguments", "unsupported call", "unsupported custom tool call", "exec_command failed", "execution error",
		"failed in sandbox", "Script failed",
	}
	codexNotRun = lazy.Regexp(`^(?:Wall time.*\n)?(?:aborted\b|[\w ]*rejected by user)`)
)

// limitHeader is how much of a result is searched for a header.
const limitHeader = 512

// readCodexResult gives a run its result, without the ids and durations that would hide a repeat, and says whether it failed.
func readCodexResult(run *toolRun, output rawjson.Value) {
	if inner := output.Any("content", "text"); inner.Set() {
		run.failed, output = run.failed || output.Get("success").Raw() == "false", inner
	}
	header, text, code := "", textOf(output), int64(0)
	if strings.HasPrefix(text, `{"output":`) {
		if v, _ := new(rawjson.Parser).Parse(text); v.Get("metadata").Get("exit_code").Set() {
			text, code = v.Get("output").Str(), format.IntegerOf(v.Get("metadata").Get("exit_code"))
		}
	} else if header = commandHeader().FindString(text[:min(len(text), limitHeader)]); header != "" {
		if found := exitCode().FindStringSubmatch(header); found != nil {
			code, _ = strconv.ParseInt(found[1], 10, 64) // Too large a number is still not 0.
		}
		header, text = changing().ReplaceAllString(header, ""), text[len(header):]
	}
	run.result = header + text
	run.cancelled = codexNotRun().MatchString(run.result[:min(len(run.result), limitHeader)])
	run.failed = run.failed || commandFailed(code, text) || hasAnyPrefix(run.result, codexErrors) ||
		run.name == "apply_patch" && !strings.HasPrefix(text, "Success") ||
		genai.HoldsPatch(run.arguments) && strings.Contains(text, genai.PatchRefused)
}

// commandFailed takes the status 1 with no output for a plain no, as from grep or test.
func commandFailed(code int64, output string) bool {
	return code != 0 && (code != 1 || strings.TrimSpace(output) != "")
}

// eventShowsFailure reads the event that ends a command, a patch or a call to an MCP server.
func eventShowsFailure(event rawjson.Value) bool {
	result := event.Get("result")
	return commandFailed(format.IntegerOf(event.Get("exit_code")), event.Get("aggregated_output").Str()) || event.Get("success").Raw() == "false" ||
		result.Get("Err").Set() || result.Get("Ok").Get("isError").True()
}
