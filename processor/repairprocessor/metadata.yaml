display_name: Repair Processor
type: repair
github_project: spanmend/spanmend

description: |
  Annotates GenAI spans with repair verdicts: whether each tool call, structured output and agent step
  was usable as it stood, has a deterministic repair, or must be rejected. It calls no model.

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [traces]

attributes:
  cause:
    description: Why the state was let go.
    type: string
    enum: [memory, timeout]
  kind:
    description: What a repair is worth (`exact`, `lossy` or `advice`), or which tokens are counted.
    type: string
  layer:
    description: The layer that gave the verdict, or `all` for a span that no layer could look at.
    type: string
  model:
    description: The model that answered, else the one that was asked for.
    type: string
  reason:
    description: The verdict's reason code, if it has one.
    type: string
  service:
    description: The resource's `service.name`.
    type: string
  verdict:
    description: The verdict.
    type: string
    enum: [ok, repaired, rejected, unchecked]
  version:
    description: The resource's `service.version`.
    type: string

telemetry:
  metrics:
    processor_repair_conversations:
      enabled: true
      description: Conversations whose state is held.
      stability: alpha
      unit: "{conversation}"
      sum:
        value_type: int
        monotonic: false
        async: true
    processor_repair_evictions:
      enabled: true
      description: Conversations whose state was let go.
      stability: alpha
      unit: "{conversation}"
      attributes: [cause]
      sum:
        value_type: int
        monotonic: true
        async: true
    processor_repair_faults:
      enabled: true
      description: Spans left unchecked, wholly or in one layer, by a fault in spanmend itself.
      stability: alpha
      unit: "{span}"
      sum:
        value_type: int
        monotonic: true
    processor_repair_repeated_spans:
      enabled: true
      description: GenAI spans that were annotated but not counted again, because they had been sent before or are a second record of one call.
      stability: alpha
      unit: "{span}"
      sum:
        value_type: int
        monotonic: true
    processor_repair_shed_spans:
      enabled: true
      description: Spans left unchecked because their batch ran past its deadline.
      stability: alpha
      unit: "{span}"
      sum:
        value_type: int
        monotonic: true
    processor_repair_state_size:
      enabled: true
      description: Estimated size of the state that is held. It stays within `state.limit_mib`.
      stability: alpha
      unit: By
      sum:
        value_type: int
        monotonic: false
        async: true
    processor_repair_tokens:
      enabled: true
      description: Tokens that model calls reported, each call counted once.
      extended_documentation: |
        The kinds overlap, so never sum over them: `input` is the whole prompt and includes `cache_read` and `cache_write`,
        and `output` includes `reasoning`. `input_at_least` stands in for `input` where the instrumentation leaves cached tokens out.
      stability: alpha
      unit: "{token}"
      attributes: [kind, service, version, model]
      sum:
        value_type: int
        monotonic: true
        async: true
    processor_repair_verdicts:
      enabled: true
      description: Verdicts, one for each layer that applies to a span.
      stability: alpha
      unit: "{verdict}"
      attributes: [layer, verdict, kind, reason, service, version, model]
      sum:
        value_type: int
        monotonic: true
        async: true
