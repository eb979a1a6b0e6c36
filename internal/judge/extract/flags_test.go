package extract

import "testing"

func TestAnnounces(t *testing.T) {
	for reply, want := range map[string]bool{
		"Found it. Now I'll update the file:":        true,
		"Thanks!\n\nLet me check your booking...":    true,
		"Next, I will run the tests.":                true,
		"好的，我来查一下订单。":                                true,
		"Let me know if that helps.":                 false,
		"I'll book it once you confirm.":             false,
		"What is your id? I'll look it up.":          false,
		"Please send the code. I'll check it then.":  false,
		"Let me check. It shipped on Monday.":        false,
		"I will not do that.":                        false,
		"I'll be here for any other question.":       false,
		"The order shipped. Sorry about the wait :)": false,
	} {
		if announces(reply) != want {
			t.Errorf("%q: want %v", reply, want)
		}
	}
}
