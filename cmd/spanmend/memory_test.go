package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMemoryIsReadAsUsersTypeIt(t *testing.T) {
	for text, want := range map[string]int64{
		"256MiB": 256 << 20, "1GB": 1e9, "512m": 512 << 20, "1.5 GiB": 3 << 29, "2Gi": 2 << 30, "32mib": 32 << 20, "100000000": 1e8,
	} {
		got, err := parseMemory(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"256": "at least 32MiB", "0": "at least 32MiB", "32MB": "at least 32MiB",
		"": "such as", "-1GB": "such as", "lots": "such as", "1.2.3g": "such as", "1PB": "such as", "99999999TB": "such as",
	} {
		_, err := parseMemory(text)
		require.ErrorContains(t, err, want, text)
	}
}
