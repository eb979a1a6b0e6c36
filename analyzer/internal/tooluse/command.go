package tooluse

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// checkCommand matches a command line in which some command runs tests, a linter, a type checker or a build.
var checkCommand = lazy.Regexp(`(?:^|[;&|(\n])\s*` +
	// Variables and programs that only start another.
	`(?:(?:\w+=\S*|timeout \S+|time|env|npx|bunx|(?:ba|z)?sh -l?c|(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|pnpm) exec|\S*python[\d.]*(?: -m)?)\s+["']?)*(?:\S*/)?(?:` +
	`pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|(?:run_?)?tests?\.(?:py|sh)|test_\w+\.py|runtests|` +
	`ruff|flake8|pylint|mypy|pyright|eslint|tsc|rubocop|shellcheck|golangci-lint|staticcheck|` +
	`(?:go|cargo|npm|pnpm|yarn|bun|deno|make|just|mvn|mvnw|gradle|gradlew|dotnet|swift|bazel|mix|rake|playwright|manage\.py)(?: run| -\S+)* ` +
	`(?:tests?|lint|vet|clippy|check|typecheck|verify|build|compile)` +
	`)(?:$|[\s:;&|)"'])`)

// httpMethods are the only values of "method" that name an operation. Others say how, as in paying by check.
var httpMethods = byWord(map[Purpose]string{Lookup: "get head options", Action: "delete patch post put"})

// purposeOfArguments reads the argument by which one tool does many things: a command line, or the name of an operation.
func purposeOfArguments(arguments rawjson.Value) Purpose {
	command := arguments.Any("command", "cmd")
	line := command.Str()
	for part := range command.Elements() {
		line += part.Str() + " "
	}
	operation := strings.ToLower(arguments.Any("command", "action", "operation").Str())
	switch named := cmp.Or(verbs[operation], httpMethods[strings.ToLower(arguments.Get("method").Str())]); {
	case checkCommand().MatchString(line):
		return Check
	case named != "":
		return named
	case line != "":
		return Command
	}
	return ""
}
