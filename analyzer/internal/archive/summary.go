package archive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
	"github.com/spanmend/spanmend/analyzer/internal/archive/otlp"
)

// limitDamageListed is how many damaged places of one file are listed. One more entry sums up the rest.
const limitDamageListed = 1_000

const knownFormats = "spanmend reads OTLP/JSON (lines, pretty-printed or an array of requests), OTLP protobuf " +
	"(one request, or length-prefixed as the file exporter writes it), Jaeger JSON and Tempo JSON, each plain, gzip or zstd"

// A Summary says what one pass read and what it left out. It is the same for any number of workers.
type Summary struct {
	// Spans counts all spans, copies too.
	Spans int64
	// LogRecords counts all log records, with ids or without.
	LogRecords int64
	// MetricRecords counts batches of metrics.
	MetricRecords int64
	// Files lists the files that hold telemetry. It, Damaged and Skipped are sorted by name.
	Files   []File
	Damaged []Damage
	Skipped []Skipped
}

// A File is one input.
type File struct {
	Name  string
	Bytes int64
	// Hash is "xxh3:" and the hash of the bytes as stored.
	Hash string
}

// Damage is a stretch of a file from which no span was delivered.
type Damage struct {
	File string
	// Line is 0 where the framing has no lines.
	Line int64
	// Offset counts decompressed bytes in a gzip or zstd stream.
	Offset    int64
	BytesLost int64
	Problem   string
}

// Skipped is a file that was passed over.
type Skipped struct {
	File   string
	Reason string
}

func refusal(reason string) error { return fmt.Errorf("%s. %s", reason, knownFormats) }

// A tally is what the workers have found in one file.
type tally struct {
	mutex                sync.Mutex
	spans, logs, metrics int64
	// known is true if a damaged record was meant to be telemetry.
	known bool
	// damage holds the first damaged places, and unlisted sums up the others, of which there are more.
	damage   []Damage
	unlisted Damage
	more     int64
	// description says what the first record that is no telemetry is, and describedAt where it is.
	description string
	describedAt int64
}

func (t *tally) count(b *otlp.Batch) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.spans += int64(len(b.Spans))
	t.logs += int64(len(b.Logs))
	if b.Metrics {
		t.metrics++
	}
}

func (t *tally) lose(r frame.Record, cause error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	foreign := errors.Is(cause, otlp.ErrForeign)
	t.known = t.known || r.Known || r.Form == frame.JSON && !foreign
	if foreign && (t.description == "" || r.Offset < t.describedAt) {
		t.description, t.describedAt = frame.Describe(r.Data), r.Offset
	}
	t.damage = append(t.damage, Damage{Line: r.Line, Offset: r.Offset, BytesLost: r.Size, Problem: cause.Error()})
	if len(t.damage) >= 2*limitDamageListed {
		t.trim()
	}
}

// trim sorts the damage and sums up what is past the limit.
func (t *tally) trim() {
	slices.SortFunc(t.damage, byPlace)
	listed := min(len(t.damage), limitDamageListed)
	for _, d := range t.damage[listed:] {
		if t.more == 0 || d.Offset < t.unlisted.Offset {
			t.unlisted.Line, t.unlisted.Offset = d.Line, d.Offset
		}
		t.unlisted.BytesLost += d.BytesLost
		t.more++
	}
	t.damage = t.damage[:listed]
}

func byPlace(a, b Damage) int {
	return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.BytesLost, b.BytesLost), strings.Compare(a.Problem, b.Problem))
}

// listDamage lists a finished file's damage. A gap in its compression joins the record that it cut.
func (j *job) listDamage() []Damage {
	t := &j.tally
	t.trim()
	list, ofRecords := t.damage, len(t.damage)
	for _, gap := range j.gaps {
		cut := slices.IndexFunc(t.damage[:ofRecords], func(d Damage) bool { return d.Offset <= gap.Offset && gap.Offset <= d.Offset+d.BytesLost })
		if cut >= 0 {
			list[cut].Problem += "; " + gap.Problem
			list[cut].BytesLost += gap.Size
		} else {
			list = append(list, Damage{Offset: gap.Offset, BytesLost: gap.Size, Problem: gap.Problem})
		}
	}
	if t.more > 0 {
		t.unlisted.Problem = fmt.Sprintf("%d more damaged places from here on", t.more)
		list = append(list, t.unlisted)
	}
	slices.SortFunc(list, byPlace)
	for i := range list {
		list[i].File = j.name
	}
	return list
}

// passOver gives the reason why a finished file counts for nothing, if there is one, and whether that is its format.
func (j *job) passOver() (reason string, unknown bool) {
	switch t := &j.tally; {
	case j.unknown != nil:
		return j.unknown.Reason, !j.unknown.Empty
	case t.spans+t.logs+t.metrics > 0 || t.known || len(j.gaps) > 0:
		return "", false
	case len(t.damage) == 0:
		return "holds only empty requests", false
	case t.description != "":
		return t.description, true
	}
	first := slices.MinFunc(j.tally.damage, byPlace)
	return fmt.Sprintf("not in a known format (byte %d: %s)", first.Offset, first.Problem), true
}

func summarize(jobs []job, passedOver []Skipped) (Summary, error) {
	s := Summary{Skipped: slices.Clone(passedOver)}
	for i := range jobs {
		j := &jobs[i]
		if reason, unknown := j.passOver(); unknown && j.named {
			return Summary{}, pathError(j.name, refusal(reason))
		} else if reason != "" {
			s.Skipped = append(s.Skipped, Skipped{File: j.name, Reason: reason})
			continue
		}
		s.Spans += j.tally.spans
		s.LogRecords += j.tally.logs
		s.MetricRecords += j.tally.metrics
		s.Files = append(s.Files, File{Name: j.name, Bytes: j.info.Size(), Hash: fmt.Sprintf("xxh3:%016x", j.hash)})
		s.Damaged = append(s.Damaged, j.listDamage()...)
	}
	slices.SortStableFunc(s.Files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	slices.SortStableFunc(s.Damaged, func(a, b Damage) int { return strings.Compare(a.File, b.File) })
	slices.SortStableFunc(s.Skipped, func(a, b Skipped) int { return strings.Compare(a.File, b.File) })
	return s, nil
}
