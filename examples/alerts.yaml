# Prometheus alerting rules for the repair processor. The thresholds are starting points.
# The names are those of the collector's default metrics endpoint, localhost:8888.
groups:
  - name: spanmend
    rules:
      - record: layer:repair_judged:rate15m
        expr: sum by (service, version, model, layer) (rate(otelcol_processor_repair_verdicts{verdict!="unchecked"}[15m]))

      - alert: RepairUsabilityLow
        expr: |
          sum by (service, version, model, layer) (rate(otelcol_processor_repair_verdicts{verdict=~"repaired|rejected"}[15m]))
            / layer:repair_judged:rate15m > 0.1
          and layer:repair_judged:rate15m * 900 >= 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.layer }} verdicts in {{ $labels.service }} {{ $labels.version }} on {{ $labels.model }} are not usable as they stand"

      # Verdicts that turn unchecked leave the rule above, which then falls silent. This one speaks instead.
      - alert: RepairUncheckedShareRising
        expr: |
          sum by (service) (rate(otelcol_processor_repair_verdicts{verdict="unchecked"}[15m]))
            / sum by (service) (rate(otelcol_processor_repair_verdicts[15m]))
          > 0.1 + (
            sum by (service) (rate(otelcol_processor_repair_verdicts{verdict="unchecked"}[1d] offset 1h))
              / sum by (service) (rate(otelcol_processor_repair_verdicts[1d] offset 1h)) >= 0
            or 0 * sum by (service) (rate(otelcol_processor_repair_verdicts[15m]))
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the verdicts in {{ $labels.service }} are unchecked, over ten points more than in the past day; the reason label says why"

      - alert: RepairAgentLooping
        expr: sum by (service, version) (increase(otelcol_processor_repair_verdicts{reason=~"storm|loop"}[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "Agents in {{ $labels.service }} {{ $labels.version }} are repeating themselves"

      # A series starts at its first count, which increase() cannot see, so a new series fires too.
      - alert: RepairActionWithoutApproval
        expr: |
          increase(otelcol_processor_repair_verdicts{layer="approval", verdict="rejected"}[15m]) > 0
          or (otelcol_processor_repair_verdicts{layer="approval", verdict="rejected"}
            unless otelcol_processor_repair_verdicts{layer="approval", verdict="rejected"} offset 15m)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} called a gated tool without approval ({{ $labels.reason }})"

      - alert: RepairCacheReadsFell
        expr: |
          sum by (service, model) (rate(otelcol_processor_repair_tokens{kind="cache_read"}[1h]))
            / sum by (service, model) (rate(otelcol_processor_repair_tokens{kind="input"}[1h]))
          < 0.5 * sum by (service, model) (rate(otelcol_processor_repair_tokens{kind="cache_read"}[1d] offset 1h))
            / sum by (service, model) (rate(otelcol_processor_repair_tokens{kind="input"}[1d] offset 1h))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The share of input that {{ $labels.service }} reads from the cache of {{ $labels.model }} has halved"

      - alert: RepairShedding
        expr: rate(otelcol_processor_repair_shed_spans[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Batches on {{ $labels.instance }} run past batch_deadline; add CPU or collectors"

      - alert: RepairStateFull
        expr: rate(otelcol_processor_repair_evictions{cause="memory"}[15m]) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} evicts conversations before their time-out; raise state.limit_mib if unchecked verdicts rise with it"

      - alert: RepairFault
        expr: increase(otelcol_processor_repair_faults[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A fault in spanmend left spans unchecked on {{ $labels.instance }}; please report it"
