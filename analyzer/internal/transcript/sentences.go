package transcript

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/layers"
)

// reasons says what each reason of a fault means. One that means something else in one layer has that layer before it.
var reasons = map[string]string{
	"truncated":           "It ends before it is whole, and to close it would be a guess",
	"syntax":              "It is not JSON of the right kind, and has no reading as such",
	"ambiguous":           "It can be read in more than one way",
	"schema":              "It fails its schema, even after repair",
	"filtered-empty":      "Every item of the list fails the schema",
	"no-json":             "JSON was asked for, and the reply has none",
	"unknown-tool":        "No tool on offer has this name",
	"unknown-format":      "The text holds a tool call in a format that no parser reads",
	"swallowed-parameter": "A string was closed wrongly, and took in the markup of the next parameter",
	"malformed-call":      "The provider says that the model's call was invalid",
	"storm":               "The model keeps making this call with the same arguments",

	"too-few-results":  "The search found too little",
	"too-many-results": "The search found too much",
	"low-scores":       "No result scored high enough",
	"only-stopwords":   "The query has nothing to search for",
	"no-rewrite":       "The results are poor, and no rewrite would change the query",

	"untrusted-source": "A memory comes from a source that is not trusted",
	"instruction":      "A memory gives the model instructions",
	"stale":            "A newer memory has the same key",
	"nothing-live":     "No memory is left once the untrusted and the stale ones are gone",

	"loop":             "The same action keeps giving the same result",
	"stall":            "Several steps in a row have failed",
	"budget-exhausted": "The budget of steps is spent, and none succeeded",

	"code/ambiguous":  "The text to find is in several places, or its indentation cannot be told",
	"already-applied": "The file has the change already",
	"no-match":        "The text to find is not in the file",
	"breaks-syntax":   "The file parses before the edit, and not after it",
	"file-not-read":   "The model had not read the file",
	"file-changed":    "The file has changed since the model read it",
	"no-such-file":    "The file does not exist or cannot be read",
	"malformed-patch": "The patch is not in the tool's format",

	"dropped":                 "Signed reasoning was not sent back, or came without its signature",
	"altered":                 "Signed reasoning was changed or reordered before it was sent back",
	"plain-text":              "Signed reasoning was sent back as ordinary text",
	"reasoning/ambiguous":     "Reasoning lost its signature, and the model signed that text more than once",
	"no-exact-match":          "The history has reasoning that equals no signed block",
	"other-model":             "Signed reasoning is missing from a call to another model",
	"invalid-signature":       "The provider refused a signature",
	"invalid-signature-again": "The provider refused a signature again",
	"missing-signature":       "The provider missed a signature, and no earlier span has it",

	"over-budget": "The request is larger than its budget",
	"cannot-fit":  "The request is over its budget even with all cut that may be",

	"no-answer":              "The tool needs approval, and the human has not answered",
	"revised-since-approval": "What the human approved has been revised since",
	"refused":                "The tool needs approval, and the human said no",
	"conditional":            "The human's approval came with a change or a condition",
	"not-explicit":           "The tool needs approval, and the human's last message is no clear yes",
	"other-subject":          "The human said yes to something else",
}

// operators says what each repair does.
var operators = map[string]string{
	"scavenge":         "takes the call out of the text",
	"match_name":       "corrects the tool's name",
	"empty_arguments":  "reads no arguments as {}",
	"extract":          "drops what surrounds the value",
	"flatten":          "nests the value as the schema asks",
	"truncation":       "adds the missing closers",
	"fix_quotes":       "puts double quotes",
	"fix_literals":     "writes literals as JSON does",
	"fix_punctuation":  "corrects the punctuation",
	"strip_comments":   "drops the comments",
	"fix_escapes":      "corrects the escapes",
	"collapse_repeats": "drops what was sent twice",
	"convert_types":    "converts values to the schema's types",
	"match_enum":       "spells a label as the schema does",
	"fill_defaults":    "fills in the schema's defaults",
	"strip_keys":       "drops the keys that the schema forbids",
	"filter_items":     "drops the invalid items",
	"storm":            "refuses the repeat",

	"relax":      "widens the query",
	"tighten":    "narrows the query",
	"quarantine": "keeps that memory from the model",
	"fold_stale": "drops the older memory",
	"escalate":   "hands over to a person",
	"replan":     "tries another tool",
	"backtrack":  "goes back to the last step that succeeded",

	"line_ends":      "uses the file's line ends",
	"trailing_space": "ignores space at the ends of lines",
	"reindent":       "uses the file's indentation",
	"renumber_hunk":  "corrects the hunk's line number",
	"recount_hunk":   "corrects the hunk's line counts",

	"restore_signature": "sends the signed block back as it came",
	"strip_and_retry":   "retries without the reasoning",

	"summarize_history": "summarizes the history",
	"drop_retrieved":    "drops the retrieved documents",
	"cut_history":       "cuts the history",
	"cut_facts":         "cuts the memories",
	"cut_reference":     "cuts the reference texts",
}

// sentenceFor says why a verdict is a fault, and what its repair does.
func sentenceFor(v *tables.Verdict) string {
	sentence := cmp.Or(reasons[string(v.Layer)+"/"+v.Reason], reasons[v.Reason], "It cannot be used as written") + "."
	if v.Verdict != layers.Repaired || len(v.Operators) == 0 {
		return sentence
	}
	var acts []string
	for _, operator := range v.Operators {
		acts = append(acts, cmp.Or(operators[operator], "applies "+operator))
	}
	return strings.Join([]string{sentence, "The repair", report.Join(acts) + "."}, " ")
}
