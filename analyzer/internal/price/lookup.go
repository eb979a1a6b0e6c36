package price

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/internal/lazy"
)

//go:embed table.jsonl
var tableText string

// A priceList is the embedded table, or one from a file.
type priceList struct{ *catalog.Catalog }

// embedded decodes and compiles nothing before a look-up needs it.
var embedded = sync.OnceValue(func() *priceList { return &priceList{catalog.Read(tableText)} })

// providerAliases maps names that instrumentations use, and the table's own rules miss, to its ids.
var providerAliases = map[string]string{
	"gcp.gen_ai": "google", "x_ai": "x-ai", "aws_bedrock": "aws",
	"azure.ai.inference": "azure", "az.ai.inference": "azure", "az.ai.agents": "azure",
	"fireworks_ai": "fireworks", "togetherai": "together", "zhipu": "zhipuai",
}

// AnyProvider is the provider of a call that prices a model as its maker sells it, or as the provider does that comes before a slash in its name.
const AnyProvider = "litellm"

// frameworks are values of the provider attribute that name a client library, and so do not say who served the call.
var frameworks = map[string]bool{"": true, "litellm": true, "langchain": true, "strands-agents": true, "gcp.vertex.agent": true}

// openAIEmbeddings are models that the table's rule for OpenAI's own misses, and whose spans often name no provider.
var openAIEmbeddings = catalog.Match{Regex: "^text-embedding-(3-|ada-)"}

// find returns the provider and model that price a call, or nil. Names are in lower case.
func (l *priceList) find(provider, model, server string) (*catalog.Provider, *catalog.Model) {
	// A known API's address outranks the provider's name, which is often only that of the client library.
	if host := l.byServer(server); host != nil {
		return host, l.modelOf(host, model)
	}
	if !frameworks[provider] {
		named := l.byName(provider)
		if named == nil {
			return nil, nil
		}
		found := l.modelOf(named, model)
		// Azure sells OpenAI's models at OpenAI's prices, and others at its own.
		if found == nil && provider == "azure.ai.openai" {
			named = l.byID("azure")
			found = l.modelOf(named, model)
		}
		// OpenAI's client is also used for other makers' APIs. At an unknown address the model may be self-hosted.
		if found != nil || named.ID != "openai" || server != "" {
			return named, found
		}
	}
	maker := l.first(func(s *catalog.Provider) bool {
		return s.Makes.Holds(model) || s.ID == "openai" && openAIEmbeddings.Holds(model)
	})
	prefix, rest, hasPrefix := strings.Cut(model, "/")
	switch named := l.byName(prefix); {
	case hasPrefix && named != nil && provider != "" && frameworks[provider]:
		return named, l.modelOf(named, rest)
	case hasPrefix && named != nil:
		// Only a framework routes by the prefix. Elsewhere "google/gemma-3" is a name under which any host may serve the model.
		return maker, maker.Model(model)
	case maker == nil:
		return nil, nil
	}
	return maker, l.modelOf(maker, model)
}

func (l *priceList) first(holds func(*catalog.Provider) bool) *catalog.Provider {
	for _, s := range l.Providers {
		if holds(s) {
			return s
		}
	}
	return nil
}

func (l *priceList) byID(id string) *catalog.Provider {
	return l.first(func(s *catalog.Provider) bool { return s.ID == id })
}

func (l *priceList) byName(name string) *catalog.Provider {
	if id, ok := providerAliases[name]; ok {
		name = id
	}
	if s := l.byID(name); s != nil {
		return s
	}
	if s := l.first(func(s *catalog.Provider) bool { return s.Names.Holds(name) }); s != nil {
		return s
	}
	// The Vercel AI SDK writes "groq.chat".
	if head, _, ok := strings.Cut(name, "."); ok {
		return l.byName(head)
	}
	return nil
}

func (l *priceList) byServer(server string) *catalog.Provider {
	if server == "" {
		return nil
	}
	if !strings.Contains(server, "://") {
		server = "https://" + strings.TrimSuffix(server, ":443")
	}
	return l.first(func(s *catalog.Provider) bool { return s.URLs.Holds(server) })
}

var compactDate = lazy.Regexp(`-(20\d\d)(0[1-9]|1[0-2])([0-3]\d)\b`)

// modelOf returns a provider's entry for a model, under the name as given or else without its prefixes and with a dashed date.
func (l *priceList) modelOf(s *catalog.Provider, model string) *catalog.Model {
	plain := model
	if prefix, rest, ok := strings.Cut(model, "/"); ok && l.byName(prefix) == s {
		plain = rest
	}
	// Google's resource names, and Bedrock's ARNs of public models, end in the model's id.
	for _, marker := range []string{"models/", ":foundation-model/", ":inference-profile/"} {
		if _, id, ok := strings.Cut(plain, marker); ok {
			plain = id
		}
	}
	for _, name := range []string{model, plain, compactDate().ReplaceAllString(plain, "-$1-$2-$3")} {
		for _, id := range append([]string{s.ID}, s.Resells...) {
			if found := l.byID(id).Model(name); found != nil && id == s.ID {
				return found
			} else if found != nil {
				// A reseller has service tiers of its own.
				return &catalog.Model{ID: found.ID, Window: found.Window, Periods: found.Periods}
			}
		}
	}
	return nil
}
