package genai

import (
	"cmp"
	"strconv"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// readQuery starts a Search.
func (r *Reader) readQuery(query *span.Value) {
	search := &r.record.Search
	search.Query, search.Loss = r.textAndLoss(query)
	search.TopK = r.attributes.count("gen_ai.retrieval.top_k", "gen_ai.request.top_k", "db.vector.query.top_k")
}

// readDocuments reads a Search's results from a JSON list.
func (r *Reader) readDocuments(list rawjson.Value, loss Loss) {
	search := &r.record.Search
	if loss == "" && list.Kind() != rawjson.Array {
		loss = Unreadable
	}
	if search.Loss = cmp.Or(search.Loss, loss); loss != "" {
		return
	}
	var scores []string
	for document := range list.Elements() {
		scores = append(scores, scoreOf(unwrap(document, "kwargs")))
	}
	search.setResults(scores)
}

func scoreOf(document rawjson.Value) string {
	return cmp.Or(document.Get("score").Text(), document.Get("metadata").Any("score", "relevance_score").Text())
}

// setResults takes each result's score as it was recorded, "" where it was not.
func (s *Search) setResults(scores []string) {
	s.Results = count.Of(int64(len(scores)))
	for _, text := range scores {
		score, err := strconv.ParseFloat(text, 64)
		if err != nil || score-score != 0 { // Neither NaN nor an infinity is a score.
			s.Scores = nil
			return
		}
		s.Scores = append(s.Scores, score)
	}
}

// readStore reads the records of a memory operation.
func (r *Reader) readStore(text string) {
	v, loss := r.parse(text)
	switch {
	case loss != "":
	case v.Kind() == rawjson.Object:
		text = "[" + text + "]"
	case v.Kind() != rawjson.Array:
		loss = Unreadable
	}
	for record := range v.Elements() {
		if r.masks.isPlaceholder(record.Get("content").Str()) {
			loss = Redacted
		}
	}
	r.record.Store = Store{Records: text, Loss: loss}
}
