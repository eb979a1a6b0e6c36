package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// Extras is what bears on a call's price beside its counts of text and audio. Few calls have any.
// A count of 0 is left unknown. Its JSON is stored in attributes and exports.
type Extras struct {
	// AnsweredTier is the service tier that the response names, and AskedTier that of the request where the response names none.
	AnsweredTier string `json:"service_tier,omitempty"`
	AskedTier    string `json:"requested_service_tier,omitempty"`
	Image        Medium `json:"image,omitzero"`
	Video        Medium `json:"video,omitzero"`

	WebSearches      count.Count `json:"web_search,omitzero"`
	FileSearches     count.Count `json:"file_search,omitzero"`
	CodeExecutions   count.Count `json:"code_execution,omitzero"`
	ImageGenerations count.Count `json:"image_generation,omitzero"`
}

// TierOnly returns the extras of another request at the same service tier. e may be nil.
func (e *Extras) TierOnly() *Extras {
	if e == nil {
		return nil
	}
	return &Extras{AnsweredTier: e.AnsweredTier, AskedTier: e.AskedTier}
}

// A Medium is the parts of a call's input, cache reads and output that are of one kind other than text.
type Medium struct {
	Input     count.Count `json:"input_tokens,omitzero"`
	CacheRead count.Count `json:"cache_read_tokens,omitzero"`
	Output    count.Count `json:"output_tokens,omitzero"`
}

// The service tiers that have a meaning of their own here. Any other keeps the provider's name for it, in lower case.
const (
	TierStandard = "standard"
	TierFast     = "fast"
)

// Counters lists the counts, for work that treats them all alike.
func (e *Extras) Counters() [10]*count.Count {
	return [...]*count.Count{
		&e.Image.Input, &e.Image.CacheRead, &e.Image.Output, &e.Video.Input, &e.Video.CacheRead, &e.Video.Output,
		&e.WebSearches, &e.FileSearches, &e.CodeExecutions, &e.ImageGenerations,
	}
}

// Tier returns the service tier that a call is billed at. Its Extras may be nil.
func (e *Extras) Tier() string {
	if e == nil {
		return TierStandard
	}
	return cmp.Or(e.AnsweredTier, e.AskedTier, TierStandard)
}

// standardOnly is what most responses of OpenAI and Anthropic say. It is kept, since it outranks another record's request.
var standardOnly = &Extras{AnsweredTier: TierStandard}

// Kept returns e as a Usage holds it, which is nil if it says nothing.
func (e Extras) Kept() *Extras {
	if e == (Extras{}) {
		return nil
	}
	if e.AnsweredTier != "" || e.AskedTier == TierStandard {
		e.AskedTier = ""
	}
	for _, counter := range e.Counters() {
		if counter.Value() == 0 {
			*counter = count.Count{}
		}
	}
	switch e {
	case Extras{}:
		return nil
	case *standardOnly:
		return standardOnly
	}
	return new(e)
}

// merged returns what two records of one call say together. Either may be nil.
func (e *Extras) merged(other *Extras) *Extras {
	if e == nil || other == nil || e == other {
		return cmp.Or(e, other)
	}
	both, theirs := *e, other.Counters()
	both.AnsweredTier, both.AskedTier = tellingTier(e.AnsweredTier, other.AnsweredTier), tellingTier(e.AskedTier, other.AskedTier)
	for i, counter := range both.Counters() {
		*counter = counter.Larger(*theirs[i])
	}
	return both.Kept()
}

// tellingTier chooses, whatever their order, between two names for one call's tier. Clients fill in the standard one unasked.
func tellingTier(a, b string) string {
	switch {
	case a == TierStandard:
		return cmp.Or(b, a)
	case b == TierStandard:
		return cmp.Or(a, b)
	}
	return max(a, b)
}

// limitTierBytes is the most of a tier's name that is kept.
const limitTierBytes = 32

// tierOf returns the tier that a provider's word stands for, or "" if it leaves the choice open.
func (r *Reader) tierOf(word string) string {
	if word == "" {
		return ""
	}
	// Python may write an enum's type before its name.
	name := strings.ToLower(word[strings.LastIndexByte(word, '.')+1:])
	switch name = strings.TrimPrefix(strings.TrimPrefix(name, "on_demand_"), "service_tier_"); name {
	case "default", TierStandard, "standard_only", "on_demand":
		return TierStandard
	case "auto", "null", "none", "unspecified", "traffic_type_unspecified":
		return ""
	}
	if r.masks.isPlaceholder(word) {
		return ""
	}
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), limitTierBytes)], ""))
}

// tierIn returns the tier that a request, a response or its usage names. Bedrock's is in an object.
func (r *Reader) tierIn(v rawjson.Value) string {
	return r.tierOf(cmp.Or(v.Str(), v.Get("type").Str()))
}

func (r *Reader) noteTier(tier string) {
	r.stated.AnsweredTier = tellingTier(r.stated.AnsweredTier, tier)
}

// readExtras reads the tier and the searches that a response, a chunk of one or a usage object states.
func (r *Reader) readExtras(v rawjson.Value) {
	for key, member := range v.Members() {
		switch key {
		case "service_tier", "serviceTier", "traffic_type", "trafficType":
			r.noteTier(r.tierIn(member))
		case "speed":
			if member.Str() == TierFast {
				r.noteTier(TierFast)
			}
		case "server_tool_use", "prompt_tokens_details": // The second is where LiteLLM counts Gemini's.
			r.stated.WebSearches = r.stated.WebSearches.Larger(countOf(member.Get("web_search_requests")))
		case "input_token_details": // LangChain counts the input under its tier's name.
			for _, tier := range [...]string{"priority", "flex"} {
				if member.Get(tier).Set() {
					r.noteTier(tier)
				}
			}
		case "candidates":
			r.readExtras(member.Head())
		case "groundingMetadata", "grounding_metadata":
			r.stated.WebSearches = r.stated.WebSearches.Larger(distinctQueries(member.Any("webSearchQueries", "web_search_queries")))
		}
	}
}

// distinctQueries counts Google's searches as it bills them.
func distinctQueries(list rawjson.Value) count.Count {
	var queries []string
	for query := range list.Elements() {
		if query.Str() != "" {
			queries = append(queries, query.Str())
		}
	}
	if slices.Sort(queries); queries == nil {
		return count.Count{}
	}
	return count.Of(int64(len(slices.Compact(queries))))
}

// extras returns what the span's attributes, the provider's bodies and the reply say, apart from the counts of media.
func (r *Reader) extras() *Extras {
	a := &r.attributes
	r.noteTier(r.tierOf(a.text("openai.response.service_tier", "gen_ai.openai.response.service_tier", "anthropic.response.service_tier",
		"gen_ai.response.service_tier", "gen_ai.usage.service_tier")))
	e := r.stated
	e.AskedTier = cmp.Or(e.AskedTier, r.tierOf(a.text("openai.request.service_tier", "gen_ai.openai.request.service_tier",
		"anthropic.request.service_tier", "gen_ai.request.service_tier")))
	// The provider's own count leaves out the searches that failed, which are not billed.
	searches := e.WebSearches.Or(a.count("gen_ai.usage.details.web_search_requests", "anthropic.usage.server_tool_use.web_search_requests"))
	r.countServerTools(&e)
	e.WebSearches = searches.Or(e.WebSearches)
	return e.Kept()
}
