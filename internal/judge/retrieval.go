package judge

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/retrieval"
)

const reasonNotCounted = "results-not-countable"

type retrievalCheck struct {
	toolJudge
	checker *retrieval.Checker
}

func newRetrievalCheck(c *Config) (check, error) {
	settings := c.Retrieval.Settings
	if err := settings.Validate(); err != nil || !c.Retrieval.On() {
		return nil, err
	}
	built := &retrievalCheck{checker: retrieval.New(settings)}
	built.toolJudge = toolJudge{Retrieval, settings.Tools, built.search}
	return built, nil
}

func (c *retrievalCheck) digest(r *reading) Finding {
	if r.record.Kind != genai.Retrieval {
		return c.toolJudge.digest(r)
	}
	recorded := &r.record.Search
	switch {
	case r.record.Failed:
		return Finding{Result: unchecked(reasonErrored)}
	case !recorded.Results.Known():
		return Finding{Result: unchecked(cmp.Or(recorded.Loss, genai.NotRecorded))}
	}
	return Finding{Result: c.judgeSearch(retrieval.Search{
		Query: recorded.Query, Results: int(recorded.Results.Value()), Asked: int(recorded.TopK.Value()), Scores: recorded.Scores,
	}, recorded.Loss)}
}

// judgeSearch needs the query only if the results are at fault.
func (c *retrievalCheck) judgeSearch(search retrieval.Search, queryLoss genai.Loss) layers.Result {
	result := c.checker.Check(search).Result
	if queryLoss != "" && result.Verdict != layers.OK {
		return unchecked(queryLoss)
	}
	return result
}

// nothingFound matches the short texts by which tools say that they found nothing.
var nothingFound = regexp.MustCompile(`(?i)^(?:(?:found )?(?:no|0) (?:\w+ ){0,2}(?:results?|match(?:es)?|documents?|hits|found)\b|nothing (?:was )?found|` +
	`(?:未|没有?)(?:找到|搜索到|检索到|查询到)|(?:无|没有)(?:相关|匹配)?结果)[^\n]{0,200}$`)

// search judges one use of a search tool.
func (c *retrievalCheck) search(use *toolUse) layers.Result {
	if use.ResultLoss != "" {
		return unchecked(use.ResultLoss)
	}
	arguments, text := parseContent(use.Arguments)
	search := retrieval.Search{Query: cmp.Or(text, arguments.Any("query", "q", "search_query", "queryText", "query_text", "question", "keywords", "search", "text", "input").Str())}
	search.Asked, _ = strconv.Atoi(arguments.Any("top_k", "topK", "k", "limit", "max_results", "maxResults", "num_results", "n_results", "count", "size", "n").Text())

	result, text := parseContent(use.Result)
	text = strings.TrimSpace(text)
	found, listed := listIn(result, "results", "documents", "docs", "hits", "matches", "items", "chunks", "data")
	if !listed && (result.Set() || text != "" && !nothingFound.MatchString(text)) {
		return unchecked(reasonNotCounted)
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
