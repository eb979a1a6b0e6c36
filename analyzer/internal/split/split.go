// Package split divides an archive's figures by model, service, tool, agent, time or any attribute.
package split

import (
	"maps"
	"slices"
	"strconv"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usability"
	"github.com/spanmend/spanmend/internal/judge"
)

// A row is what a key can see of a call, a tool run or a verdict.
type row struct {
	*tables.Place
	service, model, tool string
}

// byTool is the one key that calls do not have, since a reply may call several tools or none.
const byTool = "tool"

// builtIn has the keys that are columns. Any other key names an attribute.
var builtIn = map[string]func(row) string{
	"model":           func(r row) string { return r.model },
	"service":         func(r row) string { return r.service },
	"service.name":    func(r row) string { return r.service },
	"version":         func(r row) string { return r.Version },
	"service.version": func(r row) string { return r.Version },
	"agent":           func(r row) string { return r.Agent },
	byTool:            func(r row) string { return r.tool },
	"hour":            func(r row) string { return r.Start.Format("2006-01-02T15:00Z") },
	"day":             func(r row) string { return r.Start.Format("2006-01-02") },
}

// Attributes returns those of the keys that name attributes, which the tables must keep.
func Attributes(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return builtIn[key] != nil })
}

// A Group is the figures of the rows that agree on every key.
type Group struct {
	// Key has each key's value, which is "" for the rows that have none.
	Key    map[string]string                `json:"key"`
	Layers map[judge.Layer]*usability.Tally `json:"layers"`
	// Ledgers and Totals are absent in a split by tool.
	Ledgers *usability.Ledgers `json:"ledgers,omitempty"`
	Totals  *totals.Sum        `json:"totals,omitempty"`
	// ToolRuns counts executions of tools, and FailedToolRuns those that failed.
	ToolRuns       int64 `json:"tool_runs"`
	FailedToolRuns int64 `json:"failed_tool_runs"`

	values []string
}

// A Splitter builds groups one conversation at a time.
type Splitter struct {
	keys   []string
	groups map[string]*Group
}

// New returns a Splitter by the given keys.
func New(keys []string) *Splitter {
	return &Splitter{keys: keys, groups: map[string]*Group{}}
}

// Add counts a conversation's rows, each in its own group.
func (s *Splitter) Add(c *tables.Conversation) {
	if len(s.keys) == 0 {
		return
	}
	if !slices.Contains(s.keys, byTool) {
		for i := range c.Calls {
			call := &c.Calls[i]
			group := s.group(row{Place: &call.Place, service: c.Service, model: call.Model})
			group.Ledgers.Add(call)
			group.Totals.Add(call)
		}
	}
	calls, model := c.Calls, ""
	for i := range c.ToolRuns {
		run := &c.ToolRuns[i]
		for ; len(calls) > 0 && !calls[0].Start.After(run.Start); calls = calls[1:] {
			model = calls[0].Model
		}
		group := s.group(row{&run.Place, c.Service, model, run.Tool})
		group.ToolRuns++
		if run.Failed {
			group.FailedToolRuns++
		}
	}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		group := s.group(row{&v.Place, c.Service, v.Model, v.Tool})
		if group.Layers[v.Layer] == nil {
			group.Layers[v.Layer] = &usability.Tally{}
		}
		group.Layers[v.Layer].Add(&v.Result)
	}
}

func (s *Splitter) group(r row) *Group {
	values := make([]string, len(s.keys))
	var id []byte
	for i, key := range s.keys {
		if values[i] = r.Attributes[key]; builtIn[key] != nil {
			values[i] = builtIn[key](r)
		}
		id = strconv.AppendQuote(id, values[i])
	}
	if group := s.groups[string(id)]; group != nil {
		return group
	}
	group := &Group{Key: map[string]string{}, Layers: map[judge.Layer]*usability.Tally{}, values: values}
	for i, key := range s.keys {
		group.Key[key] = values[i]
	}
	if !slices.Contains(s.keys, byTool) {
		group.Ledgers, group.Totals = &usability.Ledgers{}, &totals.Sum{}
	}
	s.groups[string(id)] = group
	return group
}

// Groups returns the groups in the order of their values.
func (s *Splitter) Groups() []*Group {
	return slices.SortedFunc(maps.Values(s.groups), func(a, b *Group) int { return slices.Compare(a.values, b.values) })
}

// Unseen returns the keys for which no row has a value, as happens when one is misspelt.
func (s *Splitter) Unseen() []string {
	return slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool {
		for _, group := range s.groups {
			if group.Key[key] != "" {
				return true
			}
		}
		return false
	})
}
