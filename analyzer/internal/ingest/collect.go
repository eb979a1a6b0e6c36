package ingest

import (
	"context"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// labels is what a span says besides its digest. Most spans have none.
type labels struct {
	// conversation is the id on a span that is not GenAI.
	conversation string
	// own and resource have the values of the kept attributes, in their order; or are nil if there is none.
	own, resource []string
}

// A collector is the first pass's visitor for one worker.
type collector struct {
	options   *Options
	digester  *judge.Digester
	packer    judge.Packer
	index     index
	responses []response
	// bequeathing has the traces in which a container says something about its calls.
	bequeathing []span.TraceID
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
	redacted := map[span.Key]bool{}
	for _, c := range collectors {
		l.hasContentLogs = l.hasContentLogs || c.hasContentLogs
		l.bequeathing = append(l.bequeathing, c.bequeathing...)
		for _, key := range c.redactedAfterJudging {
			redacted[key] = true
		}
	}
	l.input.RedactedAfterJudging = int64(len(redacted))
	err = l.gather(ctx, collectors)
	l.input.LeftOut.Copies = summary.Spans - l.index.size()
	return err
}

// gather takes over the spans that the collectors kept.
func (l *loader) gather(ctx context.Context, collectors []*collector) error {
	var indexes []*index
	for _, c := range collectors {
		indexes, l.responses, c.responses = append(indexes, &c.index), append(l.responses, c.responses...), nil
	}
	return l.index.absorb(ctx, l.options.Workers, indexes)
}

func (c *collector) Span(s *span.Span) {
	if c.options.Recorded {
		c.keep(s, c.digester.Recorded(s))
		return
	}
	digest := c.digester.Digest(s)
	if c.lostContentAfterJudging(s, digest) {
		c.redactedAfterJudging = append(c.redactedAfterJudging, s.Key)
	}
	c.keep(s, digest)
}

// keep adds a span to the index. Its digest is nil if it is not GenAI.
func (c *collector) keep(s *span.Span, digest *judge.Digest) {
	found := labels{own: c.kept(s.Attributes), resource: c.kept(s.Resource)}
	packed := judge.Packed{Key: s.Key, Parent: s.Parent}
	if digest == nil {
		found.conversation = genai.ConversationID(s)
	} else {
		packed = c.packer.Pack(digest)
		if digest.Call != nil && digest.Call.ResponseID != "" {
			c.responses = append(c.responses, response{xxhash.Sum64String(digest.Call.ResponseID), s.Trace})
		}
		if _, bequeaths := digest.Inheritance(); bequeaths {
			c.bequeathing = append(c.bequeathing, s.Trace)
		}
	}
	if into, shared := c.index.shardOf(s.Trace), c.share(found); digest != nil || shared != nil {
		into.records = append(into.records, record{packed, shared})
	} else {
		into.stubs = append(into.stubs, stub{s.Key, s.Parent})
	}
}

func (c *collector) Log(_ span.Key, event *span.Event) {
	c.hasContentLogs = c.hasContentLogs || hasContent(event)
}

// lostContentAfterJudging reports whether the processor could read a reply that can no longer be read.
func (c *collector) lostContentAfterJudging(s *span.Span, d *judge.Digest) bool {
	if d == nil { // An allow-list may leave nothing but the processor's own attributes.
		return slices.ContainsFunc(s.Attributes, func(a span.Attribute) bool { return strings.HasPrefix(a.Key, judge.Prefix) }) && c.digester.Recorded(s) != nil
	}
	if d.Call == nil || d.Call.Signs&judge.HasRecorded == 0 || d.Call.ReplyLoss == "" {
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
