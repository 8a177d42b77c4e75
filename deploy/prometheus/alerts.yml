# Alerts for a fleet of shapegate replicas. Shares are over all replicas of a job, and each needs
# a handful of cases, so that one failure in a quiet hour wakes nobody.
groups:
  - name: shapegate
    rules:
      # Not `truncated`: the app gets a 200 that says the token limit was reached, as it would without shapegate.
      - alert: ShapegateRejections
        expr: |
          (
            sum by (job, contract, model) (increase(shapegate_exchanges_total{mode="enforce", outcome=~"rejected|invalid"}[10m])) >= 5
          )
          / sum by (job, contract, model) (increase(shapegate_exchanges_total{mode="enforce", outcome!~"skipped|cancelled"}[10m]))
          > 0.02
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of exchanges of {{ $labels.contract }} on {{ $labels.model }} get no good answer"
          description: The contract's page in the console shows which field fails.

      - alert: ShapegateDegradations
        expr: |
          (
            sum by (job, contract, model) (increase(shapegate_exchanges_total{outcome="degraded"}[10m])) >= 5
          )
          / sum by (job, contract, model) (increase(shapegate_exchanges_total{mode="enforce", outcome!~"skipped|cancelled"}[10m]))
          > 0.02
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of exchanges of {{ $labels.contract }} on {{ $labels.model }} get the fallback"
          description: Apps get a 200 with the fallback, so they may not notice.

      # `refused` is the statuses 400, 413 and 422. A few of those are the apps' own mistakes.
      - alert: ShapegateUpstreamErrors
        expr: |
          (sum by (job, upstream) (increase(shapegate_upstream_calls_total{result="failed"}[10m])) >= 5)
          / sum by (job, upstream) (increase(shapegate_upstream_calls_total[10m])) > 0.05
          or
          (sum by (job, upstream) (increase(shapegate_upstream_calls_total{result!="ok"}[10m])) >= 5)
          / sum by (job, upstream) (increase(shapegate_upstream_calls_total[10m])) > 0.5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to the upstream {{ $labels.upstream }} end in an error"
          description: The dashboard and the console show which errors, and which apps get them.

      - record: contract_path:shapegate_violations_per_exchange:rate10m
        expr: |
          sum by (job, contract, path) (rate(shapegate_violations_total[10m]))
          / on (job, contract) group_left ()
          (sum by (job, contract) (rate(shapegate_exchanges_total{mode!="shadow"}[10m])) > 0)

      # `unless`, because a field that never failed before has no series to compare with.
      - alert: ShapegateFieldFailuresJumped
        expr: |
          contract_path:shapegate_violations_per_exchange:rate10m > 0.05
          and sum by (job, contract, path) (increase(shapegate_violations_total[10m])) >= 10
          and on (job, contract) sum by (job, contract) (rate(shapegate_exchanges_total{mode!="shadow"}[6h] offset 1h)) > 0
          unless contract_path:shapegate_violations_per_exchange:rate10m <= 3 * (
            sum by (job, contract, path) (increase(shapegate_violations_total[6h] offset 1h))
            / on (job, contract) group_left ()
            sum by (job, contract) (increase(shapegate_exchanges_total{mode!="shadow"}[6h] offset 1h))
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.path "The whole answer" }} of {{ $labels.contract }} fails over three times as often as before'
          description: There are {{ $value | printf "%.2f" }} violations for each exchange. Look for a new model, prompt or schema.

      # A counter's first value is no increase to Prometheus, so a series that is new counts too.
      - alert: ShapegatePluginFailures
        expr: |
          sum by (job, plugin, result) (
            increase(shapegate_plugin_calls_total{result!~"pass|edit|violation"}[10m]) > 0
            or (shapegate_plugin_calls_total{result!~"pass|edit|violation"} > 0 unless shapegate_plugin_calls_total offset 10m)
          )
        labels:
          severity: warning
        annotations:
          summary: "The plugin {{ $labels.plugin }} fails ({{ $labels.result }})"
          description: Each failure ends an exchange in the fallback or a 424.

      - alert: ShapegateReloadFailed
        expr: shapegate_last_reload_ok == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The config on {{ $labels.instance }} does not load"
          description: The last good one is still serving, but a restart would fail. The log and the console have the error.

      - alert: ShapegateRecordsLost
        expr: |
          sum by (job, instance) (increase(shapegate_journal_lost_total[10m])) > 0
          or sum by (job, instance) (increase(shapegate_log_lost_total[10m])) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} keeps losing journal rows or log lines"
          description: Exchanges are served as usual. Look for a full disk or a slow log collector.
