# Copy this to .github/workflows/release-gate.yaml, and gate.yaml to the root of your repository.
# It expects spanmend on the runner's PATH, and two things from your own project:
#
#   ./run-evals DIR   runs the task suite, and writes DIR/traces/ and DIR/outcomes.csv
#   baseline/         the last release, kept with:
#                       spanmend export DIR/traces --attribute task.id --out baseline/tables
#                       cp DIR/outcomes.csv baseline/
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
      - run: ./run-evals candidate
      - name: Compare with the last release
        shell: bash
        run: |
          awk 1 baseline/outcomes.csv candidate/outcomes.csv > outcomes.csv
          compare() {
            spanmend compare baseline/tables candidate/traces --config gate.yaml --strict \
              --outcomes outcomes.csv --pair-by task.id --git-range "origin/$GITHUB_BASE_REF..HEAD" --format "$1"
          }
          # Status 1 means that the gate did not pass. The report is whole, so go on to the summary.
          compare html > release.html || [ $? -eq 1 ]
          compare markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: release-report
          path: release.html
