RELEASE_REPORT = bin/spanmend compare testdata/demo/before.jsonl.zst testdata/demo/after.jsonl.zst --config testdata/demo-gate.yaml --pair-by task.id

.PHONY: reports demo

# A fixed version keeps the reports the same from one commit to the next.
reports: VERSION = demo
reports: build
	$(RELEASE_REPORT) --format html > reports/release.html
	$(RELEASE_REPORT) --format markdown > reports/release.md
	bin/spanmend analyze testdata/demo/after.jsonl.zst --config testdata/demo.yaml --format markdown > reports/usability.md

demo:
	go run ./internal/cmd/demo testdata/demo
