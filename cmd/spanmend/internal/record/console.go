package record

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"runtime"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/safetext"
)

// A console writes record's own lines, which share standard error with the command's.
type console struct{ stderr io.Writer }

func (c console) note(format string, args ...any) { c.line("spanmend:", format, args...) }
func (c console) warn(format string, args ...any) { c.line("warning:", format, args...) }

func (c console) line(label, format string, args ...any) {
	fmt.Fprintln(c.stderr, label, safetext.Line(fmt.Sprintf(format, args...)))
}

func (c console) exposure(address *net.TCPAddr, file string) {
	if !address.IP.IsLoopback() {
		c.warn("%s is not a loopback address: whoever can reach it can add to %s, and exports cross the network unencrypted", address, file)
	}
}

func (c console) listening(at endpoint, file string) {
	c.note("recording into %s until interrupted. OTLP over HTTP and gRPC goes to:", file)
	c.note("  OTEL_EXPORTER_OTLP_ENDPOINT=%s", at)
	c.note("most instrumentations record content only with a switch, such as %s=true", captureContent)
}

func (c console) starting(env *environment, file string) {
	c.note("recording into %s through %s", file, env.endpoint)
	if len(env.switched) > 0 {
		c.note("set %s", strings.Join(env.switched, " "))
	}
	if len(env.overridden) > 0 {
		c.note("overrode your %s", strings.Join(env.overridden, ", "))
	}
	c.note("an exporter that the program sets up from its code, a .env file or its own settings gets this content too")
	for _, warning := range env.warnings() {
		c.warn("%s", warning)
	}
}

// summary says what arrived, and what to do next.
func (c console) summary(got received, out *file, at endpoint) {
	if got.refused > 0 {
		c.warn("refused %s, the first because %s", plural(got.refused, "request"), got.firstRefusal)
	}
	if got.unfinished > 0 {
		c.warn("stopped waiting for the rest of %s", plural(got.unfinished, "request"))
	}
	if out.isGone() {
		return
	}
	if got.spans == 0 {
		if out.failure() == nil {
			c.noSpans(got, at)
		}
		return
	}
	parts := plural(got.spans, "span")
	found, err := survey(out)
	if err == nil {
		parts += " with " + plural(found.Totals.Calls, "model call")
	} else {
		c.warn("model calls were not counted: %v", err)
	}
	if got.logs > 0 {
		parts += ", and " + plural(got.logs, "log record") + ","
	}
	if out.earlier > 0 {
		c.note("recorded %s in %s, after what it held before", parts, out.name)
	} else {
		c.note("recorded %s in %s", parts, out.name)
	}
	if err == nil && found.Totals.Calls == 0 {
		c.warn("no span is a model call: check that a GenAI instrumentation is installed, and is loaded before the model's client")
	}
	advised := map[string]bool{}
	for _, spot := range found.Coverage {
		if spot.Reason == string(genai.NotRecorded) && !advised[spot.Remedy] {
			advised[spot.Remedy] = true
			c.warn("content is missing from %s: %s", plural(spot.Count, "span"), spot.Remedy)
		}
	}
	c.note("next: spanmend analyze %s", shellWord(out.name))
}

func (c console) noSpans(got received, at endpoint) {
	if got.logs+got.metrics > 0 {
		c.warn("no spans arrived, only %s and %s. Check that:", plural(got.logs, "log record"), plural(got.metrics, "metric"))
	} else {
		c.warn("no spans arrived. Check that:")
	}
	c.warn("  the program starts an OpenTelemetry SDK with an OTLP exporter, as under opentelemetry-instrument or")
	c.warn("    node --require @opentelemetry/auto-instrumentations-node/register")
	c.warn("  its code names no endpoint other than %s, which a container or another machine may not reach", at)
	c.warn("  it shuts the SDK down before it exits, which sends the last spans")
	c.warn("  neither OTEL_SDK_DISABLED nor a sampler turns tracing off")
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// shellWord writes a path so that it can be pasted as an argument.
func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	switch {
	case regexp.MustCompile(`^[\w./:+-]+$`).MatchString(path):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
