# Judges every span while it still has its content, then removes the content and keeps one trace in four.
#
#   bin/otelcol-spanmend --config examples/redacted-sampled.yaml
#   bin/spanmend analyze --verdicts recorded traces.jsonl
receivers:
  otlp:
    protocols:
      # Each call repeats its history, so batches soon pass the default limits of 4 and 20 MiB.
      grpc:
        endpoint: localhost:4317
        max_recv_msg_size_mib: 64
      http:
        endpoint: localhost:4318
        max_request_body_size: 67108864

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 1536
    spike_limit_mib: 384
  # Leave `evidence` at its default here: `evidence: content` would carry content past the redaction.
  repair:
  redaction:
    # Every attribute that is not named here goes, from resources and span events too.
    allowed_keys:
      - service.name
      - service.version
      - session.id
      - gen_ai.conversation.id
      - error.type
    ignored_key_patterns: ['^repair\.']
    summary: silent
  # This mode writes the rate into the trace state, where the analyzer finds it.
  probabilistic_sampler:
    mode: proportional
    sampling_percentage: 25

exporters:
  file:
    path: traces.jsonl
    append: true

service:
  pipelines:
    traces:
      receivers: [otlp]
      # The order matters: repair needs the content, and every step of a conversation.
      processors: [memory_limiter, repair, redaction, probabilistic_sampler]
      exporters: [file]
