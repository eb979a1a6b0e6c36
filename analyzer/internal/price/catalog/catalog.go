// Package catalog is a price table and the two formats that hold one: the JSON data
// of genai-prices (upstream.go), and the lines that the generator makes of it (jsonl.go).
package catalog

import "time"

// A Catalog is the whole table. Where several rules hold, the first one wins.
type Catalog struct {
	Source string `json:"source"`
	// Date is the day on which the source was published, or "" if that is not known.
	Date      string      `json:"date"`
	Providers []*Provider `json:"-"`
}

// A Provider sells models.
type Provider struct {
	ID string `json:"id"`
	// Names recognises other names of the provider, URLs its API, and Makes the models that it makes.
	Names *Match `json:"names,omitempty"`
	URLs  *Match `json:"urls,omitempty"`
	Makes *Match `json:"makes,omitempty"`
	// Resells lists the providers whose prices apply to models that it does not list.
	Resells []string `json:"resells,omitempty"`
	// Models returns its models. Read decodes them only for the providers that are asked.
	Models func() []Model `json:"-"`
}

// A Model is the prices of every name that Match recognises.
type Model struct {
	ID     string `json:"id"`
	Match  Match  `json:"match"`
	Window int64  `json:"window,omitempty"`
	// Periods has the standard prices.
	Periods Periods `json:"periods"`
	// ServiceTiers has, by a tier's name, the prices that replace those. Any that a tier does not state stays standard.
	ServiceTiers map[string]Periods `json:"service_tiers,omitempty"`
}

// Periods are prices over time. The last that holds at a time wins.
type Periods []Period

// A Period is prices with the times at which they hold.
type Period struct {
	From  time.Time `json:"from,omitzero"`
	Daily *Daily    `json:"daily,omitempty"`
	// Input, Output and the rest are dollars for a million tokens; nil is a price that is not stated.
	Input          *Price `json:"input,omitempty"`
	Output         *Price `json:"output,omitempty"`
	Reasoning      *Price `json:"reasoning,omitempty"`
	CacheRead      *Price `json:"cache_read,omitempty"`
	CacheWrite     *Price `json:"cache_write,omitempty"`
	CacheWrite1h   *Price `json:"cache_write_1h,omitempty"`
	AudioInput     *Price `json:"audio_input,omitempty"`
	AudioCacheRead *Price `json:"audio_cache_read,omitempty"`
	AudioOutput    *Price `json:"audio_output,omitempty"`
	ImageInput     *Price `json:"image_input,omitempty"`
	ImageCacheRead *Price `json:"image_cache_read,omitempty"`
	ImageOutput    *Price `json:"image_output,omitempty"`
	VideoInput     *Price `json:"video_input,omitempty"`
	VideoOutput    *Price `json:"video_output,omitempty"`
	// WebSearch and the other server tools are dollars for a thousand uses, and Requests for a thousand requests.
	WebSearch       *Price  `json:"web_search,omitempty"`
	FileSearch      *Price  `json:"file_search,omitempty"`
	CodeExecution   *Price  `json:"code_execution,omitempty"`
	ImageGeneration *Price  `json:"image_generation,omitempty"`
	Requests        float64 `json:"requests,omitempty"`
}

// Units names each price of a Period: its key here and in the user's config, and that in genai-prices, if it has one.
var Units = [...]struct{ Key, upstream string }{
	{"input", "input_mtok"}, {"output", "output_mtok"}, {"reasoning", "output_reasoning_mtok"},
	{"cache_read", "cache_read_mtok"}, {"cache_write", "cache_write_mtok"}, {"cache_write_1h", "cache_write_1h_mtok"},
	{"audio_input", "input_audio_mtok"}, {"audio_cache_read", "cache_audio_read_mtok"}, {"audio_output", "output_audio_mtok"},
	{"image_input", "input_image_mtok"}, {"image_cache_read", "cache_image_read_mtok"}, {"image_output", "output_image_mtok"},
	{"video_input", "input_video_mtok"}, {"video_output", "output_video_mtok"},
	{"web_search", "web_searches_kcount"}, {"file_search", "storage_searches_kcount"}, {"code_execution", ""}, {"image_generation", ""},
}

// Prices lists the prices in the order of Units.
func (p *Period) Prices() [len(Units)]**Price {
	return [...]**Price{
		&p.Input, &p.Output, &p.Reasoning, &p.CacheRead, &p.CacheWrite, &p.CacheWrite1h, &p.AudioInput, &p.AudioCacheRead, &p.AudioOutput,
		&p.ImageInput, &p.ImageCacheRead, &p.ImageOutput, &p.VideoInput, &p.VideoOutput, &p.WebSearch, &p.FileSearch, &p.CodeExecution, &p.ImageGeneration,
	}
}

// Daily is a window of each day, in seconds after 00:00 UTC. It includes Start and excludes End.
type Daily struct {
	Start int `json:"start"`
	End   int `json:"end"`
	// WeekdaysFrom, if set, is the time from which the window skips Saturdays and Sundays.
	WeekdaysFrom time.Time `json:"weekdays_from,omitzero"`
}

// A Price is a base rate with the rates that replace it for long prompts.
type Price struct {
	Base float64 `json:"base"`
	// Tiers are in rising order of Start.
	Tiers []Tier `json:"tiers,omitempty"`
}

// A Tier reprices a whole call whose input is strictly above Start.
type Tier struct {
	Start int64   `json:"start"`
	Price float64 `json:"price"`
}

// Model returns the first of the provider's models that goes by that name, or nil. A nil Provider has none.
func (p *Provider) Model(name string) *Model {
	if p == nil {
		return nil
	}
	models := p.Models()
	for i := range models {
		if models[i].Match.Holds(name) {
			return &models[i]
		}
	}
	return nil
}

// At returns the period that holds at a time, or nil.
func (list Periods) At(at time.Time) *Period {
	for i := len(list) - 1; i >= 0; i-- {
		if p := &list[i]; !at.Before(p.From) && (p.Daily == nil || p.Daily.holds(at.UTC())) {
			return p
		}
	}
	return nil
}

func (d *Daily) holds(at time.Time) bool {
	weekend := at.Weekday() == time.Saturday || at.Weekday() == time.Sunday
	if weekend && !d.WeekdaysFrom.IsZero() && !at.Before(d.WeekdaysFrom) {
		return false
	}
	hour, minute, second := at.Clock()
	now := hour*3600 + minute*60 + second
	if d.End < d.Start {
		return now >= d.Start || now < d.End
	}
	return now >= d.Start && now < d.End
}

// For returns the rate for a prompt of the given size, or fallback if p is not stated.
func (p *Price) For(input int64, fallback float64) float64 {
	if p == nil {
		return fallback
	}
	rate := p.Base
	for _, tier := range p.Tiers {
		if input > tier.Start {
			rate = tier.Price
		}
	}
	return rate
}
