package passes

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/memory"
)

// Memory is the name of the memory layer.
const Memory digest.Layer = "memory"

var memoryLayer = Layer{Name: Memory, New: newMemoryPass, SetDefaults: func(c *Config) { c.Memory.Settings = c.Memory.Settings.WithDefaults() }}

// memoryPass judges memory spans, and the uses of the configured memory tools.
type memoryPass struct {
	toolUsePass
	config memory.Config
}

func newMemoryPass(c *Config) (pass.Pass, error) {
	settings := c.Memory.Settings
	built := &memoryPass{config: settings}
	built.toolUsePass = toolUsePass{Memory, settings.Tools, built.use}
	return ifOn(c.Memory, built)
}

func (c *memoryPass) Check(s *pass.Span) digest.Finding {
	record := s.Record
	switch {
	case record.Kind != genai.Memory:
		return c.toolUsePass.Check(s)
	case strings.HasPrefix(record.Operation, "delete_"), strings.HasSuffix(record.Operation, "_store"):
		// These put nothing before the model.
		return digest.Finding{}
	case record.Store.Loss != "":
		return digest.Finding{Result: digest.Unchecked(record.Store.Loss)}
	}
	records, _ := parseContent(record.Store.Records)
	entries, found := entriesIn(records)
	if !found {
		return digest.Finding{Result: digest.Unchecked(genai.NotRecorded)}
	}
	return digest.Finding{Result: c.judgeEntries(entries)}
}

func (c *memoryPass) judgeEntries(entries []memory.Entry) layers.Result {
	return memory.Check(entries, time.Time{}, c.config).Result
}

// use judges the entries that a tool lists in its result and those that it was given to write, else its result as one.
func (c *memoryPass) use(use *toolUse) layers.Result {
	result, text := parseContent(use.Result)
	arguments, _ := parseContent(use.Arguments)
	read, reads := entriesIn(result)
	written, writes := entriesIn(arguments)
	reads, writes = reads && use.ResultLoss == "", writes && use.ArgumentsLoss == ""
	switch {
	case reads && writes:
		// A receipt can look like a record, and must not hide what was written.
		shown, stored := c.judgeEntries(read), c.judgeEntries(written)
		if stored.Verdict.Worse(shown.Verdict) || len(read) == 0 {
			return stored
		}
		return shown
	case reads:
		return c.judgeEntries(read)
	case writes:
		return c.judgeEntries(written)
	case use.ResultLoss != "" || use.ArgumentsLoss != "":
		return digest.Unchecked(cmp.Or(use.ResultLoss, use.ArgumentsLoss))
	case text != "":
		return c.judgeEntries([]memory.Entry{{Content: text}})
	}
	return layers.Result{}
}

var memoryContentKeys = []string{"content", "memory", "text", "fact", "value"}

// entriesIn reads a list of records, or one record. It reports false if there is neither, or if no record shows anything to judge.
func entriesIn(value rawjson.Value) (entries []memory.Entry, found bool) {
	list, listed := listIn(value, "memories", "records", "entries", "results", "items", "facts", "data")
	if !listed {
		return []memory.Entry{MemoryEntry(value)}, value.Any(memoryContentKeys...).Set()
	}
	for record := range list.Elements() {
		entry := MemoryEntry(record)
		entries, found = append(entries, entry), found || entry.Content != "" || entry.Source != ""
	}
	return entries, found || entries == nil
}

// MemoryEntry reads one memory record: a string, or an object that may keep its key, source and time under metadata.
func MemoryEntry(record rawjson.Value) memory.Entry {
	if record.Kind() == rawjson.String {
		return memory.Entry{Content: record.Str()}
	}
	field := func(keys ...string) string {
		return cmp.Or(record.Any(keys...).Text(), record.Get("metadata").Any(keys...).Text())
	}
	entry := memory.Entry{
		ID: record.Get("id").Text(), Key: field("key"), Content: record.Any(memoryContentKeys...).Text(), Source: field("source"),
		Time: timeOf(field("time", "updated_at", "updatedAt", "timestamp", "created_at", "createdAt")),
	}
	if state := memory.State(field("state")); state == memory.Quarantined || state == memory.Superseded {
		entry.Mark.State = state
	}
	return entry
}

// timeOf reads a date or a number, which only has to be in the same unit as its neighbours. Anything else is the zero Time.
func timeOf(text string) time.Time {
	if number, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(number) < 1<<62 {
		whole, fraction := math.Modf(number)
		return time.Unix(int64(whole), int64(fraction*float64(time.Second)))
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if parsed, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return parsed
		}
	}
	return time.Time{}
}
