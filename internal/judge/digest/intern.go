package digest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// limitName is the most bytes of a name or an id that a digest keeps.
const limitName = 256

// An Interner holds one copy of each value that many digests have in common. What
// it returns never points into a span. It is for one goroutine at a time.
type Interner struct {
	Chainer
	bytes    int
	names    map[string]*string
	origins  map[Origin]*Origin
	findings map[findingKey][]*Finding
	lists    map[uint64]*ToolList
	// latest has, by a quick hash of some of its names, an origin that the next span with those most likely has too.
	latest [256]*Origin
}

// A findingKey identifies a finding that has no evidence.
type findingKey struct {
	layer   Layer
	verdict layers.Verdict
	kind    layers.Kind
	rest    uint64
}

// NewInterner returns an empty Interner. For links, which may be nil, see Chainer.Shared.
func NewInterner(links *LinkTable) *Interner {
	return &Interner{
		Chainer: Chainer{Shared: links},
		names:   map[string]*string{}, origins: map[Origin]*Origin{}, findings: map[findingKey][]*Finding{}, lists: map[uint64]*ToolList{},
	}
}

// Bytes returns about how much memory the Interner holds.
func (in *Interner) Bytes() int { return in.bytes + in.lastLength*linkBytes }

// Allocated returns about the bytes of all the values and links that the Interner has made.
func (in *Interner) Allocated() int { return in.bytes + in.made*linkBytes }

// NewDigest returns a digest with what any span has, whatever its attributes.
func (in *Interner) NewDigest(s *span.Span, origin Origin) *Digest {
	origin.Service, origin.Version = s.Resource.Get("service.name").Text(), s.Resource.Get("service.version").Text()
	d := &Digest{
		Key: s.Key, Parent: s.Parent, Start: s.Start, End: max(s.Start, s.End), Untimed: !span.PossibleTimes(s.Start, s.End),
		Origin: in.Origin(origin), SampleRate: float32(genai.SampleRate(s.TraceState)),
	}
	// One possible time still gives the span its place.
	switch {
	case !d.Untimed:
	case span.PossibleTime(s.Start):
		d.End = s.Start
	case span.PossibleTime(s.End):
		d.Start, d.End = s.End, s.End
	}
	return d
}

// clip returns text as it is or, past limitName, its beginning and a hash, so that long names stay apart.
func clip(text string) string {
	if len(text) <= limitName {
		return text
	}
	end := limitName - len("~0123456789abcdef")
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s~%016x", text[:end], Hash(text))
}

// CopyID returns a copy, of bounded length, of an id that no other span has.
func CopyID(id string) string { return strings.Clone(clip(id)) }

// Unclipped returns the shared copy of a text of any length.
func (in *Interner) Unclipped(text string) *string {
	kept := in.names[text]
	if kept == nil {
		kept = new(strings.Clone(text))
		in.names[*kept] = kept
		in.bytes += EntryBytes + len(text)
	}
	return kept
}

// Name returns the shared copy of a name, of bounded length.
func (in *Interner) Name(text string) *string { return in.Unclipped(clip(text)) }

// Text is Name for a caller that wants the string itself.
func (in *Interner) Text(text string) string {
	if text == "" {
		return ""
	}
	return *in.Name(text)
}

func (in *Interner) texts(list []string) []string {
	list = slices.Clone(list)
	for i := range list {
		list[i] = in.Text(list[i])
	}
	return list
}

// Origin returns the shared copy of an origin.
func (in *Interner) Origin(o Origin) *Origin {
	latest := &in.latest[Mix(Hash(o.Tool), uint64(len(o.Operation)+len(o.Service)<<8+len(o.RequestModel)<<16))%uint64(len(in.latest))]
	if *latest != nil && **latest == o {
		return *latest
	}
	kept := in.origins[o]
	if kept == nil {
		kept = new(o)
		for _, field := range kept.fields() {
			*field = in.Text(*field)
		}
		in.origins[*kept] = kept
		in.bytes += 4 * EntryBytes
	}
	*latest = kept
	return kept
}

// ToolList returns the description of the tools on offer, or nil if set is.
func (in *Interner) ToolList(set *genai.ToolSet) *ToolList {
	if set == nil {
		return nil
	}
	if list := in.lists[set.Hash]; list != nil {
		return list
	}
	list := &ToolList{Block: Block{Hash: set.Hash}}
	for _, t := range set.Tools {
		each := Block{t.Definition.Hash, int64(len(t.Definition.Value))}
		list.Size += each.Size
		if len(set.Tools) <= LimitListedTools {
			list.Names, list.Each = append(list.Names, t.Name), append(list.Each, each)
		}
	}
	return in.keepList(set.Hash, list)
}

// ParseToolList returns the list whose Text is given, or nil if that is damaged.
func (in *Interner) ParseToolList(text string) *ToolList {
	key := Hash(text)
	if list := in.lists[key]; list != nil {
		return list
	}
	if list := parseToolList(text); list != nil {
		return in.keepList(key, list)
	}
	return nil
}

func (in *Interner) keepList(key uint64, list *ToolList) *ToolList {
	list.Names = in.texts(list.Names)
	list.Text = list.format()
	in.lists[key] = list
	in.bytes += list.Bytes()
	return list
}

// AddFinding gives the digest a copy of the finding, which may quote the span.
func (in *Interner) AddFinding(d *Digest, f *Finding) {
	if len(f.Evidence) > 0 {
		d.Put(in.CopyFinding(f))
		return
	}
	key := findingKey{f.Layer, f.Verdict, f.Kind, Mix(Hash(f.Tool), Hash(f.Reason))}
	for _, list := range [...][]string{f.Operators, f.Skipped} {
		key.rest = Mix(key.rest, uint64(len(list)))
		for _, item := range list {
			key.rest = Mix(key.rest, Hash(item))
		}
	}
	alone := in.findings[key]
	if alone == nil {
		alone = []*Finding{in.CopyFinding(f)}
		key.verdict, key.kind = alone[0].Verdict, alone[0].Kind
		in.findings[key] = alone
		in.bytes += EntryBytes + alone[0].Bytes()
	}
	if d.Findings == nil {
		d.Findings = alone
		return
	}
	d.Put(alone[0])
}

// CopyFinding returns a copy that does not point into the span.
func (in *Interner) CopyFinding(f *Finding) *Finding {
	kept := &Finding{LayerInfo: f.LayerInfo, Tool: in.Text(f.Tool), Result: layers.Result{
		Verdict: layers.Verdict(in.Text(string(f.Verdict))), Kind: layers.Kind(in.Text(string(f.Kind))), Reason: in.Text(f.Reason),
		Operators: in.texts(f.Operators), Skipped: in.texts(f.Skipped),
	}}
	for _, fact := range f.Evidence {
		fact.Name, fact.Text, fact.List = in.Text(fact.Name), strings.Clone(fact.Text), slices.Clone(fact.List)
		for i, item := range fact.List {
			fact.List[i] = strings.Clone(item)
		}
		kept.Evidence = append(kept.Evidence, fact)
	}
	return kept
}
