package clickhouse

import (
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/span"
)

// A Selection says which spans to read. It selects whole traces and a margin
// of time, so the caller must still narrow the rows that it makes of them.
type Selection struct {
	Filter tables.Filter
	// Attributes are returned besides the repair.* attributes. They include the Filter's keys.
	Attributes []string
	// Rejudge returns spans with their content.
	Rejudge bool
}

// margin is read on both sides of the time asked for, so that a turn that crosses a bound is still seen whole.
const margin = time.Hour

// A statement is one query while it is written. Its fields and methods are what the templates in sql/ ask for.
// Every value that a user gave, or that came from a span, travels as a parameter and never in the text.
type statement struct {
	Source
	// OnShards has each shard run the query by itself.
	OnShards bool
	ids      []string
	*counting
	parameters clickhouse.Parameters
}

// parameter returns the placeholder for a value.
func (s *statement) parameter(value, dataType string) string {
	name := "p" + strconv.Itoa(len(s.parameters))
	for earlier, same := range s.parameters {
		if same == value {
			name = earlier
		}
	}
	s.parameters[name] = value
	return "{" + name + ":" + dataType + "}"
}

// text sends any bytes unchanged, where a String parameter would read escapes in them.
func (s *statement) text(value string) string {
	return "unhex(" + s.parameter(hex.EncodeToString([]byte(value)), "String") + ")"
}

func (s *statement) Rejudge() bool   { return s.selection.Rejudge }
func (s *statement) JSON() bool      { return s.json }
func (s *statement) MaySet() bool    { return !s.locked }
func (s *statement) Cluster() string { return s.text(s.shards.cluster) }

// Listed reports whether only the Source's listed traces are read.
func (s *statement) Listed() bool { return s.listed != nil }

// ByConversation reports whether each conversation is returned as one row.
func (s *statement) ByConversation() bool { return (s.OnShards || !s.Sharded()) && !s.locked }

// Table names the spans: those of one shard, or all.
func (s *statement) Table() string {
	t := table{s.address.cluster, s.address.database, s.address.table}
	if s.OnShards {
		t = table{"", s.shards.database, s.shards.name}
	}
	if t.cluster != "" {
		return fmt.Sprintf("cluster(%s, %s, %s)", s.text(t.cluster), s.text(t.database), s.text(t.name))
	}
	return s.parameter(t.database, "Identifier") + "." + s.parameter(t.name, "Identifier")
}

// In is the operator for a set that is made from the Table.
func (s *statement) In() string {
	if s.OnShards {
		return "IN"
	}
	return "GLOBAL IN"
}

// Window is the condition on a span's time, with its margin.
func (s *statement) Window() string {
	return s.between("Timestamp", margin, "fromUnixTimestamp64Nano(%s)")
}

// Period is the condition that a time in Unix nanoseconds is one that was asked for.
func (s *statement) Period(nanoseconds string) string { return s.between(nanoseconds, 0, "%s") }

func (s *statement) between(expression string, margin time.Duration, convert string) string {
	condition := "true"
	bound := func(operator string, at time.Time, shift time.Duration) {
		if !at.IsZero() {
			nanoseconds := min(max(at.Add(shift).Sub(time.Unix(0, 0)), 0), math.MaxInt64)
			condition += " AND " + expression + operator + fmt.Sprintf(convert, s.parameter(strconv.FormatInt(int64(nanoseconds), 10), "Int64"))
		}
	}
	bound(" >= ", s.selection.Filter.Since, -margin)
	bound(" < ", s.selection.Filter.Until, margin)
	return condition
}

// Filtered reports whether some spans that are read are left out of the answer.
func (s *statement) Filtered() bool { return !s.selection.Filter.KeepsAll() }

// Attributes has the key of each attribute that is returned.
func (s *statement) Attributes() (keys []string) {
	for _, key := range s.selection.Attributes {
		keys = append(keys, s.text(key))
	}
	return keys
}

// Kept is the Attributes as an array.
func (s *statement) Kept() string {
	return "CAST([" + strings.Join(s.Attributes(), ", ") + "], 'Array(String)')"
}

// A pair is two texts. Place is as in Inherited.
type pair struct {
	Key, Value string
	Place      int
}

// Where has each attribute with the value that is asked for.
func (s *statement) Where() (pairs []pair) {
	for _, key := range slices.Sorted(maps.Keys(s.selection.Filter.Attributes)) {
		pairs = append(pairs, pair{s.text(key), s.text(s.selection.Filter.Attributes[key]), 1 + s.firstAttribute() + slices.Index(s.selection.Attributes, key)})
	}
	return pairs
}

// IDs has each id that is looked for as it was given, and as the digits of a trace's or a span's.
func (s *statement) IDs() (pairs []pair) {
	for _, id := range s.ids {
		pairs = append(pairs, pair{Key: s.text(id), Value: s.text(span.Digits(strings.TrimSpace(id)))})
	}
	return pairs
}

// Inherited has the places of the values that a span may take from an ancestor: 1 for its agent, and then one for each attribute.
func (s *statement) Inherited() (places []int) {
	for place := 1; place <= 1+len(s.selection.Attributes); place++ {
		if place > 1 || s.Agent {
			places = append(places, place)
		}
	}
	return places
}

// firstAttribute is the position of the first attribute among the Inherited.
func (s *statement) firstAttribute() int {
	if s.counting != nil && s.Agent {
		return 2
	}
	return 1
}

// Name is the database and the name of the table in the address.
func (s *statement) Name() string {
	return "(" + s.text(s.address.database) + ", " + s.text(s.address.table) + ")"
}
