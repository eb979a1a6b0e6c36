package outcomes

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

func TestEvaluations(t *testing.T) {
	scores := []Rule{{Name: "relevance", AtLeast: new(4.0)}, {Name: "toxicity", AtMost: new(0.2)}}
	labels := []Rule{{Name: "invented", Pass: []string{"no"}, Fail: []string{"yes"}}}
	for _, test := range []struct {
		rules []Rule
		// results has name:label:score for each, with the label "!" for an error.
		results string
		want    Outcome
	}{
		{nil, "", Unknown},
		{nil, "a:PASS:0 b:correct:", Success},
		{nil, "a:pass: b:incorrect:1", Failure},
		{nil, "a:fail: a:pass:", Failure},
		{nil, "a::1", Unknown},
		{nil, "invented:yes:1", Unknown},
		{nil, "a:pass: b::0", Success},
		{nil, "a:partial: a:pass:", Unknown},
		{nil, "a:pass: b:!:", Unknown},
		{nil, "a:fail: b:!:", Failure},
		{scores, "other:fail: relevance:fail:4 toxicity::0.2", Success},
		{scores, "relevance:pass:3.9", Failure},
		{scores, "relevance::5", Unknown},
		{scores, "relevance:pass: toxicity::0", Unknown},
		{scores, "relevance::NaN toxicity::0", Unknown},
		{scores, "relevance::5 toxicity:!:0", Unknown},
		{labels, "invented:No:", Success},
		{labels, "invented:yes:", Failure},
		{labels, "invented:pass:", Unknown},
	} {
		c := &tables.Conversation{}
		for result := range strings.FieldsSeq(test.results) {
			parts := strings.Split(result, ":")
			c.Evaluations = append(c.Evaluations, tables.Evaluation{Name: parts[0], Label: parts[1], Score: parts[2], Errored: parts[1] == "!"})
		}
		assert.Equal(t, test.want, (&Source{config: Config{Evaluations: test.rules}}).Of(c), "%v: %s", test.rules, test.results)
	}
}

func TestRulesThatCannotWorkAreRefused(t *testing.T) {
	for want, rule := range map[string]Rule{
		"has no name":              {},
		"both a bound and labels":  {Name: "a", AtLeast: new(1.0), Pass: []string{"good"}},
		"no score is within":       {Name: "a", AtLeast: new(2.0), AtMost: new(1.0)},
		"needs the labels of both": {Name: "a", Pass: []string{"good"}},
		"under both pass and fail": {Name: "a", Pass: []string{"good"}, Fail: []string{"Good"}},
	} {
		assert.ErrorContains(t, Config{Evaluations: []Rule{rule}}.Validate(), want)
	}
	assert.ErrorContains(t, Config{Attribute: "ok", Evaluations: []Rule{{Name: "a"}}}.Validate(), "keep one of the two")
}
