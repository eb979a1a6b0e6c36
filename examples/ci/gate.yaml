# A release gate for `spanmend compare`, which exits 1 unless every rule passes.
# docs/gate.md lists the metrics and the settings.
gate:
  min_conversations: 20
  rules:
    # Relative rules pass only if the 95% interval rules out a regression past the margin.
    - metric: success
      no_worse_than: 0.10 # 10 percentage points
    - metric: cost_per_conversation
      no_worse_than: 0.20 # 20% of the baseline

    # Absolute rules look at the candidate alone, so they also work in `spanmend analyze`.
    - metric: usability.tool
      at_least: 0.95
    - metric: cost_per_success
      at_most: 0.50 # dollars
