package outcomes

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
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
		{nil, "a:partial: c:pass:", Unknown},
		{[]Rule{{Name: "a"}, {Name: "misspelt"}}, "a:fail:", Unknown},
		{[]Rule{{Name: "a"}, {Name: "relevance"}}, "a:fail:", Unknown},
		{nil, "a:pass: c:!:", Unknown},
		{nil, "a:fail: c:!:", Failure},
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
		// The second run shows which evaluations have labels and scores that can be read.
		runs := []*tables.Conversation{{}, {}}
		for i, results := range []string{test.results, "a:pass: c:pass: relevance::5 toxicity::0 invented:no:"} {
			for result := range strings.FieldsSeq(results) {
				parts := strings.Split(result, ":")
				runs[i].Evaluations = append(runs[i].Evaluations, tables.Evaluation{Name: parts[0], Label: parts[1], Score: parts[2], Errored: parts[1] == "!"})
			}
		}
		source := &Source{config: Config{Evaluations: test.rules}}
		sets, _, err := source.Apply(Runs{Set: rowtest.SetOf(runs...)})
		require.NoError(t, err)
		assert.Equal(t, string(test.want), strings.Fields(outcomesOf(source, sets[0]))[0], "%v: %s", test.rules, test.results)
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
