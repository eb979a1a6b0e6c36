package clickhouse

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
)

// This file gives the queries in sql/ the names and numbers that the Go code owns.

//go:embed sql
var sqlFiles embed.FS

var queries = sync.OnceValue(func() *template.Template {
	t := template.New("")
	include := func(name string, data any) (string, error) {
		var text strings.Builder
		err := t.ExecuteTemplate(&text, name, data)
		return text.String(), err
	}
	return template.Must(t.Funcs(writers).Funcs(constants()).Funcs(template.FuncMap{"include": include}).ParseFS(sqlFiles, "sql/*.sql"))
})

// writers write small expressions.
var writers = template.FuncMap{
	"literal": literal, "list": list, "isOneOf": isOneOf, "thread": threadField, "key": keys, "keys": keys, "tuple": tuple,
	// a is an attribute in the map of that name.
	"a": func(name string) (string, error) {
		key, err := keys(name)
		return "a[" + key + "]", err
	},
	"strings": func(texts ...string) []string { return texts },
	"hash":    func(text string) string { return fmt.Sprintf("if(%[1]s = '', 0, cityHash64(%[1]s))", text) },
	// size is 0 for 0, and rises by one for each factor of four.
	"size": func(number string) string { return fmt.Sprintf("if(%[1]s > 0, 1 + floor(log2(%[1]s) / 2), 0)", number) },
	"trait": func(thread, name string) string {
		return fmt.Sprintf("(bitAnd(%s, %d) != 0)", threadField(thread, "traits"), traits[name])
	},
	"possibleTimes": func(start, duration string) string {
		return fmt.Sprintf("%[1]s >= %[3]d AND %[2]s <= %[5]d AND %[1]s + %[2]s < %[4]d", start, duration, span.EarliestTime, span.LatestTime, span.LongestSpan)
	},
}

var traits = map[string]digest.Traits{
	"recorded": digest.HistoryRecorded, "hasSteps": digest.HasSteps, "showsCalls": digest.ShowsCalls, "showsSignatures": digest.ShowsSignatures,
}

func constants() template.FuncMap {
	var layerKeys, verdictKeys []string
	toolKeys := []string{attrs.Names["tool"]}
	for _, layer := range passes.Names() {
		result, tool := attrs.VerdictKeys(layer)
		layerKeys, verdictKeys, toolKeys = append(layerKeys, result[0]), append(verdictKeys, result...), append(toolKeys, tool)
	}
	return template.FuncMap{
		"layerKeys": constant(layerKeys), "verdictKeys": constant(verdictKeys), "toolKeys": constant(toolKeys),
		"readKeys": constant(slices.Sorted(maps.Values(attrs.Names))), "counterNames": constant(counterNames[:]),
		"markers": constant(append([]string{attrs.Names["rules"]}, genai.Markers...)), "factKeys": constant(slices.Concat(genai.FactKeys, genai.ResponseKeys)),
		"conversationKeys": genai.ConversationKeys, "noConversation": genai.NoConversationPattern,
		"evaluationKeys": genai.EvaluationKeys, "evaluationEvent": constant(genai.EventEvaluation),
		"ownRuleDialects": constant([]string{genai.DialectClaudeAPI, genai.DialectLiteLLMRaw, genai.DialectLiteLLMParent, genai.DialectSessionLog}),
		"agent":           constant(genai.OperationAgent), "blockSpan": constant(genai.BlockSpanName),
		"execution": constant(genai.OperationExecution),
		"estimated": constant(string(genai.BasisEstimated)), "streamStart": constant(string(genai.BasisStreamStart)),
		"notRecorded": constant(string(genai.NotRecorded)), "unreadable": constant(string(genai.Unreadable)),
		"kindField": constant("kind Enum8('other' = 0, 'call' = 1, 'run' = 2, 'total' = 3, 'side' = 4)"),
		"maxCount":  constant(count.Max), "limitSpans": constant(limitSpans), "limitNodes": constant(limitNodes),
		"limitTraces": constant(limitTraces), "limitChecked": constant(limitChecked),
	}
}

func constant[V any](value V) func() V { return func() V { return value } }

// literal quotes one of the program's own texts.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

func list(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = literal(text)
	}
	return strings.Join(quoted, ", ")
}

// keys lists repair.* attributes, by their names in attrs.Names.
func keys(names ...string) (string, error) {
	found := make([]string, len(names))
	for i, name := range names {
		if found[i] = attrs.Names[name]; found[i] == "" {
			return "", fmt.Errorf("no attribute is named %s", name)
		}
	}
	return list(found), nil
}

// isOneOf is the condition that key is in a list, where one that ends in a dot is a prefix.
func isOneOf(keys []string) string {
	isPrefix := func(key string) bool { return strings.HasSuffix(key, ".") }
	condition := "key IN (" + list(slices.DeleteFunc(slices.Clone(keys), isPrefix)) + ")"
	for _, key := range keys {
		if isPrefix(key) {
			condition += " OR startsWith(key, " + literal(key) + ")"
		}
	}
	return condition
}

// tuple makes a tuple with named fields, from each one's name and type and then its value.
func tuple(fields ...string) string {
	var types, values []string
	for field := range slices.Chunk(fields, 2) {
		types, values = append(types, field[0]), append(values, field[1])
	}
	return "CAST((" + strings.Join(values, ", ") + "), " + literal("Tuple("+strings.Join(types, ", ")+")") + ")"
}

// threadField reads a number from the bytes of repair.span.thread.
func threadField(thread, name string) string {
	field := attrs.ThreadFields[name]
	return fmt.Sprintf("reinterpretAsUInt%d(substring(%s, %d, %d))", 8*field[1], thread, field[0]+1, field[1])
}
