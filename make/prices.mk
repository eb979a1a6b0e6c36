# make prices GENAI_PRICES=data.json GENAI_PRICES_VERSION=0.1.13 GENAI_PRICES_DATE=2026-10-15
# rewrites the embedded price table from the data of github.com/pydantic/genai-prices.
.PHONY: prices
prices:
	$(if $(GENAI_PRICES),,$(error set GENAI_PRICES to the JSON data of genai-prices, with GENAI_PRICES_VERSION and GENAI_PRICES_DATE))
	go run ./analyzer/internal/price/generate -in "$(GENAI_PRICES)" -version "$(GENAI_PRICES_VERSION)" \
		-date "$(GENAI_PRICES_DATE)" -out analyzer/internal/price/table.jsonl
