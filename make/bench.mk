# ARCHIVE names a file of plain OTLP/JSON lines to compare on. Without it the conversations are scripted.
ARCHIVE ?=
# BASE names another build of spanmend, whose CPU time and peak memory are printed beside this one's.
BASE ?=

# CALLS is the size of bench-memory's input, which has four other spans for each call.
CALLS ?= 5000000

# SPANS is the size of bench-clickhouse's table.
SPANS ?= 20000000

.PHONY: bench bench-analyzer bench-memory bench-clickhouse

bench: bench-analyzer bench-collector
bench-analyzer bench-collector: export SPANMEND_BENCH_ARCHIVE = $(abspath $(ARCHIVE))
bench-analyzer: export SPANMEND_BENCH_BASE = $(abspath $(BASE))

# Needs duckdb on the path, and 6 GB of temporary space.
bench-analyzer: build
	go test -tags e2e -run '^$$' -bench '^BenchmarkAnalyzer' -benchtime 15x -timeout 1h ./e2e
	go test -tags e2e -run '^$$' -bench LargeArchive -benchtime 3x -timeout 1h ./e2e

# Needs 15 GB of temporary space at the full size.
bench-memory: build
	SPANMEND_BENCH_CALLS=$(CALLS) go test -tags e2e -run '^$$' -bench MemoryBudget -benchtime 1x -timeout 3h ./e2e

# Needs the servers that docs/clickhouse.md describes.
bench-clickhouse: build collector
	SPANMEND_BENCH_SPANS=$(SPANS) go test -tags e2e -run '^$$' -bench ClickHouse -benchtime 1x -timeout 3h -v ./e2e
