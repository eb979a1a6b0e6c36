package genai

import (
	"cmp"
	"math/bits"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// ParseTools reads a JSON list of tool definitions in any provider's shape. It returns nil if text is no such list.
func ParseTools(text string) *ToolSet {
	r := NewReader(Config{})
	list, _ := r.json.Parse(text)
	return parseTools(r, list)
}

// parseTools returns nil if v is not a list of tool definitions.
func parseTools(r *Reader, v rawjson.Value) *ToolSet {
	set := &ToolSet{}
	if v.Kind() != rawjson.Array || !set.add(r, v, "") {
		return nil
	}
	return set
}

// declarationKeys hold the functions of one of Gemini's entries.
var declarationKeys = []string{"functionDeclarations", "function_declarations"}

// add adds a definition, a group or list of them or the JSON text of one, and reports whether it could.
func (s *ToolSet) add(r *Reader, v rawjson.Value, group string) bool {
	if functions := v.Any(declarationKeys...); functions.Set() {
		s.Partial, v = s.Partial || hasUnknownKey(v), functions
	}
	switch v.Kind() {
	case rawjson.Array:
		for element := range v.Elements() {
			if !s.add(r, element, group) {
				return false
			}
		}
		return true
	case rawjson.String:
		inner, err := r.json.Parse(v.Str())
		return err == nil && inner.Kind() == rawjson.Object && s.add(r, inner, group)
	case rawjson.Object:
		if members := v.Get("tools"); members.Head().Kind() == rawjson.Object {
			// Only a namespace is known to list all of its members.
			s.Partial = s.Partial || v.Get("type").Str() != "namespace" || v.Get("defer_loading").True()
			s.mix(textOf(withoutCacheMarker(v)))
			return s.add(r, members, v.Get("name").Str())
		}
		return v.Get("cachePoint").Set() || s.addTool(r, v, group)
	}
	return false
}

// functionKeys hold a definition inside a provider's wrapper.
var functionKeys = []string{"function", "toolSpec", "custom"}

// Describe returns the tool's description, and MCP's readOnlyHint if the definition has one.
func (t Tool) Describe() (description string, readOnly *bool) {
	definition, _ := new(rawjson.Parser).Parse(t.Definition.Value)
	function := unwrap(definition, functionKeys...)
	for _, holder := range []rawjson.Value{definition, function} {
		if hint := unwrap(holder, "annotations", "metadata").Any("readOnlyHint", "read_only_hint"); hint.Set() {
			readOnly = new(hint.True())
		}
	}
	return function.Get("description").Str(), readOnly
}

// Deferred reports whether the definition stays out of the prompt until a search finds it.
func (t Tool) Deferred() bool { return deferLoading().MatchString(t.Definition.Value) }

var deferLoading = lazy.Regexp(`"defer_?[lL]oading"\s*:\s*true`)

// ToolDescription returns the description that a tool run's span gives of its tool, or "".
func ToolDescription(s *span.Span) string {
	return cmp.Or(s.Attributes.Get("gen_ai.tool.description").Text(), s.Attributes.Get("tool.description").Text())
}

func (s *ToolSet) addTool(r *Reader, v rawjson.Value, group string) bool {
	function := unwrap(v, functionKeys...)
	schema := function.Any("parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema")
	tool := Tool{
		// A provider's own tool has only a type, or only a key.
		Name: cmp.Or(function.Get("name").Str(), v.Get("type").Str()), Group: group,
		Schema: r.schemaText(unwrap(schema, "json", "jsonSchema")), Definition: textOf(withoutCacheMarker(v)),
	}
	if !schema.Set() && v.Get("type").Str() == "custom" {
		tool.Schema = `{"type":"string"}` // OpenAI's custom tools take free text.
	}
	s.Tools, s.Partial = append(s.Tools, tool), s.Partial || hidesTools(v, function, schema.Set())
	s.mix(tool.Definition)
	return !r.masks.isPlaceholder(tool.Name) && tool.Name != "function"
}

func (s *ToolSet) mix(definition Text) {
	s.Hash = (bits.RotateLeft64(s.Hash, 27) ^ definition.Hash) * 0x9e3779b97f4a7c15
}

// geminiTypes turns the type names of Gemini's schemas into JSON Schema's.
var geminiTypes = func() *strings.Replacer {
	var pairs []string
	for _, name := range []string{"OBJECT", "ARRAY", "STRING", "INTEGER", "NUMBER", "BOOLEAN", "NULL"} {
		for _, key := range []string{`"type":"`, `"type": "`} {
			pairs = append(pairs, key+name+`"`, key+strings.ToLower(name)+`"`)
		}
	}
	return strings.NewReplacer(pairs...)
}()

// schemaText returns a JSON Schema, or "" if v is none or was masked.
func (r *Reader) schemaText(v rawjson.Value) string {
	if v.Kind() == rawjson.String {
		v, _ = r.json.Parse(v.Str())
	}
	if v.Kind() != rawjson.Object || r.isRedactedSchema(v) {
		return ""
	}
	if name := v.Get("type").Str(); name != strings.ToLower(name) {
		if strings.Contains(v.Raw(), `"nullable"`) {
			return "" // JSON Schema would reject the nulls that this allows.
		}
		return geminiTypes.Replace(v.Raw())
	}
	return v.Raw()
}

// isRedactedSchema reports whether a mask is anywhere in a schema but its descriptions.
func (r *Reader) isRedactedSchema(v rawjson.Value) bool {
	for key, member := range v.Members() {
		if r.masks.foundIn(key) || (key != "description" || member.Kind() != rawjson.String) && r.isRedactedSchema(member) {
			return true
		}
	}
	for element := range v.Elements() {
		if r.isRedactedSchema(element) {
			return true
		}
	}
	text := v.Str()
	return text != "REDACTED" && r.masks.foundIn(text) // The bare word is a likely enum value.
}

// readTools reads the tools on offer from a JSON list, or from a list of JSON texts.
func (r *Reader) readTools(v *span.Value) {
	if v.Type == span.Empty || r.record.Request.ToolsLoss == "" {
		return
	}
	if v.Type != span.List {
		r.readToolsText(v.Text())
		return
	}
	texts := make([]string, len(v.Items))
	for i := range v.Items {
		texts[i] = v.Items[i].Value.Text()
	}
	r.readToolTexts(texts, "")
}

// readToolTexts reads the tools on offer from the JSON of each. loss is why the list itself is not whole, if it is not.
func (r *Reader) readToolTexts(texts []string, loss Loss) {
	if loss != "" {
		r.setTools(nil, loss)
		return
	}
	list := "[" + strings.Join(texts, ",") + "]"
	if set, _ := r.tools.parseAll(r, list, parseTools); set != nil {
		r.setTools(set, "")
		return
	}
	for _, text := range texts {
		if _, loss := r.parse(text); loss != "" {
			r.setTools(nil, loss)
			return
		}
	}
	r.readToolsText(list)
}

func (r *Reader) readToolsText(text string) {
	if text == "" {
		return
	}
	set, err := r.tools.parseAll(r, text, parseTools)
	if err == nil && set == nil {
		err = rawjson.ErrSyntax
	}
	r.setTools(set, r.lossOfJSON(text, err))
}

// setTools takes set as the tools on offer, unless a copy at least as good was read. With a loss, set is nil.
func (r *Reader) setTools(set *ToolSet, loss Loss) {
	if request := &r.record.Request; isBetterCopy(request.ToolsLoss, loss) {
		request.Tools, request.ToolsLoss = set, loss
	}
}
