# gremlins is installed by version, so that it stays out of the go.mod that users import.
GREMLINS_VERSION := v0.6.0
GREMLINS ?= .build/gremlins-$(GREMLINS_VERSION)/gremlins

.PHONY: mutation

.build/gremlins-$(GREMLINS_VERSION)/gremlins:
	GOBIN=$(abspath $(@D)) go install github.com/go-gremlins/gremlins/cmd/gremlins@$(GREMLINS_VERSION)

# MUTATION_FILES narrows the run to some files or lines. MUTATION_FLAGS takes -dry-run and -workers N.
mutation: $(GREMLINS)
	go run ./internal/cmd/mutation -plan make/mutation.yaml -gremlins $(GREMLINS) $(MUTATION_FLAGS) $(MUTATION_FILES)
