# The settings of demo.yaml, with a gate for `spanmend compare`.
evidence: content
outcomes:
  attribute: task.success
approval:
  gated_tools: [open_pull_request]
context:
  budget: 3000
gate:
  rules:
    - metric: success
      no_worse_than: 0.05
    - metric: cost_per_conversation
      no_worse_than: 0.10
    - metric: usability.tool
      at_least: 0.90
