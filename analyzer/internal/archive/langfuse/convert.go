package langfuse

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

var errUnknownRow = errors.New("a Langfuse row is no trace and no observation, or lacks its id, type or time")

// A converter turns the rows of one record into spans.
type converter struct {
	batch format.Batch
	json  rawjson.Parser
	// ended has the observations so far, and whether each had ended. A download lists each twice, the second time
	// without content. An export may list one as it started and again as it ended.
	ended map[span.Key]bool
	// places has the indexes in the batch of each trace's observations.
	places map[span.TraceID][]int
}

// add adds a row and those inside it. trace is the id of the trace around it, if any.
func (c *converter) add(r row, trace string, nesting int) error {
	defer c.json.Reset()
	switch {
	case r.isObservation(), trace != "" && r.has("id") && r.has("type") && r.has("starttime"):
		return c.addObservation(r, cmp.Or(r.text("traceid"), trace, r.text("id")))
	case r.isTrace():
		trace = r.text("id")
	case nesting == 0 || !r.has(holders...):
		return errUnknownRow
	}
	for _, key := range holders {
		for inner := range r.objects(key) {
			if err := c.add(inner, trace, max(nesting-1, 0)); err != nil {
				return err
			}
		}
	}
	if r.isTrace() {
		return c.addTrace(r)
	}
	return nil
}

// labels gives the attribute of each field that describes a trace. Some exports repeat them on every observation.
var labels = []struct{ field, key string }{
	{"sessionid", "session.id"}, {"userid", "user.id"}, {"environment", "langfuse.environment"},
	{"release", "langfuse.release"}, {"version", "langfuse.version"}, {"tracename", "langfuse.trace.name"},
	{"promptname", "langfuse.observation.prompt.name"}, {"promptversion", "langfuse.observation.prompt.version"},
}

// set adds an attribute, unless the span has it or the text is empty.
func set(s *span.Span, key, text string) {
	if !s.Attributes.Has(key) {
		s.Attributes.AddText(key, text)
	}
}

func setLabels(s *span.Span, r row) {
	for _, label := range labels {
		set(s, label.key, r.text(label.field))
	}
}

// addTrace gives the trace's session and labels to its observations in this record. If there
// are none, it adds a span that stands for the trace, from which those in any other file get them.
func (c *converter) addTrace(r row) error {
	id, m := r.text("id"), c.readMetadata(r)
	trace := format.TraceIDOf(id)
	places := c.places[trace]
	delete(c.places, trace) // A trace that is listed again has nothing more for them.
	if places == nil {
		start, err := format.ParseTime(r.text("timestamp"))
		if err != nil {
			return fmt.Errorf("a Langfuse trace's timestamp: %w", err)
		}
		s := span.Span{
			Key:  span.Key{Trace: trace, Span: format.SpanIDOf("trace " + id)},
			Name: cmp.Or(r.text("name"), "trace"), Start: start, End: start, Resource: m.resource, ScopeName: "langfuse",
		}
		s.Attributes.AddFlag(format.TraceSummaryKey, r.text("observations") != "[]")
		places = []int{len(c.batch.Spans)}
		if err := c.batch.Add(s, format.Details{}); err != nil {
			return err
		}
	}
	for _, at := range places {
		setLabels(&c.batch.Spans[at], r)
	}
	// The analyzer takes an attribute from any span of a trace.
	first := &c.batch.Spans[places[0]]
	set(first, "langfuse.trace.name", r.text("name"))
	first.Attributes = append(first.Attributes, prefixed("langfuse.trace.metadata.", m.own)...)
	return nil
}

