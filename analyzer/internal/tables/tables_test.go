package tables

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// fill sets every field below v to a value of its own, so that a field without a column shows.
func fill(v reflect.Value, next *int64) {
	*next++
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Unix(1_793_707_200, *next).UTC()
		return
	case *count.Count:
		*target = count.Of(*next)
		return
	case *Cost:
		*target = Cost{USD: usd.Of(1 / float64(*next)), Unpriced: NoUsage}
		return
	case *judge.Signs:
		*target = judge.HasRecorded<<1 - 1
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), next)
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		}
		for i := range v.Len() {
			fill(v.Index(i), next)
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, next)
		fill(value, next)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString("值<" + time.Duration(*next).String())
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Float64:
		v.SetFloat(1 / float64(*next))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(uint64(-*next))
	default:
		v.SetInt(*next)
	}
}

func sample(conversations int) ([]*Conversation, *Set) {
	var all []*Conversation
	var next int64
	builder, epoch := NewBuilder(), time.Unix(0, 0).UTC()
	for i := range conversations {
		c := &Conversation{Start: epoch, End: epoch}
		if i%3 != 1 {
			fill(reflect.ValueOf(c).Elem(), &next)
			c.Calls[0].Prefix.Previous, c.Calls[1].Prefix.Previous = count.Count{}, count.Of(0)
			c.Calls = append(c.Calls, Call{Place: Place{Start: epoch, End: epoch}})
		}
		all = append(all, c)
		builder.Add(c)
	}
	var input Input
	fill(reflect.ValueOf(&input).Elem(), &next)
	return all, builder.Finish(input)
}

func wantConversations(t *testing.T, set *Set, want []*Conversation) {
	t.Helper()
	got := slices.Collect(set.Conversations)
	if len(got) != len(want) {
		t.Fatalf("%d conversations, want %d", len(got), len(want))
	}
	lookup := set.NewLookup()
	for i := range slices.Backward(want) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("conversation %d is\n%+v, want\n%+v", i, got[i], want[i])
		}
		if found := lookup.Conversation(i); !reflect.DeepEqual(found, want[i]) {
			t.Fatalf("conversation %d is looked up as\n%+v, want\n%+v", i, found, want[i])
		}
	}
}

func TestEveryFieldSurvivesTablesAndExports(t *testing.T) {
	// More calls than one batch holds, so that a conversation straddles two.
	want, set := sample(batchRows/2 + 10)
	wantConversations(t, set, want)
	for _, encoding := range []Encoding{Parquet, ArrowIPC} {
		dir := filepath.Join(t.TempDir(), "deep", "out")
		if err := set.Export(dir, encoding); err != nil {
			t.Fatal(err)
		}
		imported, err := Import(dir)
		if err != nil {
			t.Fatal(err)
		}
		wantConversations(t, imported, want)
		if !reflect.DeepEqual(imported.Input, set.Input) {
			t.Errorf("%s: input is %+v, want %+v", encoding, imported.Input, set.Input)
		}
	}
}

func TestExportReplacesOnlyAnExport(t *testing.T) {
	dir := t.TempDir()
	_, first := sample(0)
	want, second := sample(2)
	if err := first.Export(dir, ArrowIPC); err != nil {
		t.Fatal(err)
	}
	if err := second.Export(dir, Parquet); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "*.arrow")); len(left) > 0 {
		t.Errorf("the earlier export left %v", left)
	}
	write(t, filepath.Join(dir, "notes.txt"), "mine")
	if err := first.Export(dir, Parquet); err == nil || !strings.Contains(err.Error(), "notes.txt") {
		t.Errorf("exporting over another file gave %v", err)
	}
	imported, err := Import(dir)
	if err != nil {
		t.Fatal(err)
	}
	wantConversations(t, imported, want)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestImportRefusesWhatItCannotVouchFor(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"calls.parquet", "PAR1", "calls.parquet was changed or damaged"},
		{manifestName, `{"schema_version": 2}`, "use a newer spanmend"},
		{manifestName, `{"schema_version": 1, "encoding": "orc"}`, `not "orc"`},
		{manifestName, `{`, manifestName},
	} {
		dir := t.TempDir()
		_, set := sample(1)
		if err := set.Export(dir, Parquet); err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, c.file), c.text)
		if _, err := Import(dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s as %q gave %v, want %q", c.file, c.text, err, c.want)
		}
	}
}

func TestNarrowKeepsThreadsPointingAtTheRightCall(t *testing.T) {
	call := func(id byte, previous count.Count) Call {
		return Call{Place: Place{Span: span.ID{id}}, Prefix: Prefix{Thread: 1, Previous: previous, Change: Extends}}
	}
	builder := NewBuilder()
	builder.Add(&Conversation{Calls: []Call{call(1, count.Count{}), call(2, count.Of(0)), call(3, count.Of(1))}})
	builder.Add(&Conversation{ToolRuns: []ToolRun{{Place: Place{Span: span.ID{1}}}}})
	set := builder.Finish(Input{}).Narrow(func(p *Place) bool { return p.Span[0] > 1 })

	got := slices.Collect(set.Conversations)
	if len(got) != 1 || !got[0].Unfinished || set.Input.LeftOut.Filtered != 2 {
		t.Fatalf("got %+v with %d filtered, want one unfinished conversation with 2", got, set.Input.LeftOut.Filtered)
	}
	want := []Prefix{{Thread: 1}, {Thread: 1, Previous: count.Of(0), Change: Extends}}
	if prefixes := []Prefix{got[0].Calls[0].Prefix, got[0].Calls[1].Prefix}; !slices.Equal(prefixes, want) {
		t.Errorf("prefixes are %+v, want %+v", prefixes, want)
	}
}

func TestEveryColumnIsInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../../docs/export.md")
	if err != nil {
		t.Fatal(err)
	}
	for table, columns := range exported {
		schema := columns.schema(false)
		for _, field := range schema.Fields() {
			if !strings.Contains(string(page), "`"+field.Name+"`") {
				t.Errorf("%s.%s is not described", table, field.Name)
			}
		}
	}
}

func TestJoinedPartsAreEditedAndReadInOrder(t *testing.T) {
	var parts []Part
	part := NewBuilder()
	for first := 0; first < 3*readAheadRows; first += readAheadRows {
		part.Start(first)
		for n := range readAheadRows {
			part.Add(&Conversation{Calls: []Call{{ToolCalls: first + n}}})
		}
		parts = append(parts, part.Cut())
	}
	set := Join(Input{}, parts...)
	set.EditCalls(func(call *Call) { call.Prefix.Thread = 2 * call.ToolCalls })
	for _, stop := range []int{1, 3 * readAheadRows} {
		seen := 0
		for c := range set.Conversations {
			if len(c.Calls) != 1 || c.Calls[0].Prefix.Thread != 2*seen {
				t.Fatalf("conversation %d has the calls %+v", seen, c.Calls)
			}
			if seen++; seen == stop {
				break
			}
		}
		if seen != stop {
			t.Errorf("read %d conversations, want %d", seen, stop)
		}
	}
}
