package format

import (
	"testing"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

func TestIDsKeepHexAndHashTheRest(t *testing.T) {
	const hex = "0190f3a2b7c07000800000000000000a"
	for _, text := range []string{hex, "0x" + hex, "0190F3A2-B7C0-7000-8000-00000000000A"} {
		if got := TraceIDOf(text).String(); got != hex {
			t.Errorf("%s gives the trace id %s", text, got)
		}
	}
	seen := map[span.ID]string{SpanIDOf(""): ""}
	for _, text := range []string{hex, hex[:31] + "b", hex[:16], "span-1", "span-2", "zzzzzzzzzzzzzzzz"} {
		if other, again := seen[SpanIDOf(text)]; again {
			t.Errorf("%q and %q give one span id", text, other)
		}
		seen[SpanIDOf(text)] = text
	}
	if SpanIDOf("") != (span.ID{}) {
		t.Error("no text gives an id")
	}
}

func TestParseTime(t *testing.T) {
	const second = 1_700_000_000_000_000_000
	for text, want := range map[string]int64{
		"": 0, "0": 0, "1000": 1000, "0001-01-01T00:00:00Z": 0,
		"2023-11-14T22:13:20Z": second, "2023-11-14 22:13:20.5": second + 5e8, "2023-11-14T23:13:20+01:00": second,
		"2023-11-14T23:13:20+0100": second, "2023-11-14 22:13:20+00": second,
		"1700000000": second, "1700000000.5": second + 5e8, "1700000000001": second + 1e6, "1700000000000001": second + 1e3,
		"1700000000000000001": second + 1, "1.7e+18": second,
	} {
		if got, err := ParseTime(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"yesterday", "14/11/2023", "-5", "NaN", "1e40"} {
		if got, err := ParseTime(text); err == nil {
			t.Errorf("%q: got %d, want an error", text, got)
		}
	}
}

func TestValueOfKeepsEveryJSONType(t *testing.T) {
	const text = `{"a":[1,2.5,"x",true,null],"b":{"c":"é"}}`
	if got := ValueOf(at.Must(new(rawjson.Parser).Parse(text))).Text(); got != text {
		t.Errorf("got %s", got)
	}
}
