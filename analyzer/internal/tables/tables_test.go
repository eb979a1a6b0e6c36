package tables

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// noon is a possible time, in Unix seconds.
const noon = 1_793_707_200

// fill sets every field below v to a value of its own, so that a field without a column shows.
func fill(v reflect.Value, next *int64) {
	*next++
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Unix(noon, *next).UTC()
		return
	case *count.Count:
		*target = count.Of(*next)
		return
	case *Cost, *Spend, *Weight:
		// They come from WithCosts, WithSpend and a database, and no import has them.
		return
	case *digest.Flags:
		*target = digest.HasRecorded<<1 - 1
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
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), next)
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

func sample(conversations int) ([]*Conversation, *Set) { return sampleIn(nil, conversations) }

func sampleIn(store *overflow.Store, conversations int) ([]*Conversation, *Set) {
	var all []*Conversation
	var next int64
	builder, epoch := NewBuilder(), time.Unix(0, 0).UTC()
	for i := range conversations {
		c := &Conversation{Start: epoch, End: epoch}
		if i%3 != 1 {
			fill(reflect.ValueOf(c).Elem(), &next)
			c.Calls[0].Prefix.Previous, c.Calls[1].Prefix.Previous = count.Count{}, count.Of(0)
			for i := range SegmentNumber(2) {
				c.Calls[i].Preamble, c.Calls[i].History, c.ToolRuns[i].Model = 1, i+1, ""
				c.Segments[i].Number, c.Segments[i].Follows, c.Segments[i].Original = i+1, i, i
			}
			c.Calls = append(c.Calls, Call{Place: Place{Start: epoch, End: epoch}})
		}
		all = append(all, c)
		builder.Add(c)
	}
	var input Input
	fill(reflect.ValueOf(&input).Elem(), &next)
	return all, Join(input, builder.cut(store))
}

func wantConversations(t *testing.T, set *Set, want []*Conversation) {
	t.Helper()
	got := slices.Collect(set.Conversations)
	if len(got) != len(want) {
		t.Fatalf("%d conversations, want %d", len(got), len(want))
	}
	lookup := set.Lookup()
	for i := range slices.Backward(want) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("conversation %d is\n%+v, want\n%+v", i, got[i], want[i])
		}
		if found := lookup(i); !reflect.DeepEqual(found, want[i]) {
			t.Fatalf("conversation %d is looked up as\n%+v, want\n%+v", i, found, want[i])
		}
	}
}

func TestEveryFieldSurvivesTablesAndExports(t *testing.T) {
	// The full batches go to the file, and the small ones stay in memory.
	store := overflow.New(1 << 20)
	// More calls than one batch holds, so that a conversation straddles two.
	want, set := sampleIn(store, batchRows/2+10)
	wantConversations(t, set, want)
	for _, encoding := range []Encoding{Parquet, ArrowIPC} {
		dir := filepath.Join(t.TempDir(), "deep", "out")
		if err := set.Export(t.Context(), dir, encoding); err != nil {
			t.Fatal(err)
		}
		imported, err := Import(dir, store)
		if err != nil {
			t.Fatal(err)
		}
		wantConversations(t, imported, want)
		if !reflect.DeepEqual(imported.Input, set.Input) {
			t.Errorf("%s: input is %+v, want %+v", encoding, imported.Input, set.Input)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestImportRefusesChangedAndUnknownFiles(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"calls.parquet", "PAR1", "calls.parquet was changed or damaged"},
		{manifestName, `{"schema_version": 2}`, "use a newer spanmend"},
		{manifestName, `{"schema_version": 1, "encoding": "orc"}`, `not "orc"`},
		{manifestName, `{`, manifestName},
	} {
		dir := t.TempDir()
		_, set := sample(1)
		if err := set.Export(t.Context(), dir, Parquet); err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, c.file), c.text)
		if _, err := Import(dir, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s as %q gave %v, want %q", c.file, c.text, err, c.want)
		}
	}
}

