package passes

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/retrieval"
)

// Retrieval is the name of the retrieval layer.
const Retrieval digest.Layer = "retrieval"

var retrievalLayer = Layer{Name: Retrieval, New: newRetrievalPass, SetDefaults: func(c *Config) { c.Retrieval.Settings = c.Retrieval.Settings.WithDefaults() }}

const reasonNotCounted = "results-not-countable"

// retrievalPass judges retrieval spans, and the uses of the configured search tools.
type retrievalPass struct {
	toolUsePass
	checker *retrieval.Checker
}

func newRetrievalPass(c *Config) (pass.Pass, error) {
	settings := c.Retrieval.Settings
	built := &retrievalPass{checker: retrieval.New(settings)}
	built.toolUsePass = toolUsePass{Retrieval, settings.Tools, built.search}
	return ifOn(c.Retrieval, built)
}

func (c *retrievalPass) Check(s *pass.Span) digest.Finding {
	if s.Record.Kind != genai.Retrieval {
		return c.toolUsePass.Check(s)
	}
	recorded := &s.Record.Search
	switch {
	case s.Record.Failed:
		return digest.Finding{Result: digest.Unchecked(pass.ReasonErrored)}
	case !recorded.Results.Known():
		return digest.Finding{Result: digest.Unchecked(cmp.Or(recorded.Loss, genai.NotRecorded))}
	}
	return digest.Finding{Result: c.judgeSearch(retrieval.Search{
		Query: recorded.Query, Results: int(recorded.Results.Value()), Asked: int(recorded.TopK.Value()), Scores: recorded.Scores,
	}, recorded.Loss)}
}

// judgeSearch needs the query only if the results are at fault.
func (c *retrievalPass) judgeSearch(search retrieval.Search, queryLoss genai.Loss) layers.Result {
	result := c.checker.Check(search).Result
	if queryLoss != "" && result.Verdict != layers.OK {
		return digest.Unchecked(queryLoss)
	}
	return result
}

// nothingFound matches the short texts by which tools say that they found nothing.
var nothingFound = lazy.Regexp(`(?i)^(?:(?:found )?(?:no|0) (?:\w+ ){0,2}(?:results?|match(?:es)?|documents?|hits|found)\b|nothing (?:was )?found|` +
	`(?:未|没有?)(?:找到|搜索到|检索到|查询到)|(?:无|没有)(?:相关|匹配)?结果)[^\n]{0,200}$`)

// search judges one use of a search tool.
func (c *retrievalPass) search(use *toolUse) layers.Result {
	if use.ResultLoss != "" {
		return digest.Unchecked(use.ResultLoss)
	}
	arguments, text := parseContent(use.Arguments)
	search := retrieval.Search{Query: cmp.Or(text, arguments.Any("query", "q", "search_query", "queryText", "query_text", "question", "keywords", "search", "text", "input").Str())}
	search.Asked, _ = strconv.Atoi(arguments.Any("top_k", "topK", "k", "limit", "max_results", "maxResults", "num_results", "n_results", "count", "size", "n").Text())

	result, text := parseContent(use.Result)
	text = strings.TrimSpace(text)
	found, listed := listIn(result, "results", "documents", "docs", "hits", "matches", "items", "chunks", "data")
	if !listed && (result.Set() || text != "" && !nothingFound().MatchString(text)) {
		return digest.Unchecked(reasonNotCounted)
	}
	for item := range found.Elements() {
		if score, err := strconv.ParseFloat(item.Any("score", "_score", "relevance_score", "similarity").Text(), 64); err == nil {
			search.Scores = append(search.Scores, score)
		}
		search.Results++
	}
	if head := found.Head(); search.Results == 1 && head.Kind() == rawjson.Array {
		// Stores that take many queries at once answer with a list for each.
		search.Results = length(head)
	}
	if len(search.Scores) < search.Results {
		search.Scores = nil
	}
	return c.judgeSearch(search, use.ArgumentsLoss)
}
