package transcript

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryRepairIsExplained(t *testing.T) {
	declared, found, source := regexp.MustCompile(`(?i)\boperator\w+ += "(\w+)"`), 0, os.DirFS("../../../layers")
	err := fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		text, err := fs.ReadFile(source, path)
		for _, match := range declared.FindAllSubmatch(text, -1) {
			if found++; operators[string(match[1])] == "" {
				t.Errorf("%s: no sentence for the operator %s", path, match[1])
			}
		}
		return err
	})
	if err != nil || found < len(operators) {
		t.Errorf("found %d operators of %d: %v", found, len(operators), err)
	}
}
