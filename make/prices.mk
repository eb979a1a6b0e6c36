# make prices rewrites the embedded price table from the latest npm package of genai-prices.
#   GENAI_PRICES_VERSION=0.1.13   takes that version
#   GENAI_PRICES=data.json        takes that file, and needs GENAI_PRICES_VERSION and GENAI_PRICES_DATE=2026-10-15
#   PRICES_OUT=prices.jsonl       writes a file for --prices instead
PRICES_OUT ?= analyzer/internal/price/table.jsonl
prices_package := @pydantic/genai-prices
prices_folder := .build/prices
prices_installed := ./$(prices_folder)/node_modules/$(prices_package)
generate_prices = go run ./analyzer/internal/price/generate -out "$(PRICES_OUT)"

.PHONY: prices
prices:
ifdef GENAI_PRICES
	$(generate_prices) -in "$(GENAI_PRICES)" -version "$(GENAI_PRICES_VERSION)" -date "$(GENAI_PRICES_DATE)"
else
	npm install --prefix $(prices_folder) --no-save --ignore-scripts --no-audit --no-fund "$(prices_package)@$(or $(GENAI_PRICES_VERSION),latest)"
	node -e 'require("$(prices_installed)").waitForUpdate().then(data => console.log(JSON.stringify(data)))' >$(prices_folder)/data.json
	version=$$(node -p 'require("$(prices_installed)/package.json").version') && \
		$(generate_prices) -in $(prices_folder)/data.json -version "$$version" -date "$$(npm view "$(prices_package)@$$version" "time[$$version]" | cut -c1-10)"
endif
