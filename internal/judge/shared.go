package judge

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

const (
	// limitName is the most bytes of a name or an id that a digest keeps.
	limitName = 256
	// limitSharedBytes caps what one digester holds for reuse.
	limitSharedBytes = 8 << 20
	// entryBytes is about what a map spends on an entry and a small value.
	entryBytes = 128
)

// shared holds one copy of each value that many digests have in common, so that
// none of them points into a span. When it is full it starts again.
type shared struct {
	bytes     int
	names     map[string]*name
	origins   map[Origin]*Origin
	findings  map[plainKey][]*Finding
	lists     map[uint64]*ToolList
	sets      map[uint64]*tool.Set
	arguments map[uint64]uint64
	recalled  recalled
	// origin is the latest that names no tool, which the next call most likely has too.
	origin *Origin
}

// A name is a string that a step can point to in one word.
type name struct {
	text string
	// fine is the plan layer's plain ok for a run of the tool with this name.
	fine *Finding
}

// A plainKey identifies a finding that has no evidence.
type plainKey struct {
	layer   Layer
	verdict layers.Verdict
	kind    layers.Kind
	rest    uint64
}

// makeRoom is called between spans.
func (s *shared) makeRoom() {
	if s.names == nil || s.bytes > limitSharedBytes {
		*s = shared{
			names: map[string]*name{}, origins: map[Origin]*Origin{}, findings: map[plainKey][]*Finding{},
			lists: map[uint64]*ToolList{}, sets: map[uint64]*tool.Set{}, arguments: map[uint64]uint64{},
		}
	}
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
	return fmt.Sprintf("%s~%016x", text[:end], hashOf(text))
}

func (s *shared) whole(text string) *name {
	kept := s.names[text]
	if kept == nil {
		kept = &name{text: strings.Clone(text)}
		s.names[kept.text] = kept
		s.bytes += entryBytes + len(text)
	}
	return kept
}

func (s *shared) tool(text string) *name {
	kept := s.whole(clip(text))
	if kept.fine == nil {
		kept.fine = &Finding{Layer: Plan, Tool: kept.text, Result: layers.Result{Verdict: layers.OK}}
		s.bytes += entryBytes
	}
	return kept
}

func (s *shared) text(text string) string {
	if text == "" {
		return ""
	}
	return s.whole(clip(text)).text
}

func (s *shared) texts(list []string) []string {
	list = slices.Clone(list)
	for i := range list {
		list[i] = s.text(list[i])
	}
	return list
}

func (s *shared) originOf(o Origin) *Origin {
	if s.origin != nil && *s.origin == o {
		return s.origin
	}
	kept := s.origins[o]
	if kept == nil {
		kept = new(Origin)
		*kept = o
		for _, field := range kept.fields() {
			*field = s.text(*field)
		}
		s.origins[*kept] = kept
		s.bytes += 4 * entryBytes
	}
	if kept.Tool == "" {
		s.origin = kept
	}
	return kept
}

// add gives the digest a copy of the finding.
func (s *shared) add(d *Digest, f *Finding) {
	if len(f.Evidence) > 0 {
		d.put(s.copyOf(f))
		return
	}
	key := plainKey{f.Layer, f.Verdict, f.Kind, mix(hashOf(f.Tool), hashOf(f.Reason))}
	for _, list := range [...][]string{f.Operators, f.Skipped} {
		key.rest = mix(key.rest, uint64(len(list)))
		for _, item := range list {
			key.rest = mix(key.rest, hashOf(item))
		}
	}
	alone := s.findings[key]
	if alone == nil {
		alone = []*Finding{s.copyOf(f)}
		key.verdict, key.kind = alone[0].Verdict, alone[0].Kind
		s.findings[key] = alone
		s.bytes += entryBytes + alone[0].size()
	}
	if d.Findings == nil {
		d.Findings = alone
		return
	}
	d.put(alone[0])
}

func (s *shared) copyOf(f *Finding) *Finding {
	kept := &Finding{Layer: f.Layer, Tool: s.text(f.Tool), Result: layers.Result{
		Verdict: layers.Verdict(s.text(string(f.Verdict))), Kind: layers.Kind(s.text(string(f.Kind))), Reason: s.text(f.Reason),
		Operators: s.texts(f.Operators), Skipped: s.texts(f.Skipped),
	}}
	for _, fact := range f.Evidence {
		fact.Name, fact.Text, fact.List = s.text(fact.Name), strings.Clone(fact.Text), slices.Clone(fact.List)
		for i, item := range fact.List {
			fact.List[i] = strings.Clone(item)
		}
		kept.Evidence = append(kept.Evidence, fact)
	}
	return kept
}

// fingerprint is tool.Fingerprint, worked out once for arguments that every later history repeats.
func (s *shared) fingerprint(arguments string) uint64 {
	key := hashOf(arguments)
	value := s.arguments[key]
	if value == 0 {
		value = tool.Fingerprint(arguments)
		s.arguments[key] = value
		s.bytes += entryBytes / 4
	}
	return value
}
