RELEASE_REPORT = bin/spanmend compare testdata/demo/before.jsonl.zst testdata/demo/after.jsonl.zst --config testdata/demo-gate.yaml --pair-by task.id
# Keeps a report's title, its per-layer table and how to reproduce it, and fails if there is no such table.
LAYER_TABLE = awk '/^\#\# /{ skip = !/Usability by layer|How to reproduce/; found += /by layer/ } !skip; END { exit !found }'

.PHONY: reports demo

# A fixed version keeps the reports the same from one commit to the next.
reports: VERSION = demo
reports: build
	mkdir -p reports
	$(RELEASE_REPORT) --format html > reports/release.html
	$(RELEASE_REPORT) --format markdown > reports/release.md
	bin/spanmend analyze testdata/demo --config testdata/demo.yaml --format markdown | $(LAYER_TABLE) > reports/usability.md

demo:
	go test ./internal/synth -run TheDemoArchive -update
