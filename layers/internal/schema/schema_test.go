package schema

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

func check(schema, value string) (valid bool, run Run) {
	v := lenient.Parse(value).Value
	run = Compile(schema).Start(&v)
	return run.Problem() == 0 && run.Valid(&v), run
}

func TestDialects(t *testing.T) {
	for _, c := range []struct{ schema, good, bad string }{
		{`{"type":"OBJECT","properties":{"a":{"type":"STRING","nullable":true}}}`, `{"a":null}`, `{"a":1}`},
		{`{"type":"dict","properties":{"a":{"type":"float"},"b":{"type":"any"}}}`, `{"a":1.5,"b":[]}`, `{"a":"x"}`},
		{`{"enum":["a"],"nullable":true}`, `null`, `"b"`},
		{`{"anyOf":[{"type":"string"}],"nullable":true}`, `null`, `1`},
		{`{'type': 'string', 'enum': None}`, `"a"`, `1`},
		{`{"const":null}`, `null`, `1`},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","minimum":1,"exclusiveMinimum":true}`, `2`, `1`},
		{`{"maximum":1,"exclusiveMaximum":false}`, `1`, `2`},
		{`{"items":[{"type":"string"}],"additionalItems":false}`, `["a"]`, `["a","b"]`},
		{`{"dependencies":{"a":["b"]}}`, `{"a":1,"b":1}`, `{"a":1}`},
		{`{"properties":{"a":{"$id":"#/properties/a","type":"string","required":true}}}`, `{}`, `{"a":1}`},
		{`{"properties":{"type":{"const":"DICT"},"nullable":{"type":"string"}}}`, `{"type":"DICT"}`, `{"nullable":1}`},
		{`{"$ref":"#/definitions/a","definitions":{"a":{"type":"INTEGER"}}}`, `1.0`, `1.5`},
		{`{"type":"string","format":"email"}`, `"x"`, `1`},
		{`{"pattern":"^[\\u4e00-\\u9fa5]+$"}`, `"北京"`, `"x"`},
		{`{"maximum":9007199254740992}`, `9007199254740992`, `9007199254740993`},
		{`{"items":{"$ref":"#"},"type":"array"}`, strings.Repeat("[", 128) + strings.Repeat("]", 128), `[[1]]`},
	} {
		good, goodRun := check(c.schema, c.good)
		bad, badRun := check(c.schema, c.bad)
		if !good || bad || badRun.Problem() != 0 || goodRun.SkippedPattern {
			t.Errorf("under %s, %.20s is valid: %t, %s is valid: %t, problem %d", c.schema, c.good, good, c.bad, bad, badRun.Problem())
		}
	}
	if valid, run := check(`{"pattern":"^(?!a)"}`, `"a"`); !valid || !run.SkippedPattern {
		t.Errorf("under a lookahead, valid is %t and SkippedPattern %t; want both", valid, run.SkippedPattern)
	}
}

// exploding returns a schema that applies 2^levels subschemas to any value.
func exploding(keyword string, levels int) string {
	var defs string
	for i := range levels {
		defs += fmt.Sprintf(`"d%d":{"%s":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[3]d"}]},`, i, keyword, i+1)
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s"d%d":{"type":"string"}}}`, defs, levels)
}

func TestProblems(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	const doubling = `{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, c := range []struct {
		schema, value string
		want          Problem
	}{
		{`{"type":`, "1", Invalid},
		{`{"type":"text"}`, "1", Invalid},
		{`{"$ref":"#/nowhere"}`, "1", Invalid},
		{`{"$ref":"file://` + filepath.ToSlash(file) + `"}`, "1", External},
		{`{"$ref":"other.json"}`, "1", External},
		{`{"title":"` + strings.Repeat("x", limitSchemaSize) + `"}`, "1", TooLarge},
		{`{"allOf":[` + strings.Repeat("true,", limitSchemaParts) + `true]}`, "1", TooLarge},
		{strings.Repeat(`{"not":`, 129) + "{}" + strings.Repeat("}", 129), "1", TooLarge},
		{`{"pattern":"` + strings.Repeat("a{1000}", 101) + `"}`, "1", TooLarge},
		{`{"$ref":"#"}`, "1", TooCostly},
		{`{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}`, "1", TooCostly},
		{`{"$dynamicAnchor":"a","items":{"$dynamicRef":"#a"}}`, "[1]", TooCostly},
		{exploding("anyOf", 5), "1", 0},
		{exploding("anyOf", 60), "1", TooCostly},
		{exploding("allOf", 60), "1", TooCostly},
		{exploding("oneOf", 60), "1", TooCostly},
		{doubling, nested(8), 0},
		{doubling, nested(60), TooCostly},
		{`{"pattern":"(a|b){900}c"}`, `"` + strings.Repeat("a", 100_000) + `"`, TooCostly},
		{`{"items":{"type":"integer","minimum":0}}`, "[" + strings.Repeat("1,", 50_000) + "1]", 0},
	} {
		if _, run := check(c.schema, c.value); run.Problem() != c.want {
			t.Errorf("%.70s on %.20s has problem %d, want %d", c.schema, c.value, run.Problem(), c.want)
		}
	}
}

