//go:build unix

package record

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFileThatTheCommandRemovesIsAnError(t *testing.T) {
	t.Chdir(t.TempDir())
	var said strings.Builder
	status, err := Run(t.Context(), Options{File: "out", Command: []string{"sh", "-c", "rm out; : >out"}, Stdout: io.Discard, Stderr: &said})
	assert.Zero(t, status)
	assert.ErrorContains(t, err, "out was removed")
	assert.NotContains(t, said.String(), "no spans arrived")
}
