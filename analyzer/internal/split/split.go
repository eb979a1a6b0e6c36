// Package split answers --by: it divides an archive's figures by model, service,
// tool, agent, time or any attribute. By sums the columns of calls, tool runs
// and verdicts into one Group for each combination of values, and Sections shows them.
package split

import (
	"maps"
	"slices"
	"strconv"
	"time"
	"unique"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usability"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

const (
	byModel = "model"
	// byTool is the one key that calls do not have, since a reply may call several tools or none.
	byTool = "tool"
)

// A keyColumn gives a key's value for each row of a batch. services has each conversation's service.
type keyColumn func(b tables.Batch, services []unique.Handle[string]) func(row int) string

// builtIn has the keys that are columns. Any other key names an attribute.
var builtIn = map[string]keyColumn{
	byModel:           text(tables.ModelColumn),
	"service":         service,
	"service.name":    service,
	"version":         text(tables.VersionColumn),
	"service.version": text(tables.VersionColumn),
	"agent":           text(tables.AgentColumn),
	byTool:            text(tables.ToolColumn),
	"hour":            startAs("2006-01-02T15:00Z", time.UTC),
	"day":             startAs(time.DateOnly, time.UTC),
	"local-day":       startAs(time.DateOnly, time.Local),
}

func text(column tables.Column[string]) keyColumn {
	return func(b tables.Batch, _ []unique.Handle[string]) func(int) string { return column.In(b) }
}

func service(b tables.Batch, services []unique.Handle[string]) func(int) string {
	return func(row int) string { return services[b.Conversation(row)].Value() }
}

func startAs(layout string, zone *time.Location) keyColumn {
	return func(b tables.Batch, _ []unique.Handle[string]) func(int) string {
		start := tables.StartColumn.In(b)
		return func(row int) string {
			if !tables.Dated(start(row)) {
				return ""
			}
			return start(row).In(zone).Format(layout)
		}
	}
}

func attribute(key string, b tables.Batch) func(int) string {
	attributes := tables.AttributesColumn.In(b)
	return func(row int) string { return attributes(row)[key] }
}

// Attributes returns those of the keys that name attributes, which the tables must keep.
func Attributes(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return builtIn[key] != nil })
}

// Reads reports whether one of the keys is a column of that name, such as "model".
func Reads(keys []string, column string) bool {
	return slices.Contains(keys, column) || column == "version" && slices.Contains(keys, "service.version")
}

// Step returns a length of time, counted from the Unix epoch, within which no key's value changes. It is 0 if none depends on the time.
func Step(keys []string) time.Duration {
	_, winter := time.Date(time.Now().Year(), time.January, 1, 0, 0, 0, 0, time.Local).Zone()
	_, summer := time.Date(time.Now().Year(), time.July, 1, 0, 0, 0, 0, time.Local).Zone()
	switch local := Reads(keys, "local-day"); {
	case local && (winter%3600 != 0 || summer%3600 != 0):
		return 15 * time.Minute
	case local || Reads(keys, "hour"):
		return time.Hour
	case Reads(keys, "day"):
		return 24 * time.Hour
	}
	return 0
}

// A Group is the figures of the rows that agree on every key.
type Group struct {
	// Key has each key's value, which is "" for the rows that have none.
	Key    map[string]string                 `json:"key"`
	Layers map[digest.Layer]*usability.Tally `json:"layers"`
	// CallOutcomes and Totals are absent in a split by tool.
	CallOutcomes *usability.CallOutcomes `json:"ledgers,omitempty"`
	Totals       *totals.Sum             `json:"totals,omitempty"`
	// ToolRuns counts executions of tools, and FailedToolRuns those that failed.
	ToolRuns       int64 `json:"tool_runs"`
	FailedToolRuns int64 `json:"failed_tool_runs"`

	values []string
}

// A Split is a set's groups.
type Split struct {
	keys     []string
	services []unique.Handle[string]
	// groups is keyed by the quoted values.
	groups map[string]*Group
}

// By splits a set whose calls are priced. With no keys there are no groups.
func By(set *tables.Set, keys []string) *Split {
	s := &Split{keys: keys, groups: map[string]*Group{}}
	if len(keys) == 0 {
		return s
	}
	for c := range set.Scan(tables.Selection{tables.Conversations: {tables.ServiceColumn}}) {
		s.services = append(s.services, unique.Make(c.Service))
	}
	if !slices.Contains(keys, byTool) {
		for b := range set.Batches(tables.Calls) {
			groups := s.groupsOf(b)
			usability.CountBy(b, func(row int) *usability.CallOutcomes { return groups[row].CallOutcomes })
			totals.SumBy(b, func(row int) *totals.Sum { return groups[row].Totals })
		}
	}
	if slices.Contains(keys, byModel) {
		set = set.WithToolRunModels()
	}
	for b := range set.Batches(tables.ToolRuns) {
		groups, failed, weight := s.groupsOf(b), tables.FailedColumn.In(b), tables.WeightColumn.In(b)
		for row := range b.Rows {
			groups[row].ToolRuns += weight(row).Times()
			groups[row].FailedToolRuns += weight(row).If(failed(row))
		}
	}
	for b := range set.Batches(tables.Verdicts) {
		groups := s.groupsOf(b)
		usability.TallyBy(b, func(row int) map[digest.Layer]*usability.Tally { return groups[row].Layers })
	}
	return s
}

// groupsOf returns the group of each row of a batch, by the row's number.
func (s *Split) groupsOf(b tables.Batch) []*Group {
	columns, values := make([]func(int) string, len(s.keys)), make([]string, len(s.keys))
	for i, key := range s.keys {
		if columns[i] = attribute(key, b); builtIn[key] != nil {
			columns[i] = builtIn[key](b, s.services)
		}
	}
	groups := make([]*Group, b.Size())
	var group *Group
	for row := range b.Rows {
		for i, column := range columns {
			values[i] = column(row)
		}
		if group == nil || !slices.Equal(values, group.values) {
			group = s.group(values)
		}
		groups[row] = group
	}
	return groups
}

func (s *Split) group(values []string) *Group {
	var id []byte
	for _, value := range values {
		id = strconv.AppendQuote(id, value)
	}
	if group := s.groups[string(id)]; group != nil {
		return group
	}
	group := &Group{Key: map[string]string{}, Layers: map[digest.Layer]*usability.Tally{}, values: slices.Clone(values)}
	for i, key := range s.keys {
		group.Key[key] = values[i]
	}
	if !slices.Contains(s.keys, byTool) {
		group.CallOutcomes, group.Totals = &usability.CallOutcomes{}, &totals.Sum{}
	}
	s.groups[string(id)] = group
	return group
}

// Groups returns the groups in the order of their values.
func (s *Split) Groups() []*Group {
	return slices.SortedFunc(maps.Values(s.groups), func(a, b *Group) int { return slices.Compare(a.values, b.values) })
}

// Unseen returns the keys for which no row has a value, as happens when one is misspelt.
func (s *Split) Unseen() []string {
	return slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool {
		for _, group := range s.groups {
			if group.Key[key] != "" {
				return true
			}
		}
		return false
	})
}
