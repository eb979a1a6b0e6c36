# Every key of the first release. The analyzer skips the three keys at the end,
# and the processor does not take the five blocks before them.
evidence: content
conversation:
  filler: ['^Continue with the next step']
  human_tools: [ask_user]
redaction:
  masks: ['<PII:[A-Z_]+>']
schemas:
  - match: {service: support, span_name: chat triage, agent: triage, attributes: {app.step: extract, app.attempt: 2}}
    output: {type: object, required: [priority], properties: {priority: {enum: [low, high]}}}
    tools: {get_order: '{"type": "object", "required": ["id"]}'}
    all_tools: true
tool:
  enabled: true
  flatten_without_schema: true
  close_cut_values: true
  storm: {repeats: 4, window: 9, exempt: [get_job_status]}
output: {enabled: true, keep_invalid_items: true}
retrieval:
  enabled: true
  tools: [search_docs]
  min_results: 2
  too_many: 40
  score_floor: 0.25
  keep_terms: 3
  stopwords: [please]
  common_terms: [package]
  synonyms: {limits: [quotas]}
memory: {enabled: true, tools: [recall], trusted_sources: [user, operator], instruction_phrases: [from now on]}
plan: {enabled: true, loop_repeats: 4, stall_failures: 4, window: 9, budget: 50, can_rewind: true}
code: {enabled: true, edit_tools: [edit_file], read_tools: [read_file], write_tools: [save_file], harmless_tools: [run_tests]}
reasoning: {enabled: true, remember: 32, invalid_errors: [bad seal], missing_errors: [no seal]}
context: {enabled: true, budget: 3000, reference_floor: 200, reference_tools: [read_file]}
approval:
  enabled: true
  gated_tools: [open_pull_request]
  revising_tools: [edit_file]
  approve_words: [ship it]
  refuse_words: [hold off]
  condition_words: [provided that]
  neutral_words: [cheers]

prices:
  models:
    - provider: gateway
      model: house-model
      server: llm.example.com
      from: 2026-11-01
      input: 1
      output: 4
      context_window: 400000
    - model: claude-sonnet-4-5
      input: 2
      output: 10
      cache_read: 0.25
      cache_write: 2.5
      cache_write_1h: 4
      tiers: [{above: 3000, input: 4, output: 15, cache_read: 0.5, cache_write: 5, cache_write_1h: 8}]
  aliases:
    - {provider: proxy, model: fast, server: proxy.example.com, as_provider: openai, as_model: gpt-4o}
cache:
  routes:
    - {provider: gateway, model: house-model, server: llm.example.com, minimum_tokens: 2048, lifetime: 10m}
outcomes: {attribute: task.success}
gate:
  min_conversations: 5
  max_missing: 0.2
  uniform_sampling: true
  rules:
    - {metric: usability.tool, at_least: 0.5}
    - {metric: cost_per_conversation, at_most: 1}
    - {metric: success, no_worse_than: 0.9}
sampling: {rate: 0.5}

batch_deadline: 5s
state: {limit_mib: 64, conversation_limit_kib: 512, timeout: 30m}
metrics: {max_series: 200}
