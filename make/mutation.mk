# gremlins is installed by version, so that it stays out of the go.mod that users import.
GREMLINS_VERSION := v0.6.0
GREMLINS := .build/gremlins-$(GREMLINS_VERSION)/gremlins
MUTATION_PACKAGES ?= ./layers/plan

.PHONY: mutation

$(GREMLINS):
	GOBIN=$(abspath $(@D)) go install github.com/go-gremlins/gremlins/cmd/gremlins@$(GREMLINS_VERSION)

# gremlins derives its timeout from one run of the tests, which must therefore not come from Go's cache.
mutation: $(GREMLINS)
	set -e; for package in $(MUTATION_PACKAGES); do \
		GOFLAGS='$(GOFLAGS) -count=1' $(GREMLINS) unleash $$package --timeout-coefficient 10 $(MUTATION_FLAGS); done
