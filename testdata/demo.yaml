# Settings for the demo archive. spanmend needs none of them to give a first report.
evidence: content
outcomes:
  attribute: task.success
approval:
  gated_tools: [open_pull_request]
context:
  budget: 3000
