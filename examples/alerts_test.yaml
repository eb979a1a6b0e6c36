# promtool test rules examples/alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: the unchecked share alerts when it rises, not when it is steadily high
    interval: 5m
    input_series:
      - {series: 'otelcol_processor_repair_verdicts{service="steady", verdict="ok"}', values: 0+50x48}
      - {series: 'otelcol_processor_repair_verdicts{service="steady", verdict="unchecked"}', values: 0+50x48}
      - {series: 'otelcol_processor_repair_verdicts{service="rising", verdict="ok"}', values: 0+50x48}
      - {series: 'otelcol_processor_repair_verdicts{service="rising", verdict="unchecked"}', values: _x38 0+50x10}
    alert_rule_test:
      - {alertname: RepairUncheckedShareRising, eval_time: 3h}
      - alertname: RepairUncheckedShareRising
        eval_time: 4h
        exp_alerts:
          - exp_labels: {service: rising, severity: warning}
            exp_annotations: {summary: "50% of the verdicts in rising are unchecked, over ten points more than in the past day; the reason label says why"}

  - name: low usability alerts only on enough verdicts
    interval: 5m
    input_series:
      - {series: 'otelcol_processor_repair_verdicts{service="busy", version="2", model="m", layer="tool", verdict="ok"}', values: 0+75x12}
      - {series: 'otelcol_processor_repair_verdicts{service="busy", version="2", model="m", layer="tool", verdict="rejected"}', values: 0+25x12}
      - {series: 'otelcol_processor_repair_verdicts{service="quiet", version="2", model="m", layer="tool", verdict="rejected"}', values: 0+1x12}
    alert_rule_test:
      - alertname: RepairUsabilityLow
        eval_time: 1h
        exp_alerts:
          - exp_labels: {service: busy, version: "2", model: m, layer: tool, severity: warning}
            exp_annotations: {summary: "25% of tool verdicts in busy 2 on m are not usable as they stand"}

  - name: the very first action without approval alerts, and the alert ends
    interval: 5m
    input_series:
      - {series: 'otelcol_processor_repair_verdicts{service="shop", layer="approval", verdict="rejected", reason="refused"}', values: _x6 1x12}
    alert_rule_test:
      - alertname: RepairActionWithoutApproval
        eval_time: 35m
        exp_alerts:
          - exp_labels: {service: shop, layer: approval, verdict: rejected, reason: refused, severity: critical}
            exp_annotations: {summary: "shop called a gated tool without approval (refused)"}
      - {alertname: RepairActionWithoutApproval, eval_time: 1h}
