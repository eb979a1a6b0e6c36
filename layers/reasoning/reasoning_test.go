package reasoning

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
)

func returns(id string, key uint64, blocks ...Block) Call {
	return Call{ID: id, Model: "m", Reply: Message{key, blocks}}
}

func sends(key uint64, blocks ...Block) Call {
	return Call{Model: "m", Replayed: Message{key, blocks}}
}

func TestTracker(t *testing.T) {
	const text = "Look the order up first."
	a, b := Fingerprint(text, "SIG-A"), Fingerprint("Then refund it.", "SIG-B")
	first := returns("s1", 1, a, Plain("One moment."))
	invalid, timeout := Call{Failed: true, Fault: Invalid}, Call{Failed: true}
	blind := func(c Call) Call { c.Blind = true; return c }
	missing := func(c Call) Call { c.Failed, c.Fault = true, Missing; return c }
	tests := []struct {
		name  string
		calls []Call
		want  string
	}{
		{"first call", []Call{first}, ""},
		{"nothing was signed", []Call{returns("s1", 1, Fingerprint(text, "")), sends(1)}, ""},
		{"a new turn", []Call{first, sends(0)}, ""},
		{"another loop", []Call{first, sends(2)}, ""},
		{"intact", []Call{first, sends(1, a, Plain("One moment."))}, "ok"},
		{"intact and seen to be", []Call{first, blind(sends(1, a))}, "ok"},
		{"block dropped", []Call{first, sends(1, Plain("One moment."))}, "repaired dropped s1 restore_signature"},
		{"signature dropped", []Call{first, sends(1, Fingerprint(text, ""))}, "repaired dropped s1 restore_signature"},
		{"signature altered", []Call{first, sends(1, Fingerprint(text, "SIG-X"))}, "repaired altered s1 restore_signature"},
		{"text altered", []Call{first, sends(1, Fingerprint(text+" ", "SIG-A"))}, "repaired altered s1 restore_signature"},
		{"plain text", []Call{first, sends(1, Plain(text))}, "repaired plain-text s1 restore_signature"},
		{"tagged text", []Call{first, sends(1, Plain("<thinking>\n"+text+"\n</thinking>\nOne moment."))}, "repaired plain-text s1 restore_signature"},
		{"one of two dropped", []Call{returns("s1", 1, a, b), sends(1, a)}, "repaired dropped s1 restore_signature"},
		{"reordered", []Call{returns("s1", 1, a, b), sends(1, b, a)}, "repaired altered s1 restore_signature"},
		{"placeholder for a call's signature", []Call{returns("s0", 9, Fingerprint("", "SIG-0")), returns("s1", 1, Fingerprint("", "SIG-1")),
			sends(1, Fingerprint("", "skip_thought_signature_validator"))}, "repaired dropped s1 restore_signature"},
		{"only near", []Call{first, sends(1, Fingerprint("Look the order up.", ""))}, "rejected no-exact-match"},
		{"only near, in tags", []Call{first, sends(1, Plain("<think>Look it up.</think>"))}, "rejected no-exact-match"},
		{"same text signed twice", []Call{returns("s0", 9, Fingerprint(text, "SIG-0")), first, sends(1, Fingerprint(text, ""))}, "rejected ambiguous"},
		{"same text from another model", []Call{{Model: "n", Reply: Message{9, []Block{Fingerprint(text, "SIG-0")}}}, first,
			sends(1, Plain(text))}, "repaired plain-text s1 restore_signature"},
		{"a retry with the same calls, dropped", []Call{returns("s0", 1, Fingerprint(text, "SIG-0")), first, sends(1)}, "rejected ambiguous"},
		{"a retry with the same calls, intact", []Call{first, returns("s2", 1, b), sends(1, a)}, "ok"},
		{"another model", []Call{first, {Model: "n", Replayed: Message{Key: 1}}}, "rejected other-model"},
		{"not observable", []Call{first, blind(sends(1))}, "unchecked not-observable"},
		{"too many blocks", []Call{first, sends(1, make([]Block, limitBlocks+1)...)}, "unchecked not-observable"},
		{"too many blocks were returned", []Call{returns("s1", 1, slices.Repeat([]Block{a}, limitBlocks+1)...), sends(1, a)}, "unchecked not-observable"},
		{"reasoning with other space is no plain text", []Call{first, sends(1, Fingerprint(text+" ", ""))}, "rejected no-exact-match"},
		{"an empty text is no copy of an empty thought", []Call{returns("s1", 1, Fingerprint("", "SIG-1")), sends(1, Plain(" "))}, "repaired dropped s1 restore_signature"},
		{"the retry worked", []Call{invalid, {}}, ""},
		{"invalid once", []Call{invalid}, "repaired invalid-signature strip_and_retry"},
		{"invalid twice", []Call{invalid, invalid}, "rejected invalid-signature-again"},
		{"invalid around another error", []Call{invalid, timeout, invalid}, "rejected invalid-signature-again"},
		{"invalid after the retry worked", []Call{invalid, {}, invalid}, "repaired invalid-signature strip_and_retry"},
		{"invalid after another error", []Call{timeout, invalid}, "repaired invalid-signature strip_and_retry"},
		{"missing", []Call{missing(Call{})}, "rejected missing-signature"},
		{"missing and held", []Call{first, missing(blind(sends(1)))}, "repaired dropped s1 restore_signature"},
	}
	for _, test := range tests {
		tracker := NewTracker(Config{})
		var got Result
		for _, call := range test.calls {
			got = tracker.Add(call)
		}
		fields := append([]string{string(got.Verdict), got.Reason, got.Source}, got.Operators...)
		if text := strings.Join(strings.Fields(strings.Join(fields, " ")), " "); text != test.want {
			t.Errorf("%s: got %q, want %q", test.name, text, test.want)
		}
		if advice := slices.Contains(got.Operators, operatorStrip); got.Verdict == layers.Repaired && advice != (got.Kind == layers.Advice) {
			t.Errorf("%s: kind is %q", test.name, got.Kind)
		}
		if all := fmt.Sprintf("%+v %+v", got, tracker); strings.Contains(all, "SIG-") {
			t.Errorf("%s: a signature is kept: %s", test.name, all)
		}
	}
}