func TestNarrowKeepsThreadsPointingAtTheRightCall(t *testing.T) {
	call := func(id byte, previous count.Count) Call {
		return Call{Place: Place{Start: time.Unix(noon+int64(id), 0)}, Prefix: Prefix{Thread: 1, Previous: previous, Change: Extends}}
	}
	builder := NewBuilder()
	builder.Add(&Conversation{Calls: []Call{call(1, count.Count{}), call(2, count.Of(0)), call(3, count.Of(1))}})
	builder.Add(&Conversation{ToolRuns: []ToolRun{{Place: Place{Start: time.Unix(noon+1, 0)}}}})
	set, _ := Join(Input{}, builder.Cut()).Narrow(Filter{Since: time.Unix(noon+2, 0)})

	got := slices.Collect(set.Conversations)
	if len(got) != 1 || !got[0].Unfinished || set.Input.LeftOut.Filtered != 2 {
		t.Fatalf("got %+v with %d filtered, want one unfinished conversation with 2", got, set.Input.LeftOut.Filtered)
	}
	want := []Prefix{{Thread: 1}, {Thread: 1, Previous: count.Of(0), Change: Extends}}
	if prefixes := []Prefix{got[0].Calls[0].Prefix, got[0].Calls[1].Prefix}; !slices.Equal(prefixes, want) {
		t.Errorf("prefixes are %+v, want %+v", prefixes, want)
	}
}

// timedRows returns conversations whose calls run a second apart and have tenant 0, 1 or 2 in turn. One straddles two batches.
func timedRows(store *overflow.Store) (all []*Conversation, set *Set) {
	builder, second := NewBuilder(), 0
	for n, calls := range []int{2, 0, batchRows, 1, 7, 1} {
		c := &Conversation{ID: strconv.Itoa(n), Start: time.Unix(0, 0).UTC(), End: time.Unix(0, 0).UTC()}
		for range calls {
			at := time.Unix(noon+int64(second), 0).UTC()
			place := Place{Start: at, End: at, Attributes: map[string]string{"tenant": strconv.Itoa(second % 3)}}
			c.Calls, c.Verdicts, second = append(c.Calls, Call{Place: place}), append(c.Verdicts, Verdict{Place: place}), second+1
		}
		all = append(all, c)
		builder.Add(c)
	}
	return all, Join(Input{}, builder.cut(store))
}

func TestMasksHoldInEveryWayOfReading(t *testing.T) {
	for name, store := range map[string]*overflow.Store{"in memory": nil, "in a file": overflow.New(0), "in both": overflow.New(1 << 20)} {
		t.Run(name, func(t *testing.T) { testMasksHold(t, store) })
	}
}

func testMasksHold(t *testing.T, store *overflow.Store) {
	all, set := timedRows(store)
	set, matched := set.Narrow(Filter{Attributes: map[string]string{"tenant": "1"}})
	if !matched {
		t.Error("nothing matched")
	}
	set, _ = set.Narrow(Filter{Until: time.Unix(noon+batchRows+9, 0)})
	set = set.Where(func(c *Conversation) bool { return c.ID != "0" })

	var want []*Conversation
	calls := 0
	for _, c := range all[1:] {
		unwanted := func(p Place) bool { return p.Attributes["tenant"] != "1" || p.Start.Unix() >= noon+batchRows+9 }
		before := len(c.Calls)
		c.Calls = slices.DeleteFunc(c.Calls, func(call Call) bool { return unwanted(call.Place) })
		c.Verdicts = slices.DeleteFunc(c.Verdicts, func(v Verdict) bool { return unwanted(v.Place) })
		if c.Unfinished = len(c.Calls) < before; len(c.Calls) > 0 {
			want, calls = append(want, c), calls+len(c.Calls)
		}
	}
	wantConversations(t, set, want)
	for b := range set.Batches(Calls) {
		for range b.Rows {
			calls--
		}
	}
	if calls != 0 {
		t.Errorf("the batches lack %d calls", calls)
	}
	wantConversations(t, exportAndImport(t, set), want)
	if _, matched := set.Narrow(Filter{Attributes: map[string]string{"tenant": "2"}}); matched {
		t.Error("a masked row matched")
	}
}

