# What `make mutation` breaks. docs/testing.md describes the fields.

# The gate.
- file: analyzer/internal/gate/gate.go
  mutators: &thresholds [conditionals-negation, conditionals-boundary, invert-logical]
- file: analyzer/internal/gate/doubts.go
  mutators: *thresholds
  equivalent:
    "conditionals-boundary in samplingDoubts: if run.SampleRate > 0 && run.SampleRate «<» 1 {":
      Either branch records a rate of 1 as 1.

# Cumulative usage.
- file: analyzer/internal/ledger/turns.go
  mutators: &logic [conditionals-negation, invert-logical]
- file: analyzer/internal/ledger/reconcile.go
  mutators: *logic
- file: analyzer/internal/totals/sum.go
  mutators: &sums [conditionals-negation, arithmetic-base, invert-assignments, invert-logical]
- file: analyzer/internal/totals/totals.go
  mutators: *sums

# Counting once.
- file: analyzer/internal/ingest/twins.go
  mutators: *logic
- file: analyzer/internal/ingest/parents.go
  mutators: *logic
- file: internal/judge/twins.go
  mutators: *logic
  tests: [./internal/judge -run Twin|Merge, ./internal/judge]
  equivalent:
    "invert-logical in anonymousAlike: return a.scopes[0] == 0 «&&» b.scopes[0] == 0 && a.output.Known() && b.output.Known() &&":
      Where only one record names its instrumentation, they count as the work of two before this is asked.

# The layers' reject conditions.
- file: layers/tool/tool.go
  mutators: &verdicts [conditionals-negation, drop-terms]
- file: layers/tool/call.go
  mutators: *verdicts
- file: layers/tool/storm.go
  mutators: *verdicts
- file: layers/internal/mend/mend.go
  mutators: *verdicts
  tests: [./layers/tool, ./layers/output, ./layers/internal/mend]
- file: layers/internal/mend/evidence.go
  mutators: &conditions [conditionals-negation]
  tests: [./layers/tool, ./layers/output]
- file: layers/output/output.go
  mutators: *verdicts
- file: layers/plan/plan.go
  mutators: *conditions
- file: layers/plan/tracker.go
  mutators: *verdicts
- file: layers/reasoning/reasoning.go
  mutators: *conditions
- file: layers/reasoning/tracker.go
  mutators: *verdicts
- file: layers/approval/approval.go
  mutators: *verdicts
- file: layers/retrieval/retrieval.go
  mutators: *verdicts
- file: layers/memory/memory.go
  mutators: *verdicts
- file: layers/code/code.go
  mutators: *verdicts
- file: layers/code/envelope.go
  mutators: &terms [drop-terms]
- file: layers/code/match.go
  mutators: *verdicts
- file: layers/code/workspace.go
  mutators: *verdicts
- file: layers/contextbudget/contextbudget.go
  mutators: *verdicts
- file: layers/contextbudget/text.go
  mutators: *terms

# Where the judge and the processor lack the evidence for a verdict.
- file: internal/judge/approval.go
  mutators: *terms
- file: internal/judge/code.go
  mutators: *terms
- file: internal/judge/context.go
  mutators: *terms
- file: internal/judge/digester.go
  mutators: *terms
- file: internal/judge/exchange.go
  mutators: *terms
- file: internal/judge/history.go
  mutators: *terms
- file: internal/judge/hole.go
  mutators: *logic
- file: internal/judge/memory.go
  mutators: *terms
- file: internal/judge/output.go
  mutators: *terms
- file: internal/judge/plan.go
  mutators: *terms
- file: internal/judge/reasoning.go
  mutators: *terms
- file: internal/judge/recorded.go
  mutators: *terms
- file: internal/judge/retrieval.go
  mutators: *terms
  equivalent:
    "drop-terms in digest: «!recorded.Results.Known()»":
      The readers name a loss wherever the results are unknown, and no results are too few, so the next step gives the same answer.
- file: internal/judge/shared.go
  mutators: *terms
- file: internal/judge/tool.go
  mutators: *terms
- file: processor/repairprocessor/batch.go
  mutators: *terms
  # Mutants are built without the optimisations that spare the allocations.
  tests: &processor [./processor/repairprocessor -skip NoAllocation]
  equivalent:
    'drop-terms in write: «it.unjudged == ""» && !b.survives(func() { b.attributes = it.digest.AppendAttributes(b.attributes[:0]) })':
      It only spares the work of listing attributes that an unjudged span is never given.
- file: processor/repairprocessor/metrics.go
  mutators: *terms
  tests: *processor
