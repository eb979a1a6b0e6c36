package judge

import (
	"slices"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers/retrieval"
)

// alone returns a conversation of one span.
func alone(s *span.Span) *agent {
	return newAgent().with(func(a *agent) { a.emit(s) })
}

func searchSpan(query, documents any, more ...any) *span.Span {
	return set(chat("gen_ai.operation.name", "retrieval", "gen_ai.retrieval.query.text", query, "gen_ai.retrieval.documents", documents), more...)
}

func TestRetrieval(t *testing.T) {
	const query, few = "how do I rotate the key", "repaired:too-few-results"
	one := []object{{"id": "d", "score": 0.2}}
	named := Config{Retrieval: passes.LayerConfig[retrieval.Config]{Settings: retrieval.Config{Tools: []string{"read"}, ScoreFloor: 0.5}}}
	finds := func(arguments, result string) *agent { return start().asks("read", arguments)(result).says("Done.") }
	const arguments = `{"query":"how do I rotate the key"}`
	runFoldCases(t, ofLayer(passes.Retrieval), []foldCase{
		{name: "nothing found", agent: alone(searchSpan(query, "[]")), want: few},
		{name: "one asked for", agent: alone(searchSpan(query, one, "gen_ai.retrieval.top_k", 1)), want: "ok"},
		{name: "too many", agent: alone(searchSpan(query, slices.Repeat(one, 50))), want: "repaired:too-many-results"},
		{name: "low scores", config: named, agent: alone(searchSpan(query, slices.Repeat(one, 3))), want: "repaired:low-scores"},
		{name: "healthy without its query", agent: alone(searchSpan(nil, slices.Repeat(one, 3))), want: "ok"},
		{name: "faulty without its query", agent: alone(searchSpan(nil, "[]")), want: "unchecked:content-not-recorded"},
		{name: "no documents recorded", agent: alone(searchSpan(query, nil)), want: "unchecked:content-not-recorded"},
		{name: "documents that are no list", agent: alone(searchSpan(query, "three documents")), want: "unchecked:content-unreadable"},
		{name: "the search failed", agent: alone(failing(searchSpan(query, "[]"), "timeout")), want: "unchecked:errored"},
		{name: "a tool that is not named", agent: finds(arguments, "[]")},
		{name: "a tool's span, once", config: named, agent: finds(arguments, "[]"), want: few},
		{name: "the history, once", config: named, agent: finds(arguments, "[]").hears("More.").says("No.").callsOnly(), want: few},
		{name: "a limit of one", config: named, agent: finds(`{"q":"the key","limit":1}`, `[{"score":0.9}]`), want: "ok"},
		{name: "nested hits", config: named, agent: finds(arguments, `{"hits":{"hits":[{"_score":0.1},{"_score":0.3}]}}`), want: "repaired:low-scores"},
		{name: "a list for each query", config: named, agent: finds(arguments, `{"documents":[["a","b"]]}`), want: "ok-scores"},
		{name: "a text block", config: named, agent: finds(arguments, `{"content":[{"type":"text","text":"{\"results\":[]}"}]}`), want: few},
		{name: "nothing, in words", config: named, agent: finds(arguments, "No results found."), want: few},
		{name: "nothing, in Chinese", config: named, agent: finds(arguments, "未找到相关文档"), want: few},
		{name: "prose", config: named, agent: finds(arguments, "Keys are rotated monthly."), want: "unchecked:results-not-countable"},
		{name: "an unknown object", config: named, agent: finds(arguments, `{"answer":"monthly"}`), want: "unchecked:results-not-countable"},
		{name: "a blank result", config: named, agent: finds(arguments, " "), want: few},
		{name: "no result recorded", config: named, agent: finds(arguments, "[]").runsOnly().without(keyResult), want: "unchecked:content-not-recorded"},
		{name: "the tool failed", config: named, agent: finds(arguments, "!down"), want: "unchecked:errored"},
	})
}
