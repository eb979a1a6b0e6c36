// Command generate writes the embedded price table from the JSON data of
// genai-prices. It keeps numbers and matching rules, and refuses a rule that
// it does not understand. Run it with "make prices".
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
)

func main() {
	in := flag.String("in", "", "the JSON data of genai-prices")
	out := flag.String("out", "", "the table to write")
	version := flag.String("version", "", "the release of genai-prices")
	date := flag.String("date", "", "the day of that release, as YYYY-MM-DD")
	flag.Parse()
	if err := run(*in, *out, *version, *date); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(in, out, version, date string) error {
	if _, err := time.Parse(time.DateOnly, date); err != nil || version == "" {
		return errors.New("give the data's -version, and its -date as YYYY-MM-DD")
	}
	data, err := os.ReadFile(in)
	if err != nil {
		return err
	}
	providers, err := convert(data)
	if err != nil {
		return fmt.Errorf("%s: %w", in, err)
	}
	table, err := json.Marshal(catalog.Catalog{Source: "genai-prices " + version, Date: date, Providers: providers})
	if err != nil {
		return err
	}
	// One provider or model a line, so that an update reads well as a diff.
	table = bytes.ReplaceAll(table, []byte(`{"id":`), []byte("\n"+`{"id":`))
	return os.WriteFile(out, append(table, '\n'), 0o644)
}
