# Judges the spans that arrive over OTLP and appends them to traces.jsonl.
#
#   bin/otelcol-spanmend --config examples/collector.yaml
#   bin/spanmend analyze traces.jsonl
#
# The metrics that examples/alerts.yaml watches are at http://localhost:8888/metrics.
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
  # Leaves room for the 256 MiB of state that repair may hold.
  memory_limiter:
    check_interval: 1s
    limit_mib: 1536
    spike_limit_mib: 384
  repair:

exporters:
  file:
    path: traces.jsonl
    append: true

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, repair]
      exporters: [file]
