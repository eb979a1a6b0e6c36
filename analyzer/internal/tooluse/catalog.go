package tooluse

import (
	"cmp"
	"context"
	"math"
	"strings"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// A Catalog holds what an archive says of its tools and of their arguments. It is an
// extract.ToolObserver: the workers that read spans fill it, and Use reads it once they are done.
type Catalog struct {
	withArguments bool

	mutex sync.Mutex
	// lists has the hashes of the tool lists that were read.
	lists map[uint64]bool
	tools map[string]*definition
	// calls has each call packed, by the fingerprint of its arguments. A look-up on disk then unpacks only the one that it finds.
	calls *spill.Map[uint64, string]
	// errors has the hashes of the results that report an error.
	errors map[uint64]bool
}

// A definition is what all the definitions under one tool's name say.
type definition struct {
	// hinted is from MCP's readOnlyHint, and described from the description.
	hinted, described Purpose
	// properties is nil if no schema was recorded.
	properties map[string]bool
	// defaults has the hashes of a top-level path and its default value.
	defaults map[[2]uint64]bool
	// lastDescription is a hash that saves reading the same description on every tool span.
	lastDescription uint64
}

type call struct {
	purpose Purpose
	leaves  []leaf
}

// NewCatalog returns an empty Catalog. It hashes arguments only if withArguments is true.
func NewCatalog(withArguments bool) *Catalog {
	c := &Catalog{withArguments: withArguments, lists: map[uint64]bool{}, tools: map[string]*definition{}, errors: map[uint64]bool{}}
	c.KeepIn(spill.NewSpace(context.Background()), math.MaxInt)
	return c
}

// KeepIn has an empty Catalog hold only about limit bytes of arguments in memory. It is then of use only until the Space is closed.
func (c *Catalog) KeepIn(space *spill.Space, limit int) {
	c.calls = spill.NewMap(space, limit, spill.Layout[uint64, string]{})
}

// HashesArguments reports whether its uses have their Arguments.
func (c *Catalog) HashesArguments() bool { return c.withArguments }

// SeeArguments notes a call's arguments, unless they are no JSON.
func (c *Catalog) SeeArguments(fingerprint uint64, text string) {
	var parser rawjson.Parser
	arguments, err := parser.Parse(cmp.Or(strings.TrimSpace(text), "{}"))
	if inner, err := parser.Parse(arguments.Str()); err == nil && inner.Kind() == rawjson.Object {
		arguments = inner
	}
	if err != nil {
		return
	}
	seen := call{purpose: purposeOfArguments(arguments)}
	if c.withArguments {
		seen.leaves = leavesOf(arguments)
	} else if seen.purpose == "" {
		return
	}
	var writer packed.Codec
	packed.Value(&writer, &seen)
	c.calls.Add(fingerprint, string(writer.Data), len(writer.Data))
}

// call returns the call with the first of the fingerprints that was noted.
func (c *Catalog) call(fingerprints []uint64) (found call) {
	for _, fingerprint := range fingerprints {
		if seen := c.calls.Find(fingerprint); len(seen) > 0 {
			reader := packed.NewReader(new(packed.Cache))
			reader.Data = []byte(seen[len(seen)-1])
			packed.Value(reader, &found)
			break
		}
	}
	return found
}

// SeeTools notes the definitions of the tools on offer.
func (c *Catalog) SeeTools(set *genai.ToolSet) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.lists[set.Hash] {
		return
	}
	c.lists[set.Hash] = true
	for _, tool := range set.Tools {
		description, readOnly := tool.Describe()
		d := c.describe(tool.Name, description)
		if readOnly != nil {
			hinted := Action
			if *readOnly {
				hinted = Lookup
			}
			d.hinted = max(d.hinted, hinted)
		}
		if schema, err := new(rawjson.Parser).Parse(tool.Schema); err == nil {
			d.addSchema(schema)
		}
	}
}

func (d *definition) addSchema(schema rawjson.Value) {
	if d.properties == nil {
		d.properties, d.defaults = map[string]bool{}, map[[2]uint64]bool{}
	}
	addProperties(d.properties, schema)
	defaults := leaves{}
	for name, property := range schema.Get("properties").Members() {
		defaults.add(new(path).below(name), name, property.Get("default"), nil)
	}
	for key, leaf := range defaults {
		d.defaults[[2]uint64{key, leaf.value}] = true
	}
}

// SeeDescription notes the description that a tool's own span gives.
func (c *Catalog) SeeDescription(tool, description string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.describe(tool, description)
}

// describe returns a tool's definition, with one more description read. Where two
// disagree the later in the alphabet wins, so that the order of the spans does not matter.
func (c *Catalog) describe(tool, description string) *definition {
	d := c.tools[tool]
	if d == nil {
		d = new(definition)
		c.tools[strings.Clone(tool)] = d
	}
	if hash := digest.Hash(description); hash != d.lastDescription {
		d.described, d.lastDescription = max(d.described, purposeOfDescription(tool, description)), hash
	}
	return d
}

// Use describes a call of a tool with the first of the fingerprints whose arguments could be read. It leaves the Result unset.
func (c *Catalog) Use(tool string, fingerprints ...uint64) Use {
	call := c.call(fingerprints)
	d := cmp.Or(c.tools[tool], &definition{})
	use := Use{Tool: tool, Stated: cmp.Or(d.hinted, d.described)}
	switch named := purposeOfName(tool); {
	case named == Check || call.purpose == Check:
		use.Stated = Check
	case named == "" && d.hinted != Lookup:
		// A tool that does many things has no verb in its name, and its definition cannot speak for each call.
		use.Stated = cmp.Or(call.purpose, use.Stated)
	case d.hinted == "" && (named == Unclear || disagree(named, d.described)):
		use.Stated = Unclear
	}
	if use.Stated == Check {
		use.CheckHash = cmp.Or(fingerprints...)
	}
	if call.leaves != nil {
		use.Arguments = make([]Argument, len(call.leaves))
	}
	for i, leaf := range call.leaves {
		use.Arguments[i] = Argument{
			Path: cmp.Or(leaf.path.text(d.properties), "*"), Key: leaf.path.hash, Value: leaf.value,
			Default: d.defaults[[2]uint64{leaf.path.hash, leaf.value}], Generated: leaf.generated, Items: leaf.items,
		}
	}
	return use
}