func (c *converter) addObservation(r row, trace string) error {
	s := span.Span{
		Key:    span.Key{Trace: format.TraceIDOf(trace), Span: format.SpanIDOf(r.text("id"))},
		Parent: format.SpanIDOf(r.text("parentobservationid")), Name: r.text("name"),
		Failed: strings.HasSuffix(r.text("level"), "ERROR"), StatusMessage: r.text("statusmessage"),
	}
	if ended, seen := c.ended[s.Key]; ended || seen && !r.has("endtime") {
		return nil
	}
	if c.ended == nil {
		c.ended, c.places = map[span.Key]bool{}, map[span.TraceID][]int{}
	}
	c.ended[s.Key], c.places[s.Trace] = r.has("endtime"), append(c.places[s.Trace], len(c.batch.Spans))
	var startErr, endErr error
	s.Start, startErr = format.ParseTime(r.text("starttime"))
	s.End, endErr = format.ParseTime(r.text("endtime"))
	if err := cmp.Or(startErr, endErr); err != nil {
		return fmt.Errorf("a Langfuse observation's time: %w", err)
	}
	kind := strings.ToLower(r.text("type"))
	if kind == "event" {
		s.End = cmp.Or(s.End, s.Start)
	}

	m := c.readMetadata(r)
	s.Attributes, s.Resource = m.attributes, m.resource
	s.ScopeName, s.ScopeVersion = m.scope.Get("name").Text(), m.scope.Get("version").Text()
	s.DroppedAttributes = format.LikelyDropped(s.Attributes)
	if err := c.setUsage(&s, r); err != nil {
		return err
	}
	c.setContent(&s, kind, r.text("input"), r.text("output"))
	set(&s, genai.LangfuseType, kind)
	set(&s, genai.LangfuseModel, r.text("model", "providedmodelname"))
	set(&s, genai.LangfuseParameters, unlessEmpty(r.text("modelparameters")))
	setLabels(&s, r)
	s.Attributes = append(s.Attributes, prefixed(genai.LangfuseMetadata, m.own)...)
	return c.batch.Add(s, format.Details{})
}

func unlessEmpty(object string) string {
	if object == "{}" {
		return ""
	}
	return object
}

func prefixed(prefix string, list span.Attributes) span.Attributes {
	for i := range list {
		list[i].Key = prefix + list[i].Key
	}
	return list
}

// setUsage sets the observation's counts and the cost that it was given. The span must have only its original attributes.
func (c *converter) setUsage(s *span.Span, r row) error {
	fromSpan := len(s.Attributes) > 0
	counted := slices.ContainsFunc(s.Attributes, func(a span.Attribute) bool {
		key := strings.ToLower(a.Key)
		return strings.Contains(key, "usage") && !strings.Contains(key, "cost") || strings.Contains(key, "token_count")
	})
	set(s, genai.LangfuseCost, unlessEmpty(r.text("providedcostdetails")))
	usage, err := c.usageOf(r)
	if err != nil || usage == nil {
		return err
	}
	set(s, genai.LangfuseUsage, span.Value{Type: span.Map, Items: usage}.Text())

	// A generation that comes with a model and no usage gets an input, an output and a total from Langfuse's tokenizer.
	// Only some exports list what it came with; in the others, its original attributes show that.
	estimated := r.text("providedusagedetails") == "{}"
	if !r.has("providedusagedetails") {
		estimated = fromSpan && !counted && !slices.ContainsFunc(usage, func(a span.Attribute) bool { return !slices.Contains(plainCounts, a.Key) })
	}
	s.Attributes.AddFlag(genai.EstimatedKey, estimated)
	return nil
}

var plainCounts = []string{"input", "output", "total"}

// usageOf returns an observation's token counts by Langfuse's keys, or nil if it has none.
func (c *converter) usageOf(r row) (span.Attributes, error) {
	old, _ := c.json.Parse(r.text("usage"))
	if unit := cmp.Or(old.Get("unit").Str(), r.text("unit")); unit != "" && !strings.HasSuffix(unit, "TOKENS") {
		return nil, nil // It counts characters, seconds or images.
	}
	details, err := c.json.Parse(cmp.Or(r.text("usagedetails"), "{}"))
	if err != nil || details.Kind() != rawjson.Object {
		return nil, errors.New("a Langfuse observation's usage details are no JSON object")
	}
	usage := format.AttributesOf(details)
	if usage == nil {
		// These older fields are 0 for a count that is not known.
		for i, text := range []string{r.text("prompttokens", "inputusage"), r.text("completiontokens", "outputusage"), r.text("totaltokens", "totalusage")} {
			if n, _ := span.StringValue(cmp.Or(old.Get(plainCounts[i]).Text(), text)).Integer(); n > 0 {
				usage.Add(plainCounts[i], span.IntValue(n))
			}
		}
	}
	if !slices.ContainsFunc(usage, func(a span.Attribute) bool { return a.Value.Text() != "0" }) {
		return nil, nil
	}
	return usage, nil
}
