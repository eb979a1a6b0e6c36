package digest

import "testing"

func TestFailureHash(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"429 limit hit, retry in 2.5s (req_8f3a)", "429 limit hit, retry in 17.25s (req_77bc)", true},
		{"400 too long: 500 tokens", "400 too long: 231000 tokens", true},
		{"failed at 2026-01-02T10:00:00Z", "failed at 2026-03-04T11:30:00Z", true},
		{"Error code: 429", "Error code: 503", false},
		{"400 bad tool", "400 bad model", false},
	} {
		if (FailureHash("E", c.a) == FailureHash("E", c.b)) != c.same {
			t.Errorf("%q and %q: want same %v", c.a, c.b, c.same)
		}
	}
	if FailureHash("A", "") == FailureHash("B", "") {
		t.Error("the type of an error does not count")
	}
}
