package repairprocessor

import (
	"context"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// Four tables of fixed size take these fractions of state.limit_mib. Conversations have the rest.
const (
	countedShare = 8
	tracesShare  = 32
	begunShare   = 64
	habitsShare  = 1024
)

// A digester is a *judge.Digester.
type digester interface {
	DigestUnder(*span.Span, digest.ParentDefaults) *digest.Digest
}

// A repairProcessor holds what batches share.
type repairProcessor struct {
	config  Config
	judge   *judge.Judge
	logger  *zap.Logger
	metrics *metrics
	// seed keeps senders from choosing ids whose hashes collide.
	seed maphash.Seed

	conversations *store
	// traces says which conversation each recent trace belongs to.
	traces *recent[traceConversation]
	// hadHistory has the conversations that have had a history, which may since have been let go.
	hadHistory *recent[struct{}]
	// habits has what the spans of each recent service have shown of it.
	habits *recent[timeline.Habits]

	// latest is the batch that last ended. It is used first, since its caches suit the next spans best. Other idle ones wait in batches.
	latest  atomic.Pointer[batch]
	batches sync.Pool

	now         func() time.Time
	newDigester func() digester

	stopSweeping context.CancelFunc
	sweeping     sync.WaitGroup
}

func newProcessor(config Config, telemetry component.TelemetrySettings) (*repairProcessor, error) {
	j, err := judge.New(config.layerSettings)
	if err != nil {
		return nil, err
	}
	limit := config.State.LimitMiB << 20
	tables := limit/countedShare + limit/tracesShare + limit/begunShare + limit/habitsShare
	p := &repairProcessor{
		config: config, judge: j, logger: telemetry.Logger, seed: maphash.MakeSeed(),
		conversations: newStore(limit-tables, config.State.ConversationLimitKiB<<10, config.State.Timeout),
		traces:        newRecent[traceConversation](limit / tracesShare),
		hadHistory:    newRecent[struct{}](limit / begunShare),
		habits:        newRecent[timeline.Habits](limit / habitsShare),
		now:           time.Now,
		newDigester:   func() digester { return j.NewDigester() },
		stopSweeping:  func() {},
	}
	p.batches.New = func() any { return &batch{repairProcessor: p} }
	p.metrics, err = newMetrics(telemetry, config.Metrics, newRecent[counted](limit/countedShare), p.conversations, tables)
	return p, err
}

// start begins to sweep, so that state is let go even when no spans arrive.
func (p *repairProcessor) start(context.Context, component.Host) error {
	ctx, cancel := context.WithCancel(context.Background())
	p.stopSweeping = cancel
	p.sweeping.Go(func() {
		for ticks := time.Tick(min(p.config.State.Timeout, time.Minute)); ; {
			select {
			case <-ticks:
				p.conversations.sweep(p.now())
				p.metrics.sweep(p.now())
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}

func (p *repairProcessor) shutdown(context.Context) error {
	p.stopSweeping()
	p.sweeping.Wait()
	p.metrics.Shutdown()
	return nil
}

// processTraces annotates the spans in place. It never returns an error.
func (p *repairProcessor) processTraces(ctx context.Context, traces ptrace.Traces) (ptrace.Traces, error) {
	b := p.latest.Swap(nil)
	if b == nil {
		b = p.batches.Get().(*batch)
	}
	if !b.try(func() { b.process(ctx, traces) }) {
		p.metrics.ProcessorRepairFaults.Add(ctx, 1)
	} else if idle := p.latest.Swap(b); idle != nil {
		p.batches.Put(idle)
	}
	return traces, nil
}
