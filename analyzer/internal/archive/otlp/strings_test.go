package otlp

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/spanmend/spanmend/internal/jsonscan"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
)

func readString(h *history, key, raw string) (string, error) {
	var s jsonscan.Scanner
	s.Reset([]byte(raw + `"`))
	text := h.read(&s, key).Text()
	s.End()
	_, err := s.Err()
	return text, err
}

// Strings here grow, shrink and fork at random places, often in the middle of a surrogate pair.
func TestHistoryNeverChangesWhatAStringReads(t *testing.T) {
	pieces := []string{"]", `\u005d`, "a", "plain text ", `\"`, `\\`, `\n`, `\u00e9`, `\ud83d`, `\ude00`, "北"}
	random := rand.New(rand.NewPCG(1, 2))
	h := NewDecoder(64 << 10).history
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
		if got, err := readString(&h, []string{"k", historyKey}[i%2], raw); err != nil || got != want {
			t.Fatalf("%s: got %q, %v", raw, got, err)
		}
		if h.size > 2*h.budget {
			t.Fatalf("%d bytes are remembered", h.size)
		}
	}
}

func TestHistoryResumesOnlyWhereLookaheadAgreed(t *testing.T) {
	for pad := markEvery - 16; pad < markEvery+8; pad++ {
		h, start := history{budget: testMemory}, strings.Repeat("x", longText)+strings.Repeat(`\n`, pad/2)+strings.Repeat("x", pad%2)+`\ud83d`
		at.Must(readString(&h, "k", start+`\u0041`+strings.Repeat("y", 50)))
		if got := at.Must(readString(&h, "k", start+`\ude00`)); !strings.HasSuffix(got, "😀") {
			t.Errorf("after %d bytes: got %q", pad, got)
		}
	}
}

func TestHistoryDoesNotRememberDamage(t *testing.T) {
	h, damaged := history{budget: testMemory}, strings.Repeat("x", 1000)+`\q`
	for range 2 {
		if _, err := readString(&h, "k", damaged); err == nil {
			t.Error("an invalid escape was read")
		}
	}
}

func TestRepeatedValuesShareOneString(t *testing.T) {
	traces := at.Conversation(1, 3)
	for name, decode := range map[string]func(*Decoder) (*Batch, error){
		"JSON":  func(d *Decoder) (*Batch, error) { return d.JSON([]byte(at.JSON(traces)), "") },
		"proto": func(d *Decoder) (*Batch, error) { return d.Proto([]byte(at.Proto(traces))) },
	} {
		spans := at.Must(decode(NewDecoder(testMemory))).Spans
		for _, key := range []string{"gen_ai.operation.name", "gen_ai.tool.definitions"} {
			if unsafe.StringData(spans[0].Attributes.Get(key).Str) != unsafe.StringData(spans[2].Attributes.Get(key).Str) {
				t.Errorf("%s: %s was copied", name, key)
			}
		}
	}
}

func TestStringTableKeepsToItsBudget(t *testing.T) {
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
