package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spanmend/spanmend/cmd/spanmend/internal/heap"
)

// minMemory is what one worker needs. A smaller budget would only add to the time.
const minMemory = 32 << 20

// sizeUnits has the letters alone as Docker and the JVM read them.
var sizeUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// memoryFlag also fits the garbage collector to the size.
func memoryFlag(into *int64) pflag.Value {
	return &funcFlag{kind: "size", parse: func(text string) (err error) {
		if *into, err = parseMemory(text); err == nil {
			heap.SetBudget(*into)
		}
		return err
	}}
}

// collectOftenForDatabase keeps the heap small while ClickHouse's servers do the work.
func collectOftenForDatabase(_ *cobra.Command, paths []string) {
	if strings.HasPrefix(paths[0], "clickhouse://") {
		heap.Thrift()
	}
}

func parseMemory(text string) (int64, error) {
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	scale, known := sizeUnits[strings.ToLower(strings.TrimSpace(unit))]
	switch bytes := number * scale; {
	case err != nil || !known || bytes > 1<<60:
		return 0, errors.New("want a size such as 256MiB, 1GB or 512m")
	case bytes < minMemory:
		return 0, fmt.Errorf("want at least %dMiB", minMemory>>20)
	default:
		return int64(bytes), nil
	}
}
