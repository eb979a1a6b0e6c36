package repairprocessor

import (
	"context"
	"hash/maphash"
	"runtime"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/schemabudget"
	"github.com/spanmend/spanmend/internal/span"
)

// Four tables of recent hashes, the compiled schemas and the caches of
// the batches take these fractions of state.limit_mib. Conversations have the rest.
const (
	countedShare = 8
	tracesShare  = 32
	begunShare   = 64
	habitsShare  = 1024
	schemasShare = 8
	batchesShare = 8
)

// leastBatchBytes is what a batch's caches need to be of use on long histories. Fewer batches are kept rather than smaller ones.
const leastBatchBytes = 8 << 20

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

	// idle has the batches that have ended, with their caches. The last is used first, since they suit the next spans best.
	// Its capacity is how many the limit has room for.
	idle     []*batch
	idleLock sync.Mutex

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
	reserved := limit/countedShare + limit/tracesShare + limit/begunShare + limit/habitsShare + limit/schemasShare + limit/batchesShare
	batches := min(max(1, limit/batchesShare/leastBatchBytes), 2*runtime.GOMAXPROCS(0))
	p := &repairProcessor{
		config: config, judge: j, logger: telemetry.Logger, seed: maphash.MakeSeed(),
		conversations: newStore(limit-reserved, config.State.ConversationLimitKiB<<10, config.State.Timeout),
		traces:        newRecent[traceConversation](limit / tracesShare),
		hadHistory:    newRecent[struct{}](limit / begunShare),
		habits:        newRecent[timeline.Habits](limit / habitsShare),
		now:           time.Now,
		newDigester:   func() digester { return j.NewDigesterWithin(limit / batchesShare / batches) },
		idle:          make([]*batch, 0, batches),
		stopSweeping:  func() {},
	}
	p.metrics, err = newMetrics(telemetry, config.Metrics, newRecent[counted](limit/countedShare), p.conversations, reserved)
	return p, err
}

// start sets the limit of the compiled schemas and begins to sweep, so that state is let go even when no spans arrive.
func (p *repairProcessor) start(context.Context, component.Host) error {
	ctx, cancel := context.WithCancel(context.Background())
	p.stopSweeping = cancel
	revoke := schemabudget.Grant(p.config.State.LimitMiB << 20 / schemasShare)
	p.sweeping.Go(func() {
		defer revoke()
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
	b := p.takeBatch()
	if !b.try(func() { b.process(ctx, traces) }) {
		p.metrics.ProcessorRepairFaults.Add(ctx, 1)
		return traces, nil
	}
	p.idleLock.Lock()
	defer p.idleLock.Unlock()
	if len(p.idle) < cap(p.idle) {
		p.idle = append(p.idle, b)
	}
	return traces, nil
}

// takeBatch returns an idle batch, or else a new one.
func (p *repairProcessor) takeBatch() *batch {
	p.idleLock.Lock()
	defer p.idleLock.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return &batch{repairProcessor: p, texts: repeatedTexts{}, grouper: grouper{lasts: map[uint64]*item{}}}
	}
	b := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return b
}
