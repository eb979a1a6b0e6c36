package repairprocessor

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

const (
	// limitLabelBytes bounds a label value that comes from a span.
	limitLabelBytes = 128
	// seriesIdleTime is how long a series must have stood still before it makes room for new ones.
	seriesIdleTime = time.Hour
)

// A source holds the labels that senders choose, and that therefore have no bound of their own.
type source struct{ service, version, model string }

var otherSource = source{"_other", "_other", "_other"}

func (s source) trimmed() source {
	trim := func(value string) string {
		if len(value) > limitLabelBytes {
			value = value[:limitLabelBytes]
		}
		// One invalid byte in a label fails a whole Prometheus scrape.
		return strings.ToValidUTF8(value, "?")
	}
	return source{trim(s.service), trim(s.version), trim(s.model)}
}

// labels name one series. Empty ones are left out.
type labels struct {
	source
	layer, verdict, kind, reason string
}

func (l labels) attributes() attribute.Set {
	set, _ := attribute.NewSetWithFiltered([]attribute.KeyValue{
		attribute.String("service", l.service), attribute.String("version", l.version), attribute.String("model", l.model),
		attribute.String("layer", l.layer), attribute.String("verdict", l.verdict),
		attribute.String("kind", l.kind), attribute.String("reason", l.reason),
	}, func(label attribute.KeyValue) bool { return label.Value.AsString() != "" })
	return set
}

// A counter is one metric with a capped number of series. It keeps the sums
// itself, because the metrics SDK never forgets a series that was added to, and
// versions that are long gone would use up the cap.
type counter struct {
	limit int

	lock   sync.RWMutex
	series map[labels]*series
	// named counts the series whose source is not otherSource.
	named int
}

type series struct {
	labels metric.ObserveOption
	sum    atomic.Int64
	// moved is when sweep last found that sum had changed, to swept.
	moved time.Time
	swept int64
}

func newCounter(limit int) *counter {
	return &counter{limit: limit, series: map[labels]*series{}}
}

func (c *counter) add(l labels, n int64) {
	c.lock.RLock()
	s := c.series[l]
	if s == nil {
		l.source = l.trimmed()
		s = c.series[c.capped(l)]
	}
	if s != nil {
		s.sum.Add(n)
	}
	c.lock.RUnlock()
	if s == nil {
		c.addSeries(l, n)
	}
}

// capped returns the labels under which l is counted. The caller holds the lock.
func (c *counter) capped(l labels) labels {
	if c.named >= c.limit && c.series[l] == nil {
		l.source = otherSource
	}
	return l
}

func (c *counter) addSeries(l labels, n int64) {
	c.lock.Lock()
	defer c.lock.Unlock()
	l = c.capped(l)
	if c.series[l] == nil {
		// The copies let go of the spans that the labels came from.
		l.source = source{strings.Clone(l.service), strings.Clone(l.version), strings.Clone(l.model)}
		c.series[l] = &series{labels: metric.WithAttributeSet(l.attributes())}
		if l.source != otherSource {
			c.named++
		}
	}
	c.series[l].sum.Add(n)
}

// sweep drops the series that have stood still for seriesIdleTime, if the counter is full.
func (c *counter) sweep(now time.Time) {
	c.lock.Lock()
	defer c.lock.Unlock()
	full := c.named >= c.limit
	for l, s := range c.series {
		switch sum := s.sum.Load(); {
		case sum != s.swept || s.moved.IsZero():
			s.swept, s.moved = sum, now
		case full && l.source != otherSource && now.Sub(s.moved) >= seriesIdleTime:
			delete(c.series, l)
			c.named--
		}
	}
}

func (c *counter) observe(_ context.Context, observer metric.Int64Observer) error {
	c.lock.RLock()
	defer c.lock.RUnlock()
	for _, s := range c.series {
		observer.Observe(s.sum.Load(), s.labels)
	}
	return nil
}
