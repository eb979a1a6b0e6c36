package price

import (
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
)

// A medium is a call's tokens of audio, images or video with their prices, which are nil where they are those of text.
type medium struct {
	genai.Medium
	input, cacheRead, output *catalog.Price
}

// mediaOf leaves out images and video where they have the price of text, as they do in most models' input.
func mediaOf(u *genai.Usage, p *catalog.Period) (media [3]medium) {
	media[0] = medium{genai.Medium{Input: u.AudioInput, CacheRead: u.AudioCacheRead, Output: u.AudioOutput}, p.AudioInput, p.AudioCacheRead, p.AudioOutput}
	if e := u.Extras; e != nil {
		media[1] = medium{e.Image, p.ImageInput, p.ImageCacheRead, p.ImageOutput}.pricedApart()
		media[2] = medium{e.Video, p.VideoInput, nil, p.VideoOutput}.pricedApart()
	}
	return media
}

func (m medium) pricedApart() medium {
	if m.input == nil && m.cacheRead == nil {
		m.Medium = genai.Medium{Output: m.Output}
	}
	return m
}

// premium returns what the media's tokens cost above the price of text.
// Where the cache counts do not say how much is of a medium, the text is taken to be cached first.
func premium(u *genai.Usage, media []medium, p *catalog.Period, prompt int64) (ofInput, ofOutput float64) {
	read := u.CacheRead.Value()
	uncached := u.Whole().Input.Value() - read - u.CacheWrite.Value()
	input, output := p.Input.For(prompt, 0), p.Output.For(prompt, 0)
	for _, m := range media {
		if m.Medium == (genai.Medium{}) {
			continue
		}
		cached := min(max(m.CacheRead.Value(), m.Input.Value()-uncached), read)
		if m.Input.Known() {
			cached = min(cached, m.Input.Value())
		}
		fresh := max(min(m.Input.Value()-cached, uncached), 0)
		read, uncached = read-cached, uncached-fresh
		freshPrice := m.input.For(prompt, input)
		cachedPrice := m.cacheRead.For(prompt, p.CacheRead.For(prompt, freshPrice))
		ofInput += float64(fresh)*(freshPrice-input) + float64(cached)*(cachedPrice-p.CacheRead.For(prompt, input))
		ofOutput += float64(m.Output.Value()) * (m.output.For(prompt, output) - output)
	}
	return ofInput / million, ofOutput / million
}

// imagesAsText reports whether a call's output may hold images or video that are priced as text.
func imagesAsText(q quote, image, video medium) bool {
	switch {
	case video.Output.Known():
		return video.output == nil
	case image.Output.Known():
		// Where one of OpenAI's image models has a single output price, it is that of images.
		return image.output == nil && !strings.Contains(q.entry, "gpt-image")
	}
	return q.ImageOutput != nil || q.VideoOutput != nil || strings.Contains(q.entry, "-image")
}

// fees returns what some alike calls paid for each of genai.ServerTools, and for all together.
func fees(e *genai.Extras, q quote, calls int64) (each [len(genai.ServerTools)]tables.Fee, all float64) {
	if e == nil {
		return each, 0
	}
	for i, price := range [...]*catalog.Price{q.WebSearch, q.FileSearch, q.CodeExecution, q.ImageGeneration} {
		uses := e.Uses()[i].Value()
		// Before Gemini 3, Google bills a grounded prompt once, however many searches it takes.
		if e.Uses()[i] == &e.WebSearches && strings.HasPrefix(q.entry, "google gemini-2") {
			uses = min(uses, 1)
		}
		if uses > 0 && price != nil {
			each[i] = tables.Fee{USD: float64(uses*calls) * price.Base / 1000, Known: true}
			all += each[i].USD
		}
	}
	return each, all
}