func TestTrackerForgetsTheOldest(t *testing.T) {
	tracker, block := NewTracker(Config{Remember: 2}), Fingerprint("x", "SIG")
	for key := range uint64(100) {
		tracker.Add(returns("s", key+1, block))
	}
	old, kept := tracker.Add(sends(98, block)), tracker.Add(sends(99, block))
	if old.Verdict != "" || kept.Verdict != layers.OK || tracker.Size() > 512 {
		t.Errorf("old %q, kept %q, %d bytes", old.Verdict, kept.Verdict, tracker.Size())
	}
}

func TestClassify(t *testing.T) {
	config := Config{InvalidErrors: []string{"Bad `seal`"}, MissingErrors: []string{"no seal"}}
	for text, want := range map[string]Fault{
		"400 messages.3.content.0: Invalid `signature` in `thinking` block":                                    Invalid,
		`{"message":"refused","reason":"THINKING_SIGNATURE_INVALID"}`:                                          Invalid,
		"`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified":          Invalid,
		"Corrupted thought signature.":                                                                         Invalid,
		"Invalid thought signature.":                                                                           Invalid,
		"The encrypted content gAAA... could not be verified.":                                                 Invalid,
		"Item 'rs_1' of type 'reasoning' was provided without its required following item.":                    Invalid,
		"Item with id 'rs_1' not found. Items are not persisted when `store` is set to false.":                 Invalid,
		"Expected `thinking` or `redacted_thinking`, but found `text`.":                                        Missing,
		"Function call is missing a thought_signature in functionCall parts.":                                  Missing,
		`Item \'fc_1\' of type \'function_call\' was provided without its required \'reasoning\' item: 'rs_1'`: Missing,
		"The `reasoning_content` in the thinking mode must be passed back to the API.":                         Missing,
		`Invalid \u0060signature\u0060 in \u0060thinking\u0060 block`:                                          Invalid, `Item with id \u0027rs_1\u0027 not found`: Invalid,
		"bad seal": Invalid, "there is NO SEAL": Missing,
		"prompt is too long: 231000 tokens > 200000 maximum":                        0,
		"InvalidSignatureException: The request signature we calculated is invalid": 0,
		"invalid signature in JWT":                                                  0,
		"Item with id 'msg_1' not found.":                                           0,
		"":                                                                          0,
	} {
		if got := config.Classify(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestValidate(t *testing.T) {
	for setting, config := range map[string]Config{
		"remember": {Remember: -1}, "remember must": {Remember: limitRemember + 1},
		"invalid_errors": {InvalidErrors: []string{"``"}}, "missing_errors": {MissingErrors: []string{" "}},
	} {
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), setting) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
	if err := (Config{}).Validate(); err != nil {
		t.Error(err)
	}
}
