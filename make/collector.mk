# The collector, the processor's generated code, and the tests that run the built collector.

# The builder is run by version, so that it stays out of the go.mod that users import.
BUILDER := go.opentelemetry.io/collector/cmd/builder@v0.165.0

.PHONY: collector generate e2e soak bench-collector

# The builder only writes the sources. Compiling them here links nothing when the binary is current.
.build/collector/go.sum: builder-config.yaml go.mod
	mkdir -p .build/collector
	go run $(BUILDER) --config builder-config.yaml --skip-compilation
	touch $@

collector: .build/collector/go.sum ## Build bin/otelcol-spanmend
	go build -C .build/collector -mod=mod -trimpath -ldflags='-s -w' -o $(CURDIR)/bin/otelcol-spanmend .

generate: ## Write the processor's generated code and metric docs from metadata.yaml
	go generate ./processor/...

e2e: build collector ## Test the built collector on loopback
	go test -vet=off -tags e2e -count=1 -timeout 15m ./e2e/...

soak: collector ## Send a million spans through the built collector
	SPANMEND_SOAK=1 go test -tags e2e -count=1 -timeout 30m -run Soak -v ./e2e

bench-collector: collector ## Measure the processor against pdata, and the built collector with and without it
	go test -tags e2e -run '^$$' -bench AgainstPdata -benchtime 10x ./e2e
	go test -run '^$$' -bench OtherSpans ./processor/repairprocessor
	go test -tags e2e -run '^$$' -bench Collector -benchtime 5x ./e2e
