package genai

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// nearlyUsual returns a message in the conventions' shape, now and then with a member added, lost or moved, or a byte changed.
func nearlyUsual(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := func() string {
		return pick(`"a"`, `""`, `"é\n\"b\" \ud83d\ude00 \ud83d"`, `"{\"x\":\"\\\"\"}"`, `"srvtoolu_1"`, `"[REDACTED]"`, `"stop"`)
	}
	value := func() string {
		deep := rawjson.LimitDepth - 7 + random.IntN(5)
		return pick(text(), text(), `{"a": [1, {}]}`, `{}`, `null`, `1`, `[{"type":"text","text":"a"}]`, strings.Repeat(`{"a":`, deep)+"1"+strings.Repeat("}", deep))
	}
	object := func(shuffle bool, members ...string) string {
		switch at := random.IntN(len(members)); random.IntN(12) {
		case 0:
			members = append(members[:at], members[at+1:]...)
		case 1, 2:
			key := pick("type", "content", "id", "name", "arguments", "response", "role", "parts", "finish_reason", "is_error", "tool_call_id", "x")
			members = append(members, `"`+key+`":`+value())
		}
		if shuffle {
			random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		}
		return "{" + strings.Join(members, pick(",", ", ")) + "}"
	}
	parts := make([]string, random.IntN(3))
	for i := range parts {
		parts[i] = object(true, [][]string{
			{`"type":` + pick(`"text"`, `"output_text"`, `"reasoning"`), `"content": ` + text()},
			{`"type":` + pick(`"tool_call"`, `"function"`), `"id":` + text(), `"name":` + text(), `"arguments":` + value()},
			{`"type":"tool_call_response"`, `"id":` + text(), `"response":` + value()},
		}[random.IntN(3)]...)
	}
	members := []string{`"role":` + pick(`"user"`, `"assistant"`, `"tool"`, `"system"`, `"AI"`), `"parts": [` + strings.Join(parts, ",") + "]", `"finish_reason":` + text()}
	message := object(random.IntN(10) == 0, members[:2+random.IntN(2)]...)
	if at := random.IntN(len(message)); random.IntN(5) == 0 {
		message = message[:at] + pick("", ",", "]", "}", `"`, `\`, " ", "\n") + message[at+random.IntN(2):]
	}
	return message
}

func TestTheFastPathReadsMessagesAsTheGeneralOneDoes(t *testing.T) {
	random, r, taken := rand.New(rand.NewPCG(5, 6)), NewReader(Config{}), 0
	inHistory := func(message string) {
		if d, rest, ok := r.usual.read(message + " ,1"); ok {
			taken++
			v, wantRest, err := r.json.Prefix(message + " ,1")
			if got, want := r.finishMessage(&d), parseMessage(r, v); err != nil || rest != wantRest || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: got %+v before %q, want %+v before %q (%v)", message, got, rest, want, wantRest, err)
			}
		}
	}
	for range 20_000 {
		message := nearlyUsual(random)
		inHistory(message)
		if got, ok := r.usual.readSingle("[" + message + "]"); ok {
			if want := r.parseReply("[" + message + "]"); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: got the reply %+v, want %+v", message, got, want)
			}
		}
		// The next request repeats the reply, as it was or with another ending.
		inHistory(message)
		inHistory(message[:strings.LastIndex(message, "]")+1] + []string{"}", `,"finish_reason":"length"}`, `,"name":"x"}`, ""}[random.IntN(4)])
		r.json.Reset()
	}
	if taken < 12_000 {
		t.Errorf("the fast path took only %d messages", taken)
	}
}
