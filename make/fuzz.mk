FUZZTIME ?= 2m
FUZZ_PACKAGES ?= ./...

.PHONY: fuzz

# `make test` runs only the seeds, and the inputs under testdata/fuzz that once failed.
# By default Go shrinks each new input for up to a minute, which leaves little time for fuzzing.
fuzz:
	@set -e; for package in $$(go list -f '{{.Dir}}' $(FUZZ_PACKAGES)); do \
		for target in $$(cat $$package/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p'); do \
			echo "$$package $$target"; go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x; \
		done; \
	done
