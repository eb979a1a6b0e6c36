package retrieval

import (
	"math"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
)

func TestDetect(t *testing.T) {
	floor := Config{ScoreFloor: 0.5}
	tests := []struct {
		search Search
		config Config
		want   string
	}{
		{Search{Results: 0}, Config{}, "repaired too-few-results relax"},
		{Search{Results: 1}, Config{}, "repaired too-few-results relax"},
		{Search{Results: 1, Asked: 5}, Config{}, "repaired too-few-results relax"},
		{Search{Results: 0, Asked: 1}, Config{}, "repaired too-few-results relax"},
		{Search{Results: 1, Asked: 1}, Config{}, "ok"},
		{Search{Results: 1}, Config{MinResults: 1}, "ok"},
		{Search{Results: 2}, Config{}, "ok"},
		{Search{Results: 49}, Config{}, "ok"},
		{Search{Results: 50}, Config{}, "repaired too-many-results tighten"},
		{Search{Results: 50}, Config{TooMany: 51}, "ok"},
		{Search{Results: 2, Scores: []float64{0.1, 0.4}}, floor, "repaired low-scores relax"},
		{Search{Results: 2, Scores: []float64{0.1, 0.5}}, floor, "ok"},
		{Search{Results: 2, Scores: []float64{-3, -4}}, Config{}, "ok"},
		{Search{Results: 2}, floor, "ok scores"},
	}
	for _, test := range tests {
		test.search.Query = "the kafka lag"
		got := New(test.config).Check(test.search)
		if text := strings.Join(strings.Fields(string(got.Verdict)+" "+got.Reason+" "+strings.Join(append(got.Operators, got.Skipped...), " ")), " "); text != test.want {
			t.Errorf("%+v: got %q, want %q", test.search, text, test.want)
		}
		if rewrite, _ := got.Fact(factRewrite); got.Verdict == layers.Repaired && (got.Kind != layers.Advice || rewrite.Text != "untested") {
			t.Errorf("%+v: kind %q, rewrite %q", test.search, got.Kind, rewrite.Text)
		}
	}
}

var rewrites = []struct{ query, relaxed, tightened string }{
	{"tell me about the kafka consumer lag", "kafka consumer lag", "+kafka +consumer +lag"},
	{"how do I find the timeout error in the billing service", "timeout billing service", "+timeout +error +billing +service"},
	{"the theory of android", "theory android", "+theory +android"},
	{"kafka consumer lag", "kafka consumer", "+kafka +consumer +lag"},
	{"Why does node.js throw ERR_42 under heavy traffic?", "node.js ERR_42 traffic", "+node.js +throw +ERR_42 +heavy +traffic"},
	{"what is IT policy", "IT policy", "+IT +policy"},
	{`"connection reset" proxy`, "connection reset proxy", `+"connection reset" +proxy`},
	{"the lag site:example.com -spam", "lag site:example.com", "+lag site:example.com -spam"},
	{"lag NOT spam", "lag", "+lag -spam"},
	{"the lag OR delay", "(lag OR delay)", "+(lag OR delay)"},
	{"+kafka +lag", "kafka lag", reasonNoRewrite},
	{`"to be"`, reasonNoRewrite, reasonNoRewrite},
	{"请问怎么查看订单的退款状态", "查看 订单 退款", `+"查看" +"订单" +"退款" +"状态"`},
	{"如何申请目的地签证", "申请目的地签证", `+"申请目的地签证"`},
	{"量子计算", reasonNoRewrite, `+"量子计算"`},
	{"为什么会这样呢", reasonStopwords, reasonStopwords},
	{"the std::map", "std::map", "+std::map"},
	{"kafka的消费延迟", "kafka 消费延迟", `+kafka +"消费延迟"`},
	{"连接池配置", "(连接 OR 接池 OR 池配 OR 配置)", `+"连接池配置"`},
	{"你好", reasonStopwords, reasonStopwords},
	{"zx81", reasonNoRewrite, reasonNoRewrite},
	{"ZX81?  zx81", reasonNoRewrite, reasonNoRewrite},
	{"退款", reasonNoRewrite, reasonNoRewrite},
	{"What is THE", reasonStopwords, reasonStopwords},
	{"what is the", reasonStopwords, reasonStopwords},
	{"WHAT IS THE", reasonStopwords, reasonStopwords},
	{"的了吗呢", reasonStopwords, reasonStopwords},
	{"这是什么？", reasonStopwords, reasonStopwords},
	{" ?! ", reasonStopwords, reasonStopwords},
	{"", reasonNoQuery, reasonNoQuery},
	{strings.Repeat("a", limitQuery+1), reasonTooLarge, reasonTooLarge},
}

func outcome(result Result) string {
	if result.Verdict == layers.Repaired {
		return result.Query
	}
	return result.Reason
}

func TestRewrite(t *testing.T) {
	checker := New(Config{})
	for _, test := range rewrites {
		for results, want := range map[int]string{0: test.relaxed, 400: test.tightened} {
			if got := outcome(checker.Check(Search{Query: test.query, Results: results})); got != want {
				t.Errorf("%.60q with %d results: got %q, want %q", test.query, results, got, want)
			}
		}
	}
}

func TestConfiguredWords(t *testing.T) {
	checker := New(Config{
		KeepTerms: 2, Stopwords: []string{"Acme"}, CommonTerms: []string{"kubernetes"},
		Synonyms: map[string][]string{"Lag": {"delay", "back log"}, "退款": {"退费"}},
	})
	for query, want := range map[string]string{
		"lag":                          `(lag OR delay OR "back log")`,
		"pod lag":                      `pod (lag OR delay OR "back log")`,
		`(lag OR delay OR "back log")`: reasonNoRewrite,
		"acme":                         reasonStopwords,
		"kubernetes pod eviction":      "pod eviction",
		"订单退款":                         "订单 (退款 OR 退费)",
	} {
		if got := outcome(checker.Check(Search{Query: query})); got != want {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}

func TestValidate(t *testing.T) {
	for setting, config := range map[string]Config{
		"min_results": {MinResults: -1}, "too_many": {TooMany: 2}, "keep_terms": {KeepTerms: -1},
		"score_floor": {ScoreFloor: math.NaN()}, "synonyms": {Synonyms: map[string][]string{"two words": {"x"}}},
	} {
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), setting) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
	if err := (Config{}).Validate(); err != nil {
		t.Error(err)
	}
}

func FuzzRewrite(f *testing.F) {
	for _, test := range rewrites {
		f.Add(test.query[:min(len(test.query), 100)], false)
	}
	checker := New(Config{})
	f.Fuzz(func(t *testing.T, query string, many bool) {
		search := Search{Query: query}
		if many {
			search.Results = 400
		}
		if got := checker.Check(search); got.Verdict == layers.OK || got.Verdict == layers.Repaired && (got.Query == "" || got.Query == query) {
			t.Errorf("%q: got %+v", query, got)
		}
	})
}
