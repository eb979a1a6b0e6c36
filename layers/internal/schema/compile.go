// Package schema checks JSON values against JSON Schemas, and repairs them as far as a schema allows.
//
// Compile (compile.go) turns a schema's text into a cached Schema, after rewriting the variants that providers
// accept into draft 2020-12 (normalise.go, pattern.go). A schema never causes a file or a URL to be opened.
//
// Schema.Start then gives a Run for one value. It validates (validate.go, with fastpath.go and outline.go for simple schemas),
// lists violations (violation.go), and repairs (repair.go, with reshape.go for a tool's arguments), asking
// subschemas.go which parts of the schema apply where. All of that is paid from one budget of steps, so that no
// schema and no value can make it slow.
package schema

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/spanmend/spanmend/internal/schemabudget"
	"github.com/spanmend/spanmend/layers/internal/lenient"
)

const (
	limitSchemaSize = 256 << 10
	// limitSchemaParts bounds the objects and booleans of a schema, since compiling takes time in their square.
	limitSchemaParts = 5000
	// limitLocations bounds the paths to all of a schema's parts together, since each part keeps its own.
	limitLocations = 4 << 20

	// A compiled schema's size in memory is estimated from these.
	bytesPerPart         = 1 << 10
	bytesPerValue        = 64
	bytesPerInstruction  = 64
	bytesPerPattern      = 512
	bytesPerRune         = 12
	bytesPerLocationByte = 3

	location = "spanmend:///schema.json"
)

// A Problem says why a schema cannot be used. The zero Problem means that it can.
type Problem uint8

// The problems.
const (
	// Invalid means that the text is not a JSON Schema.
	Invalid Problem = iota + 1
	// External means that it refers to another document.
	External
	// TooLarge means that it is past a limit on size.
	TooLarge
	// TooCostly means that checking this value against it would take too much work.
	TooCostly
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	once    sync.Once
	problem Problem
	// root returns the library's nodes, which it compiles if need be.
	root func() *node
	// nodes is for reading only: it has the library's nodes once they are compiled, and until then an outline.
	nodes atomic.Pointer[node]
	// names holds every property name in the schema: the keys that may appear in evidence.
	names map[string]bool
	// hasDottedNames is true if some property name has a dot in it.
	hasDottedNames bool
	// simple is true if the schema has only simpleKeywords.
	simple   bool
	patterns patterns
}

// A cache maps texts to schemas without a lock on reading. When it is full it starts again empty.
type cache struct {
	schemas sync.Map
	size    atomic.Int64
	limit   func() int64
}

var (
	compiled  = cache{limit: schemabudget.Bytes}
	oversized = Schema{problem: TooLarge}
)

// Compile returns the schema with the given text, or nil if the text is blank.
func Compile(text string) *Schema { return compiled.get(text) }

func (c *cache) get(text string) *Schema {
	if len(text) > limitSchemaSize {
		return &oversized
	}
	if trimmed := strings.TrimSpace(text); trimmed == "" || trimmed == "null" {
		return nil
	}
	entry, ok := c.schemas.Load(text)
	if !ok {
		entry, _ = c.schemas.LoadOrStore(strings.Clone(text), new(Schema))
	}
	s := entry.(*Schema)
	s.once.Do(func() {
		// Set first, so that it stands if the library panics: once will not run again.
		s.problem = Invalid
		switch size, limit := s.compile(strings.Clone(text)), c.limit(); {
		case size > limit:
			c.schemas.Delete(text)
		case c.size.Add(size) > limit:
			// In this order, a schema that is added meanwhile is counted and not held, never the reverse.
			c.size.Store(0)
			c.schemas.Clear()
		}
	})
	return s
}

// compile fills s in and returns an estimate of the memory that it holds.
func (s *Schema) compile(text string) int64 {
	size := 2*len(text) + bytesPerPart
	parsed := lenient.Parse(text)
	parts, locations := countParts(&parsed.Value, 0)
	if parsed.Fault >= lenient.TooDeep || parts > limitSchemaParts || locations > limitLocations {
		s.problem = TooLarge
		return int64(size)
	}
	if !parsed.Whole() {
		return int64(size)
	}
	document := parsed.Value.Any()
	s.names, s.simple = map[string]bool{}, true
	if s.normalise(document); s.simple {
		s.nodes.Store(outlineOf(document))
	}
	if s.nodes.Load() != nil {
		s.problem, s.root = 0, sync.OnceValue(func() *node { root, _ := s.compileNodes(document); return root })
	} else {
		root, problem := s.compileNodes(document)
		s.problem, s.root = problem, func() *node { return root }
	}
	return int64(size + parts*bytesPerPart + locations*bytesPerLocationByte + parsed.Value.Count()*bytesPerValue + s.patterns.bytes)
}

// compileNodes has the library compile a normalised schema.
func (s *Schema) compileNodes(document any) (root *node, problem Problem) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(nil)
	s.patterns.byText = map[string]*pattern{}
	compiler.UseRegexpEngine(s.patterns.compile)
	err := compiler.AddResource(location, document)
	if err == nil {
		root, err = compiler.Compile(location)
	}
	s.patterns.sealed = true
	switch _, external := errors.AsType[*jsonschema.LoadURLError](err); {
	case s.patterns.size > limitPatternSize:
		return nil, TooLarge
	case external:
		return nil, External
	case err != nil:
		return nil, Invalid
	}
	s.nodes.Store(root)
	return root, 0
}

// countParts returns the objects and booleans in a value whose path has the given length, and the length of all their paths.
func countParts(v *lenient.Value, path int) (count, locations int) {
	if v.Kind == lenient.Object || v.Kind == lenient.Bool {
		count, locations = 1, path
	}
	for i := range v.Items {
		inner, length := countParts(&v.Items[i], path+1+len(v.Items[i].Key))
		count, locations = count+inner, locations+length
	}
	return count, locations
}
