# The first tier of a fleet. It holds no state, so run as many as you like behind any load balancer.
# It sends each trace, and where it can each conversation, to one collector of examples/fleet-collector.yaml.
# See docs/fleet.md.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-localhost}:4317
        max_recv_msg_size_mib: 64
      http:
        endpoint: ${env:LISTEN_HOST:-localhost}:4318
        max_request_body_size: 67108864

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 1024
    spike_limit_mib: 256

exporters:
  load_balancing:
    # Routes on the trace state's `ot=rv` if there is one, else on the trace id. Traces stay
    # whole, and so do conversations whose traces were all given the same rv.
    routing_key: randomness
    resolver:
      static:
        hostnames: [collector-1:4317, collector-2:4317]
    # One queue for each collector, with one consumer, so that no batch overtakes another.
    sending_queue:
      enabled: false
    protocol:
      otlp:
        tls:
          insecure: true
        sending_queue:
          num_consumers: 1

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [load_balancing]
