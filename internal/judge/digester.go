package judge

import (
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// MaxDigesterBytes is the most that one Digester holds between spans, to save work and memory. A third
// of it is for names and the layers' caches, and the rest for parsed content. A part that is full starts afresh.
const MaxDigesterBytes = 24 << 20

// A Digester turns spans into digests. It is for one goroutine at a time.
type Digester struct {
	judge     *Judge
	extractor *extract.Extractor
	recorded  attrs.Reader
	interner  *digest.Interner
	caches    timeline.States
	limit     int
	// retired is what the interners before this one allocated.
	retired int
	// span is reused from span to span.
	span pass.Span
}

// NewReader returns a reader that sees content as the judge does.
func (j *Judge) NewReader() *genai.Reader { return genai.NewReader(j.reading.Redaction) }

// NewDigester returns a Digester.
func (j *Judge) NewDigester() *Digester { return j.NewDigesterWithin(MaxDigesterBytes) }

// NewDigesterWithin returns a Digester that holds about the given bytes at most.
func (j *Judge) NewDigesterWithin(bytes int) *Digester {
	return &Digester{judge: j, limit: min(bytes, MaxDigesterBytes), extractor: extract.New(&j.reading), recorded: attrs.Reader{Codec: j.codec}, interner: digest.NewInterner(j.links)}
}

// Digest judges a span by itself. It returns nil if the span is not GenAI.
func (g *Digester) Digest(raw *span.Span) *digest.Digest {
	return g.DigestUnder(raw, digest.ParentDefaults{})
}

// DigestUnder is Digest for a span whose parent's defaults are known. What the span records itself wins.
func (g *Digester) DigestUnder(raw *span.Span, parent digest.ParentDefaults) *digest.Digest {
	s := &g.span
	if !g.extractor.Extract(&s.Span, raw, parent, g.interner) {
		return nil
	}
	defer func() { *s = pass.Span{} }()
	s.Settings, s.Caches = &g.judge.settings, &g.caches
	for _, l := range g.judge.layers {
		l.check(s)
	}
	if d := s.Digest; d.Kind == genai.ModelCall {
		if d.Call.Flags = s.Flags(); attrs.HasVerdict(raw) {
			d.Call.Flags |= digest.HasRecorded
		}
	}
	g.limitCaches()
	return s.Digest
}

// StrippedReply returns the id under which other spans of the trace may hold the reply that
// this one lacks, or "". d is the span's digest. See genai.ReplyCopies.
func StrippedReply(raw *span.Span, d *digest.Digest) string {
	if d == nil || d.Call == nil || d.Call.ReplyLoss != genai.InstrumentationFault {
		return ""
	}
	return genai.StrippedReply(raw)
}

// Recorded rebuilds a digest from the span's repair.* attributes, as attrs.Reader.Read says.
func (g *Digester) Recorded(raw *span.Span) *digest.Digest {
	g.limitCaches()
	return g.recorded.Read(raw, g.interner, g.Digest)
}

// Allocated returns about the bytes that it has spent so far on what digests share, and digest.Digest.Bytes leaves out.
func (g *Digester) Allocated() int { return g.retired + g.interner.Allocated() }

func (g *Digester) limitCaches() {
	if g.interner.Bytes()+g.extractor.Bytes()+g.caches.Size() > g.limit/3 {
		g.retired = g.Allocated()
		g.interner, g.caches = digest.NewInterner(g.judge.links), nil
		g.extractor.Reset()
	}
	if g.extractor.ReaderBytes() > g.limit-g.limit/3 {
		g.extractor.ResetReader()
	}
}
