# ARCHIVE names a file of plain OTLP/JSON lines to compare on. Without it the conversations are scripted.
ARCHIVE ?=
# BASE names another build of spanmend, whose CPU time and peak memory are printed beside this one's.
BASE ?=

.PHONY: bench bench-analyzer

bench: bench-analyzer bench-collector
bench: export SPANMEND_BENCH_ARCHIVE = $(abspath $(ARCHIVE))

# Needs duckdb on the path, and 6 GB of temporary space.
bench-analyzer: build
	go run ./internal/cmd/bench -archive '$(ARCHIVE)' -base '$(BASE)'
