package catalog

import (
	"bytes"
	"cmp"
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

// Read returns a table that Parse has accepted and Text has written. It decodes a provider's
// models only when they are asked for, and panics on any other text.
func Read(text string) *Catalog {
	c, err := readLines(text, func(lines string) (func() []Model, error) {
		return sync.OnceValue(func() []Model { return must(decodeModels(lines)) }), nil
	})
	return must(c, err)
}

func must[T *Catalog | []Model](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("the embedded price table is broken: %v", err))
	}
	return value
}

// readLines reads what Text wrote, with each provider's models as the function makes them of their lines.
func readLines(text string, models func(lines string) (func() []Model, error)) (*Catalog, error) {
	paragraphs := strings.Split(text, "\n\n")
	c, err := decode[Catalog](paragraphs[0])
	if err != nil {
		return nil, err
	}
	for _, paragraph := range paragraphs[1:] {
		head, lines, _ := strings.Cut(paragraph, "\n")
		provider, err := decode[Provider](head)
		if err == nil {
			provider.Models, err = models(lines)
		}
		if err != nil {
			return nil, fmt.Errorf("provider %s: %w", cmp.Or(provider.ID, "without an id"), err)
		}
		c.Providers = append(c.Providers, &provider)
	}
	return &c, nil
}

func decodeModels(lines string) (models []Model, err error) {
	for line := range strings.Lines(lines) {
		model, err := decode[Model](line)
		if err != nil {
			return nil, fmt.Errorf("model %d: %w", len(models)+1, err)
		}
		models = append(models, model)
	}
	return models, nil
}

// decode refuses a key that it does not know, which may be a price that it would leave out.
func decode[T Catalog | Provider | Model](line string) (value T, err error) {
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&value); err == nil && decoder.More() {
		err = errors.New("a blank line is missing")
	}
	return value, err
}