func exportAndImport(t *testing.T, set *Set) *Set {
	t.Helper()
	dir := t.TempDir()
	if err := set.Export(t.Context(), dir, ArrowIPC); err != nil {
		t.Fatal(err)
	}
	imported, err := Import(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	return imported
}

func TestScanReadsOnlyWhatIsSelected(t *testing.T) {
	all, set := sample(3)
	n := 0
	for c := range set.Scan(Selection{Calls: {ModelColumn}}, Selection{Calls: {TurnColumn}}) {
		var want []Call
		for _, call := range all[n].Calls {
			want = append(want, Call{Place: Place{Turn: call.Turn}, Model: call.Model})
		}
		if c.ID != "" || len(c.Verdicts) > 0 || !reflect.DeepEqual(append([]Call(nil), c.Calls...), want) {
			t.Errorf("conversation %d is %+v, want only the calls %+v", n, c, want)
		}
		n++
	}
	if n != len(all) {
		t.Errorf("read %d conversations, want %d", n, len(all))
	}
}

func TestAColumnThatWasNotBuiltNeverReadsAsNull(t *testing.T) {
	all, _ := sample(3)
	builder := NewBuilder(Selection{Calls: {ModelColumn}})
	builder.Add(all[2])
	set := Join(Input{}, builder.Cut())
	for c := range set.Scan(Selection{Calls: {ModelColumn}, Verdicts: Verdicts.AllColumns()}) {
		if c.Calls[0].Model != all[2].Calls[0].Model || !reflect.DeepEqual(c.Verdicts, all[2].Verdicts) {
			t.Errorf("read %+v, want the model and the verdicts of %+v", c, all[2])
		}
	}
	defer func() {
		if fault := fmt.Sprint(recover()); !strings.Contains(fault, "column turn") {
			t.Errorf("reading another column ended with %s", fault)
		}
	}()
	for b := range set.Batches(Calls) {
		TurnColumn.In(b)
	}
}

func TestCostsAreExportedButNeverImported(t *testing.T) {
	costs := []Cost{
		{USD: usd.Of(0.25), CacheWrite: 0.125, Tariff: &Tariff{Entry: "a", Rates: Rates{Input: 1.0 / 3}}},
		{USD: usd.Of(0), Tariff: &Tariff{Entry: FromConfig, TierUnknown: true}},
		{Unpriced: PromptUnknown, AtLeast: 0.5},
	}
	unpriced, set := sample(1)
	set = set.WithCosts(PriceList{}, func(Batch) func(int) Cost { return func(row int) Cost { return costs[row] } })
	for row, call := range set.Lookup()(0).Calls {
		if inColumns := CostIn(slices.Collect(set.Batches(Calls))[0])(row); !reflect.DeepEqual(call.Cost, costs[row]) || !reflect.DeepEqual(inColumns, costs[row]) {
			t.Errorf("call %d costs %+v as a row and %+v in the columns, want %+v", row, call.Cost, inColumns, costs[row])
		}
	}
	record := slices.Collect(set.records(Calls))[0]
	for name, want := range map[string]string{"cost_usd": "[0.25 0 (null)]", "unpriced": `[(null) (null) "prompt-size-unknown"]`} {
		if got := record.Column(record.Schema().FieldIndices(name)[0]).String(); got != want {
			t.Errorf("%s is exported as %s, want %s", name, got, want)
		}
	}
	wantConversations(t, exportAndImport(t, set), unpriced)
}

func TestEveryColumnIsInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../../docs/export.md")
	if err != nil {
		t.Fatal(err)
	}
	for table := range tableCount {
		for _, field := range table.fileSchema().Fields() {
			if !strings.Contains(string(page), "`"+field.Name+"`") {
				t.Errorf("%s.%s is not described", table, field.Name)
			}
		}
	}
}

func TestJoinedPartsTakeANewColumnAndAreReadInOrder(t *testing.T) {
	const partSize = 256
	var parts []Part
	part := NewBuilder()
	for first := 0; first < 3*partSize; first += partSize {
		part.Start(first)
		for n := range partSize {
			part.Add(&Conversation{Calls: []Call{{Place: Place{Turn: first + n}}}})
		}
		parts = append(parts, part.Cut())
	}
	set := Replace(Join(Input{}, parts...), Calls, ThreadColumn, func(b Batch) func(int) int {
		turn := TurnColumn.In(b)
		return func(row int) int { return 2 * turn(row) }
	})
	for _, stop := range []int{1, 3 * partSize} {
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
