# The second tier of a fleet, behind examples/fleet-gateway.yaml. It judges every span, keeps the
# traces that have a fault and a tenth of the others, and writes them to ClickHouse. See docs/fleet.md.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-localhost}:4317
        # Each call repeats its history, so batches soon pass gRPC's default of 4 MiB.
        max_recv_msg_size_mib: 64

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 4096
    spike_limit_mib: 1024
  repair:
  tail_sampling:
    # Longer than most turns, or the decision falls before the fault arrives.
    decision_wait: 2m
    decision_cache:
      sampled_cache_size: 100000
    policies:
      - name: faults
        type: string_attribute
        string_attribute:
          key: repair.verdict
          values: [repaired, rejected]
      - name: errors
        type: status_code
        status_code:
          status_codes: [ERROR]
      # This keeps or drops whole conversations by their rv only under the feature gate processor.tailsamplingprocessor.usetracestate.
      - name: the-rest
        type: probabilistic
        probabilistic:
          sampling_percentage: ${env:KEEP_PERCENT:-10}
  batch:
    send_batch_size: 5000
    timeout: 5s

exporters:
  clickhouse:
    endpoint: ${env:CLICKHOUSE_ENDPOINT:-tcp://localhost:9000}
    database: ${env:CLICKHOUSE_DATABASE:-otel}
    username: ${env:CLICKHOUSE_USER:-default}
    password: ${env:CLICKHOUSE_PASSWORD:-}
    # The batch processor has made the inserts large already.
    async_insert: false

service:
  pipelines:
    traces:
      receivers: [otlp]
      # repair comes first: it needs every step, and the sampler needs its verdicts.
      processors: [memory_limiter, repair, tail_sampling, batch]
      exporters: [clickhouse]
