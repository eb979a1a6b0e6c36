# apidiff is installed by version, so that it stays out of the go.mod that users import.
APIDIFF_VERSION := v0.0.0-20260908205506-85c1c2202aba
APIDIFF := .build/apidiff-$(APIDIFF_VERSION)/apidiff
API_RECORD := testdata/released/api.gz
MODULE := github.com/spanmend/spanmend

# Some fields of repairprocessor.Config have internal types, which may move or be renamed.
# apidiff reports that as a change. The processor's released_test.go guards what users can do with those fields.
INTERNAL_TYPE_MOVED := ^- \./processor/repairprocessor\.Config\.[A-Za-z]*: changed from (\[\])?$(MODULE)/internal/.* to (\[\])?$(MODULE)/internal/

.PHONY: api api-record

$(APIDIFF):
	GOBIN=$(abspath $(@D)) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

# apidiff prints the incompatible changes, and exits with 0 all the same.
api: $(APIDIFF) ## Fail if the public Go packages break a user of the last release
	gzip -dc $(API_RECORD) > .build/api
	$(APIDIFF) -m -incompatible .build/api $(MODULE) > .build/api.txt 2>&1 || echo apidiff failed >> .build/api.txt
	! grep -Ev -e '^Ignoring internal package' -e '$(INTERNAL_TYPE_MOVED)' .build/api.txt

api-record: $(APIDIFF) ## Record the API, at a release
	$(APIDIFF) -m -w .build/api $(MODULE)
	gzip -9nc .build/api > $(API_RECORD)
