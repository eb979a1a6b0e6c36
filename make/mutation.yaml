# What `make mutation` breaks. docs/testing.md describes the fields.

# The gate.
- file: analyzer/internal/gate/gate.go
  mutators: &thresholds [conditionals-negation, conditionals-boundary]
- file: analyzer/internal/gate/doubts.go
  mutators: *thresholds
  equivalent:
    "conditionals-boundary in samplingDoubts: if run.SampleRate > 0 && run.SampleRate «<» 1 {":
      Either branch records a rate of 1 as 1.

# Cumulative usage.
- file: analyzer/internal/ledger/turns.go
  mutators: &conditions [conditionals-negation]
- file: analyzer/internal/ledger/reconcile.go
  mutators: *conditions
- file: analyzer/internal/totals/sum.go
  mutators: &sums [conditionals-negation, arithmetic-base, invert-assignments]
- file: analyzer/internal/totals/totals.go
  mutators: *sums

# Counting once.
- file: analyzer/internal/ingest/twins.go
  mutators: *conditions
- file: analyzer/internal/ingest/parents.go
  mutators: *conditions
- file: internal/judge/twins.go
  mutators: *conditions
  tests: [./internal/judge -run Twin|Merge, ./internal/judge]

# The layers' reject conditions.
- file: layers/tool/tool.go
  mutators: *conditions
- file: layers/tool/call.go
  mutators: *conditions
- file: layers/tool/storm.go
  mutators: *conditions
- file: layers/internal/mend/mend.go
  mutators: *conditions
  tests: [./layers/tool, ./layers/output]
- file: layers/internal/mend/evidence.go
  mutators: *conditions
  tests: [./layers/tool, ./layers/output]
- file: layers/output/output.go
  mutators: *conditions
- file: layers/plan/plan.go
  mutators: *conditions
- file: layers/plan/tracker.go
  mutators: *conditions
- file: layers/reasoning/reasoning.go
  mutators: *conditions
- file: layers/reasoning/tracker.go
  mutators: *conditions
- file: layers/approval/approval.go
  mutators: *conditions
- file: layers/retrieval/retrieval.go
  mutators: *conditions
- file: layers/memory/memory.go
  mutators: *conditions
- file: layers/code/code.go
  mutators: *conditions
- file: layers/code/match.go
  mutators: *conditions
- file: layers/code/workspace.go
  mutators: *conditions
- file: layers/contextbudget/contextbudget.go
  mutators: *conditions
