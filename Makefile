# -trimpath lets the analyzer, the tests and the collector share one build cache.
export GOFLAGS := $(GOFLAGS) -trimpath

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS = -X github.com/spanmend/spanmend/internal/release.version=$(VERSION)

.PHONY: build test lint clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/spanmend ./cmd/spanmend

# RACE=-race needs a C compiler.
test:
	go test $(RACE) ./...

lint:
	go vet -tags e2e ./...
	golangci-lint run

clean:
	rm -rf bin dist .build

include make/*.mk
