# Copy this to .github/workflows/release-gate.yaml, gate.yaml to the root of your repository, and conftest.py beside your tests.
# It expects spanmend and an instrumented test suite on the runner (docs/record.md), and the last release in baseline/.
# To make that folder, run the first command below on the release, and then:
#
#   spanmend export run.jsonl --outcomes junit.xml --pair-by task.id --config gate.yaml --out baseline
name: release gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # for --git-range
      - name: Run the tasks
        continue-on-error: true # Some tasks may fail. The gate decides how many.
        run: spanmend record --out run.jsonl -- opentelemetry-instrument pytest --junitxml=junit.xml
      - name: Compare with the last release
        run: >-
          spanmend compare baseline run.jsonl --outcomes candidate=junit.xml --pair-by task.id
          --config gate.yaml --strict --git-range "origin/$GITHUB_BASE_REF..HEAD"
          --out release.html --out markdown="$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: release-report
          path: release.html
