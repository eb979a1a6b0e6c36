package otlp

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/jsonscan"
)

func readString(l *longStrings, key, raw string) (string, error) {
	var s jsonscan.Scanner
	s.Reset([]byte(raw + `"`))
	text := l.read(&s, key).Text()
	s.End()
	_, err := s.Err()
	return text, err
}

// Strings here grow, shrink and fork at random places, often in the middle of a surrogate pair.
func TestLongStringsNeverChangeWhatAStringReads(t *testing.T) {
	pieces := []string{"]", `\u005d`, "a", "plain text ", `\"`, `\\`, `\n`, `\u00e9`, `\ud83d`, `\ude00`, "北"}
	random := rand.New(rand.NewPCG(1, 2))
	l := newDecoder(format.Options{Memory: 64 << 10}).long
	threads := make([][]string, 2*recentValues)
	for range 5_000 {
		i := random.IntN(len(threads))
		from := threads[[]int{i, i, i, 0}[random.IntN(4)]]
		thread := append([]string(nil), from[:max(0, len(from)%1500-random.IntN(40))]...)
		for range random.IntN(60) {
			thread = append(thread, pieces[random.IntN(len(pieces))])
		}
		threads[i] = thread
		raw := strings.Join(thread, "")
		var want string
		if err := json.Unmarshal([]byte(`"`+raw+`"`), &want); err != nil {
			t.Fatal(err)
		}
		if got, err := readString(&l, []string{"k", historyKey}[i%2], raw); err != nil || got != want {
			t.Fatalf("%s: got %q, %v", raw, got, err)
		}
		if l.size > 2*l.budget {
			t.Fatalf("%d bytes are remembered", l.size)
		}
	}
}

func TestUnescapingNeverResumesInsideASurrogatePair(t *testing.T) {
	for pad := checkpointEvery - 16; pad < checkpointEvery+8; pad++ {
		l, start := longStrings{budget: testMemory}, strings.Repeat("x", longText)+strings.Repeat(`\n`, pad/2)+strings.Repeat("x", pad%2)+`\ud83d`
		at.Must(readString(&l, "k", start+`\u0041`+strings.Repeat("y", 50)))
		if got := at.Must(readString(&l, "k", start+`\ude00`)); !strings.HasSuffix(got, "😀") {
			t.Errorf("after %d bytes: got %q", pad, got)
		}
	}
}

func TestADamagedStringIsNotRemembered(t *testing.T) {
	l, damaged := longStrings{budget: testMemory}, strings.Repeat("x", 1000)+`\q`
	for range 2 {
		if _, err := readString(&l, "k", damaged); err == nil {
			t.Error("an invalid escape was read")
		}
	}
}

func TestRepeatedValuesShareOneString(t *testing.T) {
	traces := at.Conversation(1, 3)
	for name, decode := range map[string]func(*decoder) (*format.Batch, error){
		"JSON":  func(d *decoder) (*format.Batch, error) { return d.Decode(jsonRecord(at.JSON(traces))) },
		"proto": func(d *decoder) (*format.Batch, error) { return d.Decode(protoRecord(at.Proto(traces))) },
	} {
		spans := at.Must(decode(newDecoder(reading))).Spans
		for _, key := range []string{"gen_ai.operation.name", "gen_ai.tool.definitions"} {
			if unsafe.StringData(spans[0].Attributes.Get(key).Str) != unsafe.StringData(spans[2].Attributes.Get(key).Str) {
				t.Errorf("%s: %s was copied", name, key)
			}
		}
	}
}

func TestStringTableKeepsToItsBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and on one goroutine")
	}
	table := stringTable{budget: 4 << 10}
	for i := range 1000 {
		// These differ only where the hash does not look, or only in length.
		want := strings.Repeat("x", shortText+i/4) + strconv.Itoa(i%4) + strings.Repeat("x", shortText)
		if got := table.get([]byte(want)); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		if held := len(strings.Join(table.slots[:], "")); held > table.budget {
			t.Fatalf("%d bytes are held", held)
		}
	}
}
