// Package analyzer answers questions about exported traces: what broke and
// whether it can be repaired (Analyze, Diagnose), what it cost (Cost), and
// whether one release is better than another (Compare). Show prints the conversation behind a finding.
//
// Each of these reads files, folders, "-" for standard input, clickhouse://host/database or
// a folder of tables that Export wrote, and returns a Report. Annotate writes the spans again with
// their verdicts. Check judges model output that is given directly, with no trace around it.
package analyzer

import (
	"io"
	"time"
)

// DefaultMemory is the memory budget of a command that is given none.
const DefaultMemory = 256 << 20

// Options are the settings that all commands share. The zero value gives the defaults.
type Options struct {
	// ConfigFile is a YAML file of settings, or a collector's configuration that has a repair processor.
	ConfigFile string
	// PricesFile replaces the embedded price table. It is the JSON data of genai-prices, or a table that "make prices" wrote.
	PricesFile string
	// Recorded counts the repair.* attributes as they stand, for archives that were redacted after the processor.
	Recorded bool
	// Rejudge reads whole spans from ClickHouse and judges them, in place of the verdicts that the processor recorded there.
	Rejudge bool
	// Since and Until keep the spans that start in that time. Until is excluded, and a zero time sets no bound.
	Since, Until time.Time
	// Where keeps the spans that have these attribute values, on themselves, an ancestor or their resource.
	Where map[string]string
	// Strict turns into an error any damage, and any skipped file that may hold spans.
	Strict bool
	// Workers is the number of goroutines that read and judge. It never changes a result.
	Workers int
	// Memory is the number of bytes to work in, or 0 for DefaultMemory. What does not fit waits in the
	// system's temporary folder. It never changes a result.
	Memory int64

	// GitRange, such as v1.2..v1.3, lists those commits of the working directory's repository in the report.
	GitRange string
	// Command is the command line that the report gives for reproducing it.
	Command []string

	// Stdin is what the path "-" stands for: by default os.Stdin.
	Stdin io.Reader
	// Warn is told, one line at a time, of anything that limits what a result shows.
	Warn func(warning string)
	// Progress is told how many bytes of the current pass over the input are done.
	Progress func(done, total int64)
}
