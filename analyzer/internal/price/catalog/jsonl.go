package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
)

// Text returns the table as JSON lines in paragraphs: its own line, then a paragraph for each provider with a
// line for each of its models. So an update reads well as a diff, and a reader can pass over a provider.
func (c *Catalog) Text() ([]byte, error) {
	var out bytes.Buffer
	lines := json.NewEncoder(&out)
	err := lines.Encode(c)
	for _, provider := range c.Providers {
		out.WriteByte('\n')
		err = errors.Join(err, lines.Encode(provider))
		for _, model := range provider.Models() {
			err = errors.Join(err, lines.Encode(model))
		}
	}
	return out.Bytes(), err
}

// Read returns the table that Text wrote. It panics on any other text.
func Read(text string) Catalog {
	paragraphs := strings.Split(text, "\n\n")
	c := decode[Catalog](paragraphs[0])
	for _, paragraph := range paragraphs[1:] {
		head, lines, _ := strings.Cut(paragraph, "\n")
		provider := decode[Provider](head)
		provider.Models = sync.OnceValue(func() (models []Model) {
			for line := range strings.Lines(lines) {
				models = append(models, decode[Model](line))
			}
			return models
		})
		c.Providers = append(c.Providers, &provider)
	}
	return c
}

func decode[T Catalog | Provider | Model](line string) (value T) {
	if err := json.Unmarshal([]byte(line), &value); err != nil {
		panic(fmt.Sprintf("the embedded price table is broken: %v", err))
	}
	return value
}
