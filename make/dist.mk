PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: dist

# Each archive holds the analyzer, its shell completions, the manual, the examples and the demo. Needs tar, zip and shasum.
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
		if [ $$os = windows ]; then (cd .build/dist && zip -qr ../../dist/$$name.zip $$name); \
		else tar -czf dist/$$name.tar.gz -C .build/dist $$name; fi; \
	done
	cd dist && shasum -a 256 spanmend_* > SHA256SUMS
