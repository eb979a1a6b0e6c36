// Command generate writes the embedded price table from the JSON data of
// genai-prices. Run it with "make prices".
package main

import (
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
	table, err := catalog.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", in, err)
	}
	table.Source, table.Date = catalog.Upstream+" "+version, date
	text, err := table.Text()
	if err != nil {
		return err
	}
	return os.WriteFile(out, text, 0o644)
}
