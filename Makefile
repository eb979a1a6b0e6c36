# -trimpath lets the analyzer, the tests and the collector share one build cache.
export GOFLAGS := $(GOFLAGS) -trimpath

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS = -X github.com/spanmend/spanmend/internal/release.version=$(VERSION)

# The packages in whose code or tests a goroutine starts or a pointer is converted, and the two that run them all.
# In the others the race detector has nothing to find.
RACE_PACKAGES ?= $(sort ./analyzer/ ./cmd/spanmend/ $(dir $(shell \
	grep -rlE --include='*.go' '^[[:space:]]*go [[:alnum:]_.]+[()]|\.(Go|Parallel|AfterFunc)[()]|parallel\.Do[()]|unsafe\.(Pointer|String|Slice)' \
	./analyzer ./cmd ./internal ./layers ./processor)))

.PHONY: build test race race-compile lint clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/spanmend ./cmd/spanmend

# Vet is left to lint. RACE=-race puts every test under the race detector.
test:
	go test -vet=off $(RACE) ./...

# Needs a C compiler. The tests that -short leaves out or shrinks run whole under `make test`.
race:
	go test -vet=off -race -short $(RACE_PACKAGES)

race-compile:
	go list -export -test -race $(RACE_PACKAGES) >/dev/null

lint:
	go vet -tags e2e ./...
	golangci-lint run

clean:
	rm -rf bin dist .build

include make/*.mk
