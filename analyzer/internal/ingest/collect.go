package ingest

import (
	"context"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A node is what is kept of any span. One that is not GenAI is kept for its place in the tree.
type node struct {
	span.Key
	parent span.ID
	// digest is nil for a span that is not GenAI, and for a copy once it is merged.
	digest *judge.Digest
	labels *labels
}

// labels is what a span says besides its digest. Most spans have none.
type labels struct {
	// conversation is the id on a span that is not GenAI.
	conversation string
	// own and resource have the values of the kept attributes, in their order; or are nil if there is none.
	own, resource []string
}

// A collector is the first pass's visitor for one worker.
type collector struct {
	options  *Options
	digester *judge.Digester
	nodes    []node
	// last is shared by neighbouring spans that say the same.
	last *labels
	// hasContentLogs is true once a log record with GenAI content was seen.
	hasContentLogs       bool
	redactedAfterJudging []span.Key
}

func (l *loader) newCollector() *collector {
	return &collector{options: &l.options, digester: l.options.Judge.NewDigester()}
}

// collect reads the source once and digests every span.
func (l *loader) collect(ctx context.Context) error {
	var collectors []*collector
	summary, err := l.source.Read(ctx, func() archive.Visitor {
		c := l.newCollector()
		collectors = append(collectors, c)
		return c
	})
	if err != nil {
		return err
	}
	l.noteSummary(summary)
	var parts [][]node
	redacted := map[span.Key]bool{}
	for _, c := range collectors {
		parts = append(parts, c.nodes)
		l.hasContentLogs = l.hasContentLogs || c.hasContentLogs
		for _, key := range c.redactedAfterJudging {
			redacted[key] = true
		}
	}
	l.input.RedactedAfterJudging = int64(len(redacted))
	l.nodes = slices.Concat(parts...)
	l.input.LeftOut.Copies = summary.Spans - int64(len(l.nodes))
	slices.SortFunc(l.nodes, compareNodes)
	return nil
}

func (c *collector) Span(s *span.Span) {
	if c.options.Recorded {
		c.nodes = append(c.nodes, c.node(s, c.digester.Recorded(s)))
		return
	}
	digest := c.digester.Digest(s)
	if c.lostContentAfterJudging(s, digest) {
		c.redactedAfterJudging = append(c.redactedAfterJudging, s.Key)
	}
	c.nodes = append(c.nodes, c.node(s, digest))
}

func (c *collector) node(s *span.Span, digest *judge.Digest) node {
	found := labels{own: c.kept(s.Attributes), resource: c.kept(s.Resource)}
	if digest == nil {
		found.conversation = genai.ConversationID(s)
	}
	return node{Key: s.Key, parent: s.Parent, digest: digest, labels: c.share(found)}
}

func (c *collector) Log(_ span.Key, event *span.Event) {
	c.hasContentLogs = c.hasContentLogs || hasContent(event)
}

// lostContentAfterJudging reports whether the processor could read a reply that can no longer be read.
func (c *collector) lostContentAfterJudging(s *span.Span, d *judge.Digest) bool {
	if d == nil || d.Call == nil || d.Call.Signs&judge.HasRecorded == 0 || d.Call.ReplyLoss == "" {
		return false
	}
	recorded := c.digester.Recorded(s)
	return recorded != nil && recorded.Call != nil && recorded.Call.ReplyLoss == ""
}

func (c *collector) kept(attributes span.Attributes) []string {
	var values []string
	for i, key := range c.options.Attributes {
		if value := attributes.Get(key).Text(); value != "" {
			if values == nil {
				values = make([]string, len(c.options.Attributes))
			}
			values[i] = value
		}
	}
	return values
}

func (c *collector) share(found labels) *labels {
	if found.conversation == "" && found.own == nil && found.resource == nil {
		return nil
	}
	if c.last == nil || c.last.conversation != found.conversation ||
		!slices.Equal(c.last.own, found.own) || !slices.Equal(c.last.resource, found.resource) {
		c.last = &labels{strings.Clone(found.conversation), found.own, found.resource}
	}
	return c.last
}
