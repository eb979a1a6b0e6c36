package jsonverdict

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/schema"
)

// The operators that the tool and output layers also record themselves.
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

var faultVerdicts = [...]struct {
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

// AddCount adds a count to the evidence.
func (b *Builder) AddCount(name string, count int) {
	b.Evidence = append(b.Evidence, layers.Fact{Name: name, Count: int64(count)})
}

// addContent adds a copy of some content to the evidence, unless it is empty.
func (b *Builder) addContent(name, text string) {
	if text != "" {
		b.Evidence = append(b.Evidence, layers.Fact{Name: name, Text: strings.Clone(text), Content: true})
	}
}

// AddRawAndRepaired adds the ends of the raw text and the repaired value, if any, to the evidence of a fault.
func (b *Builder) AddRawAndRepaired(raw string, repaired []byte) {
	b.addContent(factValue, string(repaired))
	b.addContent(factRawStart, fmt.Sprintf("%.*s", limitRawStart, raw)) // The precision counts characters.
	if both := limitRawStart + limitRawEnd; len(raw) > both && utf8.RuneCountInString(raw) > both {
		at := len(raw)
		for range limitRawEnd {
			_, size := utf8.DecodeLastRuneInString(raw[:at])
			at -= size
		}
		b.addContent(factRawEnd, raw[at:])
	}
}

func (b *Builder) addList(name string, texts []string, content bool) {
	if len(texts) == 0 {
		return
	}
	fact := layers.Fact{Name: name, Content: content}
	for _, text := range texts {
		fact.List = append(fact.List, strings.Clone(text))
	}
	b.Evidence = append(b.Evidence, fact)
}

func (b *Builder) addViolations(report *schema.Report) {
	b.Violations = report.Violations
	b.AddCount(factViolations, report.Count)
	b.addList(factMissing, paths(b.Violations, func(v layers.Violation) bool { return v.Missing }), false)
	b.addList(factWrong, paths(b.Violations, func(v layers.Violation) bool { return !v.Missing }), false)
	var written []string
	for _, v := range b.Violations {
		if v.Allowed != nil && len(written) < limitQuoted && !slices.Contains(written, v.Written) {
			written = append(written, v.Written)
		}
	}
	b.addList(factEnumValues, written, true)
}

func paths(violations []layers.Violation, wanted func(layers.Violation) bool) (list []string) {
	for _, v := range violations {
		if wanted(v) {
			list = append(list, v.Path)
		}
	}
	return slices.Compact(list)
}
