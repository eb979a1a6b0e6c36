package tool_test

import (
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

func TestStorm(t *testing.T) {
	// A call is a tool's letter, a letter for its arguments, and a digit for its result, 0 if unknown. The last is judged.
	for _, c := range []struct {
		calls   string
		config  tool.StormConfig
		repeats int64
	}{
		{"ax1 ax1 ax0", tool.StormConfig{}, 0},
		{"ax1 ax1 ax1 ax0", tool.StormConfig{}, 4},
		{"ax0 ax0 ax0 ax0", tool.StormConfig{}, 4},
		{"ax1 ax0 ax1 ax1 ax0", tool.StormConfig{}, 5},
		{"ax1 ax2 ax3 ax0", tool.StormConfig{}, 0},
		{"ax1 ax0 ax2 ax0", tool.StormConfig{}, 0},
		{"ax1 ax2 ax2 ax2 ax0", tool.StormConfig{}, 4},
		{"ax1 ay1 ax1 ax0", tool.StormConfig{}, 0},
		{"ax1 bx1 ax1 ax0", tool.StormConfig{}, 0},
		{"ax1 bx2 bx3 ax1 bx4 ax1 bx5 ax0", tool.StormConfig{}, 4},
		{"ax1 bx2 bx2 bx3 ax1 bx4 ax1 bx5 ax0", tool.StormConfig{}, 0},
		{"ax1 bx2 bx2 bx3 ax1 bx4 ax1 bx5 ax0", tool.StormConfig{Window: 9}, 4},
		{"ax1 ax0", tool.StormConfig{Repeats: 2}, 2},
		{"ax1 ax1 ax1 ax0", tool.StormConfig{Exempt: []string{"a"}}, 0},
	} {
		var calls []tool.Attempt
		for _, call := range strings.Fields(c.calls) {
			calls = append(calls, tool.Attempt{Name: call[:1], Arguments: uint64(call[1]), Result: uint64(call[2] - '0')})
		}
		got := tool.Storm(calls[:len(calls)-1], calls[len(calls)-1], c.config)
		fact, _ := got.Fact("repeats")
		if storm := got.Verdict == layers.Rejected && got.Reason == "storm"; fact.Count != c.repeats || storm != (c.repeats > 0) {
			t.Errorf("%s under %+v is %+v, want %d repeats", c.calls, c.config, got, c.repeats)
		}
	}
}

func TestFingerprint(t *testing.T) {
	// The texts of one line are the same value, and no two lines are.
	seen := map[uint64]string{}
	for _, same := range [][]string{
		{`{"a":1,"b":[true]}`, `{ "b": [true], "a": 1.0 }`, `{a: 10e-1, 'b': [True,]}`, `"{\"a\":1,\"b\":[true]}"`, `{"a":1,"b":[true]`},
		{`{}`, ``, `null`},
		{`{"a":"1"}`, `{"\u0061":"\u0031"}`},
		{`{"a":1}`},
		{`{"a":-1}`},
		{`{"a":10}`},
		{`{"a":9007199254740993}`},
		{`{"a":9007199254740992}`},
		{`{"a":[1,2]}`},
		{`{"a":[2,1]}`},
		{`{"a":"1`},
	} {
		hash := tool.Fingerprint(same[0])
		if other, ok := seen[hash]; ok {
			t.Errorf("%s and %s have one fingerprint", same[0], other)
		}
		seen[hash] = same[0]
		for _, text := range same {
			if tool.Fingerprint(text) != hash {
				t.Errorf("%s and %s have different fingerprints", same[0], text)
			}
		}
	}
}

func TestConfigNamesItsBadField(t *testing.T) {
	for _, c := range []struct {
		storm tool.StormConfig
		want  string
	}{
		{tool.StormConfig{}, ""},
		{tool.StormConfig{Repeats: 2, Window: 2}, ""},
		{tool.StormConfig{Window: 1000}, ""},
		{tool.StormConfig{Repeats: 1}, "storm.repeats is 1"},
		{tool.StormConfig{Repeats: -1}, "storm.repeats is -1"},
		{tool.StormConfig{Repeats: 9}, "raise storm.window"},
		{tool.StormConfig{Window: -1}, "storm.window is -1"},
		{tool.StormConfig{Window: 1001}, "storm.window is 1001"},
	} {
		err := tool.Config{Storm: c.storm}.Validate()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gives %v, want %q", c.storm, err, c.want)
		}
	}
}
