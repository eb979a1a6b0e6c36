package tables

import (
	"slices"
	"time"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// An Embedding is one request for embeddings, counted once. It is no Call, and is in no figure about calls.
type Embedding struct {
	Span         span.ID           `json:"span_id,omitzero"`
	Start        time.Time         `json:"start_time"`
	Attributes   map[string]string `json:"attributes,omitempty"`
	Provider     string            `json:"provider,omitempty"`
	Server       string            `json:"server,omitempty"`
	Model        string            `json:"model,omitempty"`
	RequestModel string            `json:"request_model,omitempty"`
	Failed       bool              `json:"failed,omitempty"`
	Input        count.Count       `json:"input_tokens,omitzero"`
	AudioInput   count.Count       `json:"audio_input_tokens,omitzero"`
	Extras       *genai.Extras     `json:"extras,omitempty"`
	// Estimated is true if Input is a tracing tool's estimate.
	Estimated bool   `json:"estimated,omitempty"`
	Weight    Weight `json:"weight,omitempty"`
	// USD is the cost unless Unpriced is set. Both are filled in each time that tables are loaded.
	USD      float64  `json:"cost_usd,omitempty"`
	Unpriced Unpriced `json:"unpriced,omitempty"`
}

// EmbeddingsColumn is a column of the conversations.
var EmbeddingsColumn = distinct(document("embeddings", func(list []Embedding) bool { return len(list) == 0 }))

// WithEmbeddings returns the Set with the embeddings of each conversation that has any as change returns them.
// It is given the conversation's number, and a copy that it may change.
func (s *Set) WithEmbeddings(change func(conversation int, list []Embedding) []Embedding) *Set {
	return s.with(Conversations, func(b Batch) Batch {
		if !b.holds(EmbeddingsColumn.name) {
			return b
		}
		embeddings := EmbeddingsColumn.In(b)
		return EmbeddingsColumn.replace(b, func(row int) []Embedding { return change(b.Conversation(row), slices.Clone(embeddings(row))) })
	})
}

// narrowEmbeddings keeps the embeddings that pass a filter, and sets hasRows for their conversations.
func (s *Set) narrowEmbeddings(filter Filter, hasRows []bool) *Set {
	return s.WithEmbeddings(func(conversation int, list []Embedding) []Embedding {
		list = slices.DeleteFunc(list, func(e Embedding) bool { return !filter.passes(e.Start, e.Attributes) })
		hasRows[conversation] = hasRows[conversation] || len(list) > 0
		return list
	})
}
