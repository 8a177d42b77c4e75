# For `promtool test rules`. Each alert is tried on what must fire and on what must not.
rule_files:
  - ../../deploy/prometheus/alerts.yml
evaluation_interval: 1m

tests:
  - name: rejections fire on a share of enforced exchanges
    interval: 1m
    input_series:
      - { series: 'shapegate_exchanges_total{contract="bad", model="m", mode="enforce", outcome="valid"}', values: 0+90x30 }
      - { series: 'shapegate_exchanges_total{app="a", contract="bad", model="m", mode="enforce", outcome="rejected"}', values: 0+6x30 }
      - { series: 'shapegate_exchanges_total{contract="bad", model="m", mode="enforce", outcome="invalid"}', values: 0+4x30 }
      - { series: 'shapegate_exchanges_total{contract="bad", model="m", mode="enforce", outcome="skipped"}', values: 0+900x30 }
      - { series: 'shapegate_exchanges_total{contract="rare", model="m", mode="enforce", outcome="valid"}', values: 0+99x30 }
      - { series: 'shapegate_exchanges_total{contract="rare", model="m", mode="enforce", outcome="rejected"}', values: 0+1x30 }
      - { series: 'shapegate_exchanges_total{contract="quiet", model="m", mode="enforce", outcome="rejected"}', values: 0x10 2x20 }
      - { series: 'shapegate_exchanges_total{contract="cut", model="m", mode="enforce", outcome="truncated"}', values: 0+50x30 }
      - { series: 'shapegate_exchanges_total{contract="watched", model="m", mode="observe", outcome="rejected"}', values: 0+50x30 }
    alert_rule_test:
      - { eval_time: 3m, alertname: ShapegateRejections, exp_alerts: [] }
      - eval_time: 18m
        alertname: ShapegateRejections
        exp_alerts:
          - exp_labels: { severity: critical, contract: bad, model: m }
            exp_annotations:
              summary: 10% of exchanges of bad on m get no good answer
              description: The contract's page in the console shows which field fails.

  - name: degradations fire, and end when the fallback is no longer needed
    interval: 1m
    input_series:
      - { series: 'shapegate_exchanges_total{contract="c", model="m", mode="enforce", outcome="valid"}', values: 0+75x50 }
      - { series: 'shapegate_exchanges_total{contract="c", model="m", mode="enforce", outcome="degraded"}', values: 0+25x20 500x30 }
    alert_rule_test:
      - eval_time: 18m
        alertname: ShapegateDegradations
        exp_alerts:
          - exp_labels: { severity: warning, contract: c, model: m }
            exp_annotations:
              summary: 25% of exchanges of c on m get the fallback
              description: Apps get a 200 with the fallback, so they may not notice.
      - { eval_time: 35m, alertname: ShapegateDegradations, exp_alerts: [] }

  - name: an outage fires, also as one burst, and a few errors or bad requests do not
    interval: 1m
    input_series:
      - { series: 'shapegate_upstream_calls_total{upstream="down", result="failed"}', values: 0x15 164x25 }
      - { series: 'shapegate_upstream_calls_total{upstream="shaky", result="ok"}', values: 0+90x40 }
      - { series: 'shapegate_upstream_calls_total{upstream="shaky", result="failed"}', values: 0+10x20 200x20 }
      - { series: 'shapegate_upstream_calls_total{upstream="refusing", result="refused"}', values: 0+9x20 180x20 }
      - { series: 'shapegate_upstream_calls_total{upstream="fine", result="ok"}', values: 0+80x40 }
      - { series: 'shapegate_upstream_calls_total{upstream="fine", result="refused"}', values: 0+19x40 }
      - { series: 'shapegate_upstream_calls_total{upstream="fine", result="failed"}', values: 0+1x40 }
      - { series: 'shapegate_upstream_calls_total{upstream="quiet", result="failed"}', values: 0x15 2x25 }
    alert_rule_test:
      - eval_time: 19m
        alertname: ShapegateUpstreamErrors
        exp_alerts:
          - exp_labels: { severity: critical, upstream: down }
            exp_annotations:
              summary: 100% of calls to the upstream down end in an error
              description: &errors The dashboard and the console show which errors, and which apps get them.
          - exp_labels: { severity: critical, upstream: shaky }
            exp_annotations:
              summary: 10% of calls to the upstream shaky end in an error
              description: *errors
          - exp_labels: { severity: critical, upstream: refusing }
            exp_annotations:
              summary: 100% of calls to the upstream refusing end in an error
              description: *errors
      - { eval_time: 35m, alertname: ShapegateUpstreamErrors, exp_alerts: [] }

  - name: a field's jump fires, and steady failures or a new contract do not
    interval: 1m
    input_series:
      - { series: 'shapegate_exchanges_total{contract="c"}', values: 0+100x150 }
      - { series: 'shapegate_violations_total{contract="c", path="/steady", code="enum"}', values: 0+20x150 }
      - { series: 'shapegate_violations_total{contract="c", path="/jumps", code="enum"}', values: 0+1x120 150+30x29 }
      - { series: 'shapegate_violations_total{contract="c", path="", code="truncated"}', values: _x121 10+10x29 }
      - { series: 'shapegate_exchanges_total{contract="new"}', values: _x121 0+100x29 }
      - { series: 'shapegate_violations_total{contract="new", path="/a", code="enum"}', values: _x121 0+50x29 }
    alert_rule_test:
      - { eval_time: 115m, alertname: ShapegateFieldFailuresJumped, exp_alerts: [] }
      - eval_time: 145m
        alertname: ShapegateFieldFailuresJumped
        exp_alerts:
          - exp_labels: { severity: warning, contract: c, path: /jumps }
            exp_annotations:
              summary: /jumps of c fails over three times as often as before
              description: There are 0.30 violations for each exchange. Look for a new model, prompt or schema.
          - exp_labels: { severity: warning, contract: c }
            exp_annotations:
              summary: The whole answer of c fails over three times as often as before
              description: There are 0.10 violations for each exchange. Look for a new model, prompt or schema.

  - name: a plugin's very first failure fires, and its verdicts do not
    interval: 1m
    input_series:
      - { series: 'shapegate_plugin_calls_total{plugin="range", result="violation"}', values: 0+9x60 }
      - { series: 'shapegate_plugin_calls_total{plugin="mine", result="trap"}', values: _x15 1x25 2x20 }
    alert_rule_test:
      - { eval_time: 14m, alertname: ShapegatePluginFailures, exp_alerts: [] }
      - eval_time: 16m
        alertname: ShapegatePluginFailures
        exp_alerts: &trap
          - exp_labels: { severity: warning, plugin: mine, result: trap }
            exp_annotations:
              summary: The plugin mine fails (trap)
              description: Each failure ends an exchange in the fallback or a 424.
      - { eval_time: 30m, alertname: ShapegatePluginFailures, exp_alerts: [] }
      - { eval_time: 45m, alertname: ShapegatePluginFailures, exp_alerts: *trap }

  - name: an edit that cannot be used fires
    interval: 1m
    input_series:
      - { series: 'shapegate_plugin_calls_total{plugin="range", result="edit"}', values: 0+9x5 }
      - { series: 'shapegate_plugin_calls_total{plugin="range", result="bad-edit"}', values: 0+9x5 }
    alert_rule_test:
      - eval_time: 3m
        alertname: ShapegatePluginFailures
        exp_alerts:
          - exp_labels: { severity: warning, plugin: range, result: bad-edit }
            exp_annotations:
              summary: The plugin range fails (bad-edit)
              description: Each failure ends an exchange in the fallback or a 424.

  - name: a failed reload fires until the config loads again
    interval: 1m
    input_series:
      - { series: 'shapegate_last_reload_ok{instance="a"}', values: 1x4 0x20 1x10 }
      - { series: 'shapegate_last_reload_ok{instance="fixed-at-once"}', values: 1x20 0 1x10 }
    alert_rule_test:
      - eval_time: 21m
        alertname: ShapegateReloadFailed
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: The config on a does not load
              description: The last good one is still serving, but a restart would fail. The log and the console have the error.
      - { eval_time: 28m, alertname: ShapegateReloadFailed, exp_alerts: [] }

  - name: records that keep getting lost fire, and one burst does not
    interval: 1m
    input_series:
      - { series: 'shapegate_journal_lost_total{instance="full", what="row"}', values: 0+5x30 }
      - { series: 'shapegate_log_lost_total{instance="slow"}', values: 0+5x30 }
      - { series: 'shapegate_journal_lost_total{instance="burst", what="row"}', values: 0x14 500x15 }
    alert_rule_test:
      - eval_time: 20m
        alertname: ShapegateRecordsLost
        exp_alerts:
          - exp_labels: { severity: info, instance: full }
            exp_annotations:
              summary: full keeps losing journal rows or log lines
              description: &lost Exchanges are served as usual. Look for a full disk or a slow log collector.
          - exp_labels: { severity: info, instance: slow }
            exp_annotations:
              summary: slow keeps losing journal rows or log lines
              description: *lost
