PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: dist

# Each archive holds the analyzer, its shell completions, the manual, the examples and the demo.
dist: build
	rm -rf dist .build/dist
	mkdir -p dist .build/dist/shared/completions .build/dist/shared/testdata
	cp -R LICENSE README.md docs examples reports .build/dist/shared
	cp analyzer/internal/price/table.LICENSE .build/dist/shared/LICENSE.prices
	cp -R testdata/demo* .build/dist/shared/testdata
	for shell in bash zsh fish powershell; do \
		bin/spanmend completion $$shell > .build/dist/shared/completions/spanmend.$$shell || exit; done
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=spanmend_$(VERSION)_$${os}_$$arch; \
		cp -R .build/dist/shared .build/dist/$$name; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -ldflags '-s -w $(LDFLAGS)' -o .build/dist/$$name/ ./cmd/spanmend; \
	done
	go run ./internal/cmd/pack dist .build/dist/spanmend_*
