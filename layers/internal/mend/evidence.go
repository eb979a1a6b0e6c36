package mend

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/schema"
)

// The operators that the layers also apply themselves.
const (
	OperatorExtract    = "extract"
	OperatorFlatten    = "flatten"
	OperatorTruncation = "truncation"
)

const (
	operatorFixQuotes       = "fix_quotes"
	operatorFixLiterals     = "fix_literals"
	operatorFixPunctuation  = "fix_punctuation"
	operatorStripComments   = "strip_comments"
	operatorFixEscapes      = "fix_escapes"
	operatorCollapseRepeats = "collapse_repeats"
	operatorConvertTypes    = "convert_types"
	operatorMatchEnum       = "match_enum"
	operatorFillDefaults    = "fill_defaults"
	operatorStripKeys       = "strip_keys"
	operatorFilterItems     = "filter_items"

	reasonSyntax          = "syntax"
	reasonTruncated       = "truncated"
	reasonAmbiguous       = "ambiguous"
	reasonSchema          = "schema"
	reasonFilteredEmpty   = "filtered-empty"
	reasonTooDeep         = "too-deep"
	reasonTooLarge        = "too-large"
	reasonSchemaInvalid   = "schema-invalid"
	reasonSchemaExternal  = "schema-external-ref"
	reasonSchemaTooLarge  = "schema-too-large"
	reasonSchemaTooCostly = "schema-too-costly"

	skippedSchema  = "schema"
	skippedPattern = "pattern"

	factViolations    = "violations"
	factMissing       = "missing"
	factWrong         = "wrong"
	factRepairedPaths = "repaired_paths"
	factItems         = "items"
	factInvalidItems  = "invalid_items"
	factStrippedKeys  = "stripped_keys"
	factEnumValues    = "enum_values"
	factValue         = "value"
	factRawStart      = "raw_start"
	factRawEnd        = "raw_end"

	// limitQuoted is the number of enum values that evidence quotes.
	limitQuoted = 5
	// The characters of the raw text that evidence quotes.
	limitRawStart = 300
	limitRawEnd   = 200
)

var faults = [...]struct {
	verdict layers.Verdict
	reason  string
}{
	lenient.Unclosed:  {layers.Rejected, reasonTruncated},
	lenient.Cut:       {layers.Rejected, reasonTruncated},
	lenient.Ambiguous: {layers.Rejected, reasonAmbiguous},
	lenient.Syntax:    {layers.Rejected, reasonSyntax},
	lenient.TooDeep:   {layers.Unchecked, reasonTooDeep},
	lenient.TooLarge:  {layers.Unchecked, reasonTooLarge},
}

var problemReasons = [...]string{
	schema.Invalid:   reasonSchemaInvalid,
	schema.External:  reasonSchemaExternal,
	schema.TooLarge:  reasonSchemaTooLarge,
	schema.TooCostly: reasonSchemaTooCostly,
}

var changeOperators = [...]struct {
	change   lenient.Changes
	operator string
}{
	{lenient.Quotes, operatorFixQuotes},
	{lenient.Literals, operatorFixLiterals},
	{lenient.Punctuation, operatorFixPunctuation},
	{lenient.Comments, operatorStripComments},
	{lenient.Escapes, operatorFixEscapes},
	{lenient.Repeats, operatorCollapseRepeats},
}

var repairOperators = [...]struct {
	repair   schema.Repairs
	operator string
}{
	{schema.Reshaped, OperatorFlatten},
	{schema.Decoded, operatorConvertTypes},
	{schema.Converted, operatorConvertTypes},
	{schema.Matched, operatorMatchEnum},
	{schema.Defaulted, operatorFillDefaults},
}

// Count adds a count to the evidence.
func (o *Outcome) Count(name string, count int) {
	o.Evidence = append(o.Evidence, layers.Fact{Name: name, Count: int64(count)})
}

// quote adds a copy of some content to the evidence, unless it is empty.
func (o *Outcome) quote(name, text string) {
	if text != "" {
		o.Evidence = append(o.Evidence, layers.Fact{Name: name, Text: strings.Clone(text), Content: true})
	}
}

// QuoteFault adds the ends of the raw text and the repaired value, if any, to the evidence of a fault.
func (o *Outcome) QuoteFault(raw string, repaired []byte) {
	o.quote(factValue, string(repaired))
	o.quote(factRawStart, start(raw))
	if utf8.RuneCountInString(raw) > limitRawStart+limitRawEnd {
		at := len(raw)
		for range limitRawEnd {
			_, size := utf8.DecodeLastRuneInString(raw[:at])
			at -= size
		}
		o.quote(factRawEnd, raw[at:])
	}
}

// start returns as much of the start of text as evidence quotes.
func start(text string) string {
	count := 0
	for at := range text {
		if count++; count > limitRawStart {
			return text[:at]
		}
	}
	return text
}

func (o *Outcome) list(name string, texts []string, content bool) {
	if len(texts) == 0 {
		return
	}
	fact := layers.Fact{Name: name, Content: content}
	for _, text := range texts {
		fact.List = append(fact.List, strings.Clone(text))
	}
	o.Evidence = append(o.Evidence, fact)
}

func (o *Outcome) violate(report *schema.Report) {
	o.Violations = report.Violations
	o.Count(factViolations, report.Count)
	o.list(factMissing, paths(o.Violations, func(v layers.Violation) bool { return v.Missing }), false)
	o.list(factWrong, paths(o.Violations, func(v layers.Violation) bool { return !v.Missing }), false)
	var written []string
	for _, v := range o.Violations {
		if v.Allowed != nil && len(written) < limitQuoted && !slices.Contains(written, v.Written) {
			written = append(written, v.Written)
		}
	}
	o.list(factEnumValues, written, true)
}

func paths(violations []layers.Violation, wanted func(layers.Violation) bool) (list []string) {
	for _, v := range violations {
		if wanted(v) {
			list = append(list, v.Path)
		}
	}
	return slices.Compact(list)
}
