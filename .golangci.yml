version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, gocyclo, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    gocyclo:
      min-complexity: 25
    depguard:
      rules:
        layers-are-pure:
          files: ["**/layers/**"]
          deny:
            - {pkg: go.opentelemetry.io, desc: layers know nothing of OpenTelemetry}
            - {pkg: github.com/apache/arrow, desc: layers know nothing of Arrow}
            - {pkg: github.com/spanmend/spanmend/internal/genai, desc: imports point from the judge to the layers}
            - {pkg: github.com/spanmend/spanmend/internal/judge, desc: imports point from the judge to the layers}
        collector-stays-small:
          files: ["**/processor/**", "**/internal/judge/**", "**/internal/genai/**", "!$test"]
          deny:
            - {pkg: github.com/apache/arrow, desc: the collector links no Arrow}
            - {pkg: github.com/spanmend/spanmend/analyzer, desc: the collector links neither the analyzer nor its prices}
  exclusions:
    generated: disable
    presets: [std-error-handling]
    rules:
      - {path: /generated_, linters: [errcheck]}
formatters:
  enable: [gofmt]
