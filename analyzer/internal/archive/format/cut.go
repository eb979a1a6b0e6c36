package format

import (
	"slices"

	"github.com/spanmend/spanmend/internal/jsonscan"
)

// A Salvager is a Decoder that can read the complete spans of a record that ends early.
type Salvager interface {
	// Salvage is Decode for a record whose Cut is set. It returns a nil Batch if it can read no span.
	Salvage(Record) (*Batch, Salvaged)
}

// Salvaged says what was read of a record that ends early.
type Salvaged struct {
	// Bytes is how much of the record's Data was read.
	Bytes int
	// NoResource and NoScope count the spans whose resource or scope did not come before the cut. They are given none.
	NoResource, NoScope int
}

// An OpenObject is a JSON object that a cut left unclosed.
type OpenObject struct {
	// Key is that of the member or the list that holds it.
	Key string
	// Members has the keys of its complete members, and Spans counts the complete spans anywhere in it.
	Members []string
	Spans   int
}

// CloseJSON makes a whole record of a cut one. It keeps the complete elements of the lists named "spans", which it looks for
// under the keys that leadsToSpans accepts, and the complete members around them. size is how much of the Data that takes, or 0.
func CloseJSON(cut Record, leadsToSpans func(key string) bool) (whole Record, size int, open []OpenObject) {
	c := closer{leadsToSpans: leadsToSpans}
	c.Reset(cut.Data)
	c.object(cut.List, "")
	return Record{Form: JSON, List: cut.List, Data: slices.Concat(cut.Data[:c.size], []byte(c.brackets))}, c.size, c.open
}

type closer struct {
	jsonscan.Scanner
	leadsToSpans func(string) bool
	// size is the last place at which the record can be closed, and brackets is what closes it there.
	size     int
	brackets string
	open     []OpenObject
}

func (c *closer) intact() bool {
	_, err := c.Err()
	return err == nil
}

// object reads an object, after which outer would close the record, and counts its complete spans.
func (c *closer) object(under, outer string) int {
	o, inObject, inList := OpenObject{Key: under}, "}"+outer, "]}"+outer
	for more := c.Open('{', "an object"); more; more = c.Next('}') {
		switch key := string(c.Key()); {
		case key == "spans" && c.Peek() == '[':
			for range c.Elements() {
				if c.Skip(); c.intact() {
					o.Spans++
					c.size, c.brackets = c.Pos, inList
				}
			}
		case c.leadsToSpans(key) && c.Peek() == '[':
			for range c.Elements() {
				o.Spans += c.object(key, inList)
			}
		case c.leadsToSpans(key) && c.Peek() == '{':
			o.Spans += c.object(key, inObject)
		default:
			if c.Skip(); c.intact() {
				o.Members = append(o.Members, key)
			}
		}
		if c.intact() && o.Spans > 0 {
			c.size, c.brackets = c.Pos, inObject
		}
	}
	if !c.intact() {
		c.open = append(c.open, o)
	}
	return o.Spans
}

// DecodeClosed implements Salvager with CloseJSON, for a format in which each span has its own resource and scope.
func DecodeClosed(d Decoder, cut Record, leadsToSpans func(key string) bool) (*Batch, Salvaged) {
	whole, size, _ := CloseJSON(cut, leadsToSpans)
	batch, _ := d.Decode(whole) // The record is listed as damage in any case.
	return batch, Salvaged{Bytes: size}
}