func TestCacheCompilesOnceAndStaysWithinItsLimit(t *testing.T) {
	c := cache{limit: func() int64 { return 20 << 10 }}
	first := c.get(`{"title":"first"}`)
	if c.get(`{"title":"first"}`) != first {
		t.Error("one text was compiled twice")
	}
	if c.get(`{"title":"` + strings.Repeat("a", 20<<10) + `"}`); c.get(`{"title":"first"}`) != first {
		t.Error("a schema that is larger than the cache emptied it")
	}
	for i := range 20 {
		c.get(fmt.Sprintf(`{"title":"%d"}`, i))
	}
	if c.size.Load() > c.limit() || c.get(`{"title":"first"}`) == first {
		t.Errorf("the cache holds %d bytes and has let nothing go", c.size.Load())
	}
	if c.get(" ") != nil || c.get("null") != nil {
		t.Error("a blank text is a schema")
	}
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func randomSchema(r *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(r, `true`, `false`, `{"type":"integer"}`, `{"type":["number","null"]}`, `{"enum":["a","1"]}`, `{"type":"string"}`, `{"$ref":"#/$defs/d"}`)
	}
	a, b := randomSchema(r, r.IntN(depth)), randomSchema(r, r.IntN(depth))
	return pick(r, `{"items":`+a+`}`, `{"anyOf":[`+a+`,`+b+`]}`, `{"properties":{"a":`+a+`},"additionalProperties":`+b+`}`,
		`{"type":"object","properties":{"b":`+a+`},"required":["a"]}`)
}

func randomValue(r *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(r, `1`, `1.0`, `1.5`, `15e-1`, `"a"`, `"b"`, `null`, `true`, `{}`, `[]`)
	}
	a, b := randomValue(r, r.IntN(depth)), randomValue(r, r.IntN(depth))
	return pick(r, a, `[`+a+`,`+b+`]`, `{"a":`+a+`}`, `{"b":`+a+`}`, `{"a":`+a+`,"b":`+b+`}`)
}

func TestFastPathAgreesWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		text := `{"$defs":{"d":{"type":"boolean"}},"anyOf":[` + randomSchema(r, 3) + `]}`
		s := Compile(text)
		outline := s.nodes.Load()
		for range 50 {
			v := lenient.Parse(randomValue(r, 3)).Value
			run := s.Start(&v)
			if got, want := s.simple && run.fastValid(outline, &v, 0), s.root().Validate(v.Any()) == nil; got != want {
				t.Fatalf("under %s, %s passes the fast path: %t; the library says %t", text, v.JSON(), got, want)
			}
		}
	}
}

// oddSchema has the keywords of a simple schema, now and then with a value that does not suit them.
func oddSchema(r *rand.Rand, depth int) string {
	if depth == 0 {
		return randomSchema(r, 0)
	}
	var members []string
	for _, member := range [][2]string{
		{"type", pick(r, `"object"`, `["object","array","string"]`)}, {"enum", `["a",1]`}, {"required", `["a"]`}, {"items", oddSchema(r, depth-1)},
		{"properties", `{"a":` + oddSchema(r, depth-1) + `}`}, {"additionalProperties", oddSchema(r, depth-1)}, {"anyOf", `[` + oddSchema(r, depth-1) + `]`},
		{"title", `"a"`}, {"description", `"a"`}, {"format", `"date"`}, {"default", `1`}, {"examples", `[1]`}, {"nullable", `true`},
		{"definitions", `{"e":` + oddSchema(r, depth-1) + `}`}, {"$ref", pick(r, `"#/$defs/d"`, `"#/definitions/e"`)},
	} {
		if r.IntN(8) == 0 {
			member[1] = pick(r, `1`, `null`, `true`, `"a"`, `"regex"`, `[]`, `{}`, `[1]`, `["a","a"]`, `["null","null"]`, `{"a":1}`, `[{}]`)
		}
		if r.IntN(4) == 0 {
			members = append(members, `"`+member[0]+`":`+member[1])
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestAnOutlineIsOnlyMadeOfWhatTheLibraryReadsTheSame(t *testing.T) {
	r, outlined := rand.New(rand.NewPCG(7, 8)), 0
	for range 2000 {
		text := strings.Replace(`{"$defs":{"d":{"type":"boolean"}},`+oddSchema(r, 2)[1:], ",}", "}", 1)
		s := Compile(text)
		outline := s.nodes.Load()
		if outline == nil || outline == s.root() {
			continue
		}
		if outlined++; s.root() == nil {
			t.Fatalf("the library refuses %s", text)
		}
		for range 10 {
			v := lenient.Parse(randomValue(r, 2)).Value
			a, b := s.Start(&v), s.Start(&v)
			if got, want := a.fastValid(outline, &v, 0), b.fastValid(s.root(), &v, 0); got != want || a.kinds(outline, 0) != b.kinds(s.root(), 0) {
				t.Fatalf("under %s, %s passes the outline: %t; the library's nodes: %t", text, v.JSON(), got, want)
			}
		}
	}
	if outlined < 500 {
		t.Errorf("only %d schemas had an outline", outlined)
	}
}
