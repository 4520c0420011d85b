# `promtool test rules deploy/prometheus/rules_test.yml`. Samples are a minute apart.
rule_files:
  - ../helm/streameval/files/rules.yml
group_eval_order: [streameval-fleet, streameval-models, streameval-daemon]

tests:
  - name: a recall drop that two copies see is one alert, which ends after recovery
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x20
      - series: streameval_recall_dropped{instance="a", monitor="fraud", model="m", version="2", class="1"}
        values: 0 0 1x3 0x10
      - series: streameval_recall_before_drop{instance="a", monitor="fraud", model="m", version="2", class="1"}
        values: _ _ 0.9x3 stale
      - series: streameval_recall_since_drop{instance="a", monitor="fraud", model="m", version="2", class="1"}
        values: _ _ 0.6x3 stale
      - series: streameval_recall_drop_start_timestamp_seconds{instance="a", monitor="fraud", model="m", version="2", class="1"}
        values: _ _ 90x3 stale
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x20
      - series: streameval_recall_dropped{instance="b", monitor="fraud", model="m", version="2", class="1"}
        values: 0 0 1x3 0x10
      - series: streameval_recall_before_drop{instance="b", monitor="fraud", model="m", version="2", class="1"}
        values: _ _ 0.9x3 stale
      - series: streameval_recall_since_drop{instance="b", monitor="fraud", model="m", version="2", class="1"}
        values: _ _ 0.6x3 stale
      - series: streameval_recall_drop_start_timestamp_seconds{instance="b", monitor="fraud", model="m", version="2", class="1"}
        values: _ _ 90x3 stale
    alert_rule_test:
      - {alertname: StreamevalRecallDropped, eval_time: 1m, exp_alerts: []}
      - alertname: StreamevalRecallDropped
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, model: m, version: "2", class: "1"}
            exp_annotations:
              summary: The recall of fraud dropped
              description: Recall of class 1 for model m in version 2 fell from 0.900 to 0.600, starting 1970-01-01 00:01:30 +0000 UTC.
              runbook: docs/alerts.md#streamevalrecalldropped
      - alertname: StreamevalRecallDropped
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, model: m, version: "2", class: "1"}
            exp_annotations:
              summary: The recall of fraud dropped
              description: Recall of class 1 for model m in version 2 fell from 0.900 to 0.600, starting 1970-01-01 00:01:30 +0000 UTC.
              runbook: docs/alerts.md#streamevalrecalldropped
      - {alertname: StreamevalRecallDropped, eval_time: 10m, exp_alerts: []}

  - name: a precision drop of a model without a name
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x20
      - series: streameval_precision_dropped{instance="a", monitor="fraud", class="cat"}
        values: 0 0 1x3 0x10
      - series: streameval_precision_before_drop{instance="a", monitor="fraud", class="cat"}
        values: _ _ 0.9x3 stale
      - series: streameval_precision_since_drop{instance="a", monitor="fraud", class="cat"}
        values: _ _ 0.6x3 stale
      - series: streameval_precision_drop_start_timestamp_seconds{instance="a", monitor="fraud", class="cat"}
        values: _ _ 90x3 stale
    alert_rule_test:
      - {alertname: StreamevalPrecisionDropped, eval_time: 1m, exp_alerts: []}
      - alertname: StreamevalPrecisionDropped
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: cat}
            exp_annotations:
              summary: The precision of fraud dropped
              description: Precision of class cat fell from 0.900 to 0.600, starting 1970-01-01 00:01:30 +0000 UTC.
              runbook: docs/alerts.md#streamevalprecisiondropped
      - {alertname: StreamevalPrecisionDropped, eval_time: 10m, exp_alerts: []}

  - name: an old recall drop that passes by during a refill
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 0x9
      - series: streameval_recall_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x9
      - series: streameval_recall_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x9
    alert_rule_test:
      - {alertname: StreamevalRecallDropped, eval_time: 5m, exp_alerts: []}

  - name: an old precision drop that passes by during a refill
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 0x9
      - series: streameval_precision_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x9
      - series: streameval_precision_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x9
    alert_rule_test:
      - {alertname: StreamevalPrecisionDropped, eval_time: 5m, exp_alerts: []}

  - name: a recall page becomes a ticket, timed from the first replica to flag it, with no gap
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_recall_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_recall_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_recall_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x30 stale
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_recall_dropped{instance="b", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_recall_since_drop{instance="b", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="b", monitor="fraud"}
        values: 600x40
      - series: streameval_recall_drop_flagged_timestamp_seconds{instance="b", monitor="fraud", class="1"}
        values: 300x30 stale
    alert_rule_test:
      - {alertname: StreamevalRecallStillDown, eval_time: 9m, exp_alerts: []}
      - alertname: StreamevalRecallDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud dropped
              description: Recall of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalrecalldropped
      - alertname: StreamevalRecallDropped
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud dropped
              description: Recall of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalrecalldropped
      - alertname: StreamevalRecallStillDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud is still down
              description: Recall of class 1 fell to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalrecallstilldown
      - {alertname: StreamevalRecallDropped, eval_time: 13m, exp_alerts: []}
      - alertname: StreamevalRecallStillDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud is still down
              description: Recall of class 1 fell to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalrecallstilldown
      - {alertname: StreamevalRecallStillDown, eval_time: 34m, exp_alerts: []}

  - name: recall falls further and pages again, with no gap
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_recall_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_recall_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_recall_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x19 1200x10 stale
    alert_rule_test:
      - {alertname: StreamevalRecallDropped, eval_time: 19m, exp_alerts: []}
      - alertname: StreamevalRecallStillDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud is still down
              description: Recall of class 1 fell to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalrecallstilldown
      - alertname: StreamevalRecallStillDown
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud is still down
              description: Recall of class 1 fell to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalrecallstilldown
      - alertname: StreamevalRecallDropped
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud dropped
              description: Recall of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalrecalldropped
      - {alertname: StreamevalRecallStillDown, eval_time: 23m, exp_alerts: []}

  - name: the levels of a recall drop are provisional for a while
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_recall_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_recall_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_recall_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x30 stale
      - series: streameval_recall_before_drop{instance="a", monitor="fraud", class="1"}
        values: 0.9x30 stale
      - series: streameval_recall_drop_provisional{instance="a", monitor="fraud", class="1"}
        values: 1x15 0x14 stale
    alert_rule_test:
      - alertname: StreamevalRecallDropped
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud dropped
              description: Recall of class 1 fell from 0.900 to 0.600. Both levels are provisional, since the delay of the slowest labels is not known yet.
              runbook: docs/alerts.md#streamevalrecalldropped
      - alertname: StreamevalRecallStillDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud is still down
              description: Recall of class 1 fell from 0.900 to 0.600, and has not recovered. Both levels are provisional, since the delay of the slowest labels is not known yet.
              runbook: docs/alerts.md#streamevalrecallstilldown
      - alertname: StreamevalRecallStillDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud is still down
              description: Recall of class 1 fell from 0.900 to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalrecallstilldown

  - name: a recall drop with no time of flagging goes on paging
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_recall_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_recall_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
    alert_rule_test:
      - {alertname: StreamevalRecallStillDown, eval_time: 25m, exp_alerts: []}
      - alertname: StreamevalRecallDropped
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud dropped
              description: Recall of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalrecalldropped

  - name: a recall drop with no length of page goes on paging
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_recall_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_recall_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_recall_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x30
    alert_rule_test:
      - {alertname: StreamevalRecallStillDown, eval_time: 25m, exp_alerts: []}
      - alertname: StreamevalRecallDropped
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud dropped
              description: Recall of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalrecalldropped

  - name: an old recall drop in a refill does not cut short the page of a new one
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_recall_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_recall_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_recall_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 1200x30
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 0x40
      - series: streameval_recall_dropped{instance="b", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_recall_since_drop{instance="b", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="b", monitor="fraud"}
        values: 600x40
      - series: streameval_recall_drop_flagged_timestamp_seconds{instance="b", monitor="fraud", class="1"}
        values: 0x30
    alert_rule_test:
      - {alertname: StreamevalRecallStillDown, eval_time: 25m, exp_alerts: []}
      - alertname: StreamevalRecallDropped
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The recall of fraud dropped
              description: Recall of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalrecalldropped

  - name: an ignored version's recall may stay down
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_recall_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_recall_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_recall_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x30
      - series: streameval_alert_ignored{instance="a", monitor="fraud"}
        values: 1x40
    alert_rule_test:
      - {alertname: StreamevalRecallStillDown, eval_time: 25m, exp_alerts: []}

  - name: a precision page becomes a ticket, timed from the first replica to flag it, with no gap
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_precision_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_precision_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_precision_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x30 stale
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_precision_dropped{instance="b", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_precision_since_drop{instance="b", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="b", monitor="fraud"}
        values: 600x40
      - series: streameval_precision_drop_flagged_timestamp_seconds{instance="b", monitor="fraud", class="1"}
        values: 300x30 stale
    alert_rule_test:
      - {alertname: StreamevalPrecisionStillDown, eval_time: 9m, exp_alerts: []}
      - alertname: StreamevalPrecisionDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud dropped
              description: Precision of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalprecisiondropped
      - alertname: StreamevalPrecisionDropped
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud dropped
              description: Precision of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalprecisiondropped
      - alertname: StreamevalPrecisionStillDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud is still down
              description: Precision of class 1 fell to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalprecisionstilldown
      - {alertname: StreamevalPrecisionDropped, eval_time: 13m, exp_alerts: []}
      - alertname: StreamevalPrecisionStillDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud is still down
              description: Precision of class 1 fell to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalprecisionstilldown
      - {alertname: StreamevalPrecisionStillDown, eval_time: 34m, exp_alerts: []}

  - name: precision falls further and pages again, with no gap
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_precision_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_precision_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_precision_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x19 1200x10 stale
    alert_rule_test:
      - {alertname: StreamevalPrecisionDropped, eval_time: 19m, exp_alerts: []}
      - alertname: StreamevalPrecisionStillDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud is still down
              description: Precision of class 1 fell to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalprecisionstilldown
      - alertname: StreamevalPrecisionStillDown
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud is still down
              description: Precision of class 1 fell to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalprecisionstilldown
      - alertname: StreamevalPrecisionDropped
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud dropped
              description: Precision of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalprecisiondropped
      - {alertname: StreamevalPrecisionStillDown, eval_time: 23m, exp_alerts: []}

  - name: the levels of a precision drop are provisional for a while
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_precision_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_precision_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_precision_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x30 stale
      - series: streameval_precision_before_drop{instance="a", monitor="fraud", class="1"}
        values: 0.9x30 stale
      - series: streameval_precision_drop_provisional{instance="a", monitor="fraud", class="1"}
        values: 1x15 0x14 stale
    alert_rule_test:
      - alertname: StreamevalPrecisionDropped
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud dropped
              description: Precision of class 1 fell from 0.900 to 0.600. Both levels are provisional, since the delay of the slowest labels is not known yet.
              runbook: docs/alerts.md#streamevalprecisiondropped
      - alertname: StreamevalPrecisionStillDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud is still down
              description: Precision of class 1 fell from 0.900 to 0.600, and has not recovered. Both levels are provisional, since the delay of the slowest labels is not known yet.
              runbook: docs/alerts.md#streamevalprecisionstilldown
      - alertname: StreamevalPrecisionStillDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud is still down
              description: Precision of class 1 fell from 0.900 to 0.600, and has not recovered.
              runbook: docs/alerts.md#streamevalprecisionstilldown

  - name: a precision drop with no time of flagging goes on paging
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_precision_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_precision_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
    alert_rule_test:
      - {alertname: StreamevalPrecisionStillDown, eval_time: 25m, exp_alerts: []}
      - alertname: StreamevalPrecisionDropped
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud dropped
              description: Precision of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalprecisiondropped

  - name: a precision drop with no length of page goes on paging
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_precision_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_precision_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_precision_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x30
    alert_rule_test:
      - {alertname: StreamevalPrecisionStillDown, eval_time: 25m, exp_alerts: []}
      - alertname: StreamevalPrecisionDropped
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud dropped
              description: Precision of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalprecisiondropped

  - name: an old precision drop in a refill does not cut short the page of a new one
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_precision_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_precision_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_precision_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 1200x30
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 0x40
      - series: streameval_precision_dropped{instance="b", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_precision_since_drop{instance="b", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="b", monitor="fraud"}
        values: 600x40
      - series: streameval_precision_drop_flagged_timestamp_seconds{instance="b", monitor="fraud", class="1"}
        values: 0x30
    alert_rule_test:
      - {alertname: StreamevalPrecisionStillDown, eval_time: 25m, exp_alerts: []}
      - alertname: StreamevalPrecisionDropped
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, class: "1"}
            exp_annotations:
              summary: The precision of fraud dropped
              description: Precision of class 1 fell to 0.600.
              runbook: docs/alerts.md#streamevalprecisiondropped

  - name: an ignored version's precision may stay down
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_precision_dropped{instance="a", monitor="fraud", class="1"}
        values: 1x30 0x9
      - series: streameval_precision_since_drop{instance="a", monitor="fraud", class="1"}
        values: 0.6x30 stale
      - series: streameval_alert_page_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_precision_drop_flagged_timestamp_seconds{instance="a", monitor="fraud", class="1"}
        values: 0x30
      - series: streameval_alert_ignored{instance="a", monitor="fraud"}
        values: 1x40
    alert_rule_test:
      - {alertname: StreamevalPrecisionStillDown, eval_time: 25m, exp_alerts: []}

  - name: recall is surely under the minimum
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x9
      - series: streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.8x9
      - series: streameval_recall_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.75x9
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x9
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x9
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x9
    alert_rule_test:
      - {alertname: StreamevalRecallUnderMinimum, eval_time: 1m, exp_alerts: []}
      - alertname: StreamevalRecallUnderMinimum
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, window: 1h, model: m}
            exp_annotations:
              summary: The recall of fraud is under its minimum
              description: Recall for model m is at most 0.750 in the window 1h; the minimum is 0.8.
              runbook: docs/alerts.md#streamevalrecallunderminimum

  - name: an ignored version may have any recall
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x9
      - series: streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.8x9
      - series: streameval_recall_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.75x9
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x9
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x9
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x9
      - series: streameval_alert_ignored{instance="a", monitor="fraud", model="m"}
        values: 1x20
    alert_rule_test:
      - {alertname: StreamevalRecallUnderMinimum, eval_time: 5m, exp_alerts: []}

  - name: precision is surely under the minimum
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x9
      - series: streameval_alert_min_precision{instance="a", monitor="fraud", window="1h"}
        values: 0.8x9
      - series: streameval_precision_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.75x9
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x9
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x9
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x9
    alert_rule_test:
      - {alertname: StreamevalPrecisionUnderMinimum, eval_time: 1m, exp_alerts: []}
      - alertname: StreamevalPrecisionUnderMinimum
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, window: 1h, model: m}
            exp_annotations:
              summary: The precision of fraud is under its minimum
              description: Precision for model m is at most 0.750 in the window 1h; the minimum is 0.8.
              runbook: docs/alerts.md#streamevalprecisionunderminimum

  - name: an ignored version may have any precision
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x9
      - series: streameval_alert_min_precision{instance="a", monitor="fraud", window="1h"}
        values: 0.8x9
      - series: streameval_precision_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.75x9
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x9
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x9
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x9
      - series: streameval_alert_ignored{instance="a", monitor="fraud", model="m"}
        values: 1x20
    alert_rule_test:
      - {alertname: StreamevalPrecisionUnderMinimum, eval_time: 5m, exp_alerts: []}

  - name: a shift in a version and in a slice is one ticket, however many copies see it
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x20
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x20
      - series: streameval_predictions_shifted{instance="a", monitor="fraud", version="2", class="1"}
        values: 1x20
      - series: streameval_predictions_shifted{instance="b", monitor="fraud", version="2", class="1"}
        values: 1x20
      - series: streameval_predictions_shifted{instance="a", monitor="fraud", version="1", class="1"}
        values: 0x20
      - series: streameval_slice_predictions_shifted{instance="a", monitor="fraud", version="2", slice="region", value="eu", class="1"}
        values: 1x20
    alert_rule_test:
      - {alertname: StreamevalPredictionsShifted, eval_time: 10m, exp_alerts: []}
      - alertname: StreamevalPredictionsShifted
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, version: "2"}
            exp_annotations:
              summary: The predictions of fraud have shifted
              description: 2 predicted share(s) in version 2 are far from their history.
              runbook: docs/alerts.md#streamevalpredictionsshifted

  - name: an ignored version may shift
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x20
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x20
      - series: streameval_predictions_shifted{instance="a", monitor="fraud", version="2", class="1"}
        values: 1x20
      - series: streameval_predictions_shifted{instance="b", monitor="fraud", version="2", class="1"}
        values: 1x20
      - series: streameval_predictions_shifted{instance="a", monitor="fraud", version="1", class="1"}
        values: 0x20
      - series: streameval_slice_predictions_shifted{instance="a", monitor="fraud", version="2", slice="region", value="eu", class="1"}
        values: 1x20
      - series: streameval_alert_ignored{instance="a", monitor="fraud", version="2"}
        values: 1x20
    alert_rule_test:
      - {alertname: StreamevalPredictionsShifted, eval_time: 20m, exp_alerts: []}

  - name: multiclass is judged by class
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x9
      - series: streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.8x9
      - series: streameval_class_recall_upper{instance="a", monitor="fraud", window="1h", class="cat"}
        values: 0.5x9
      - series: streameval_class_recall_upper{instance="a", monitor="fraud", window="1h", class="dog"}
        values: 0.9x9
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h"}
        values: 100x9
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h"}
        values: 0x9
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", class="cat"}
        values: 30x9
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", class="dog"}
        values: 30x9
    alert_rule_test:
      - alertname: StreamevalRecallUnderMinimum
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, window: 1h, class: cat}
            exp_annotations:
              summary: The recall of fraud is under its minimum
              description: Recall of class cat is at most 0.500 in the window 1h; the minimum is 0.8.
              runbook: docs/alerts.md#streamevalrecallunderminimum

  - name: recall is low but unsure, or low in another window, or has no minimum
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x9
      - series: streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.8x9
      - series: streameval_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.5x9
      - series: streameval_recall_upper{instance="a", monitor="fraud", window="1h"}
        values: 0.85x9
      - series: streameval_recall_upper{instance="a", monitor="fraud", window="5m"}
        values: 0.1x9
      - series: streameval_ready{instance="a", monitor="spam"}
        values: 1x9
      - series: streameval_recall_upper{instance="a", monitor="spam", window="1h"}
        values: 0.1x9
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h"}
        values: 100x9
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h"}
        values: 0x9
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", class="1"}
        values: 30x9
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="5m"}
        values: 100x9
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="5m"}
        values: 0x9
      - series: streameval_true_positives{instance="a", monitor="fraud", window="5m", class="1"}
        values: 30x9
      - series: streameval_window_pairs{instance="a", monitor="spam", window="1h"}
        values: 100x9
      - series: streameval_window_withheld{instance="a", monitor="spam", window="1h"}
        values: 0x9
      - series: streameval_true_positives{instance="a", monitor="spam", window="1h", class="1"}
        values: 30x9
    alert_rule_test:
      - {alertname: StreamevalRecallUnderMinimum, eval_time: 5m, exp_alerts: []}

  - name: an estimate takes over from the measured recall and hands back, as one alert
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_recall_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.75 stale _x4 0.75x9
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="recall", cause="label_delay"}
        values: _ 1x4 stale
      - series: streameval_estimated_recall_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.7x70
    alert_rule_test:
      - alertname: StreamevalRecallUnderMinimum
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, window: 1h, model: m}
            exp_annotations:
              summary: The recall of fraud is under its minimum
              description: Recall for model m is at most 0.700 in the window 1h; the minimum is 0.8. This is an estimate, since late or selective labels bias the measured recall.
              runbook: docs/alerts.md#streamevalrecallunderminimum
      - alertname: StreamevalRecallUnderMinimum
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, window: 1h, model: m}
            exp_annotations:
              summary: The recall of fraud is under its minimum
              description: Recall for model m is at most 0.750 in the window 1h; the minimum is 0.8.
              runbook: docs/alerts.md#streamevalrecallunderminimum

  - name: an estimate is not judged while recall is measured
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_recall_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.9x70
      - series: streameval_estimated_recall_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.7x70
    alert_rule_test:
      - {alertname: StreamevalRecallUnderMinimum, eval_time: 5m, exp_alerts: []}

  - name: an estimate of recall is not judged when labels were lost too
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="recall", cause="label_delay"}
        values: 1x70
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="recall", cause="lost_labels"}
        values: 1x70
      - series: streameval_estimated_recall_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.7x70
    alert_rule_test:
      - {alertname: StreamevalRecallUnderMinimum, eval_time: 5m, exp_alerts: []}
      - {alertname: StreamevalMinimumUnjudged, eval_time: 65m, exp_alerts: []}

  - name: an estimate of recall stands in, and may be over the minimum
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="recall", cause="selective_labels"}
        values: 1x70
      - series: streameval_estimated_recall_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.85x70
    alert_rule_test:
      - {alertname: StreamevalMinimumUnjudged, eval_time: 65m, exp_alerts: []}
      - {alertname: StreamevalRecallUnderMinimum, eval_time: 65m, exp_alerts: []}

  - name: recall is withheld for selective labels and has no estimate
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="recall", cause="selective_labels"}
        values: 1x70
    alert_rule_test:
      - {alertname: StreamevalMinimumUnjudged, eval_time: 55m, exp_alerts: []}
      - alertname: StreamevalMinimumUnjudged
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, window: 1h, model: m, figure: recall}
            exp_annotations:
              summary: The minimum recall of fraud cannot be judged
              description: The recall for model m is withheld in the window 1h for late or selective labels, and there is no estimate to compare with the minimum of 0.8.
              runbook: docs/alerts.md#streamevalminimumunjudged

  - name: an estimate takes over from the measured precision and hands back, as one alert
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_precision{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_precision_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.75 stale _x4 0.75x9
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="precision", cause="label_delay"}
        values: _ 1x4 stale
      - series: streameval_estimated_precision_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.7x70
    alert_rule_test:
      - alertname: StreamevalPrecisionUnderMinimum
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, window: 1h, model: m}
            exp_annotations:
              summary: The precision of fraud is under its minimum
              description: Precision for model m is at most 0.700 in the window 1h; the minimum is 0.8. This is an estimate, since late or selective labels bias the measured precision.
              runbook: docs/alerts.md#streamevalprecisionunderminimum
      - alertname: StreamevalPrecisionUnderMinimum
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, window: 1h, model: m}
            exp_annotations:
              summary: The precision of fraud is under its minimum
              description: Precision for model m is at most 0.750 in the window 1h; the minimum is 0.8.
              runbook: docs/alerts.md#streamevalprecisionunderminimum

  - name: an estimate is not judged while precision is measured
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_precision{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_precision_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.9x70
      - series: streameval_estimated_precision_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.7x70
    alert_rule_test:
      - {alertname: StreamevalPrecisionUnderMinimum, eval_time: 5m, exp_alerts: []}

  - name: an estimate of precision is not judged when labels were lost too
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_precision{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="precision", cause="label_delay"}
        values: 1x70
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="precision", cause="lost_labels"}
        values: 1x70
      - series: streameval_estimated_precision_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.7x70
    alert_rule_test:
      - {alertname: StreamevalPrecisionUnderMinimum, eval_time: 5m, exp_alerts: []}
      - {alertname: StreamevalMinimumUnjudged, eval_time: 65m, exp_alerts: []}

  - name: an estimate of precision stands in, and may be over the minimum
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_precision{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="precision", cause="selective_labels"}
        values: 1x70
      - series: streameval_estimated_precision_upper{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0.85x70
    alert_rule_test:
      - {alertname: StreamevalMinimumUnjudged, eval_time: 65m, exp_alerts: []}
      - {alertname: StreamevalPrecisionUnderMinimum, eval_time: 65m, exp_alerts: []}

  - name: precision is withheld for selective labels and has no estimate
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_alert_min_precision{instance="a", monitor="fraud", window="1h"}
        values: 0.8x70
      - series: streameval_window_pairs{instance="a", monitor="fraud", window="1h", model="m"}
        values: 100x70
      - series: streameval_window_withheld{instance="a", monitor="fraud", window="1h", model="m"}
        values: 0x70
      - series: streameval_true_positives{instance="a", monitor="fraud", window="1h", model="m", class="1"}
        values: 30x70
      - series: streameval_figure_withheld{instance="a", monitor="fraud", window="1h", model="m", figure="precision", cause="selective_labels"}
        values: 1x70
    alert_rule_test:
      - {alertname: StreamevalMinimumUnjudged, eval_time: 55m, exp_alerts: []}
      - alertname: StreamevalMinimumUnjudged
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, window: 1h, model: m, figure: precision}
            exp_annotations:
              summary: The minimum precision of fraud cannot be judged
              description: The precision for model m is withheld in the window 1h for late or selective labels, and there is no estimate to compare with the minimum of 0.8.
              runbook: docs/alerts.md#streamevalminimumunjudged

  - name: misses are labelled after the wait, in one version and then the next
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_labels_past_wait_ratio{instance="a", monitor="fraud", version="1", class="1", outcome="false_negative"}
        values: 0.2x30 stale
      - series: streameval_labels_past_wait_ratio{instance="a", monitor="fraud", version="2", class="1", outcome="false_negative"}
        values: _x30 0.12x40
      - series: streameval_labels_past_wait_ratio{instance="a", monitor="fraud", version="2", class="1", outcome="true_positive"}
        values: 0.01x70
    alert_rule_test:
      - {alertname: StreamevalWaitTooShort, eval_time: 55m, exp_alerts: []}
      - alertname: StreamevalWaitTooShort
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud, class: "1", outcome: false_negative}
            exp_annotations:
              summary: The monitor fraud does not wait long enough for labels
              description: An estimated 12% of the labels for the outcome false_negative of class 1 come later than labels.wait, and are lost.
              runbook: docs/alerts.md#streamevalwaittooshort

  - name: few labels are past the wait, or briefly, or of an ignored version, or in a refill
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x70
      - series: streameval_labels_past_wait_ratio{instance="a", monitor="fraud", version="1", class="1", outcome="false_negative"}
        values: 0.05x70
      - series: streameval_labels_past_wait_ratio{instance="a", monitor="fraud", version="1", class="1", outcome="false_positive"}
        values: 0.2x30 0.01x40
      - series: streameval_labels_past_wait_ratio{instance="a", monitor="fraud", version="2", class="1", outcome="true_positive"}
        values: 0.2x70
      - series: streameval_alert_ignored{instance="a", monitor="fraud", version="2"}
        values: 1x70
      - series: streameval_ready{instance="a", monitor="spam"}
        values: 0x70
      - series: streameval_labels_past_wait_ratio{instance="a", monitor="spam", version="1", class="1", outcome="false_negative"}
        values: 0.2x70
    alert_rule_test:
      - {alertname: StreamevalWaitTooShort, eval_time: 65m, exp_alerts: []}

  - name: labels stop
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_alert_max_silence_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: process_start_time_seconds{instance="a"}
        values: 0x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud"}
        values: 0+60x40
      - series: streameval_last_label_timestamp_seconds{instance="a", monitor="fraud"}
        values: 0+60x5 300x30
    alert_rule_test:
      - {alertname: StreamevalLabelsStopped, eval_time: 14m, exp_alerts: []}
      - alertname: StreamevalLabelsStopped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud}
            exp_annotations:
              summary: Labels have stopped reaching fraud
              description: No label has come for 15m 0s; the limit is 10m 0s.
              runbook: docs/alerts.md#streamevallabelsstopped

  - name: labels never came
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_alert_max_silence_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: process_start_time_seconds{instance="a"}
        values: 0x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud"}
        values: 0+60x40
    alert_rule_test:
      - {alertname: StreamevalLabelsStopped, eval_time: 9m, exp_alerts: []}
      - alertname: StreamevalLabelsStopped
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud}
            exp_annotations:
              summary: Labels have stopped reaching fraud
              description: No label has come for 12m 0s; the limit is 10m 0s.
              runbook: docs/alerts.md#streamevallabelsstopped

  - name: reading has stopped, so labels may well be waiting
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_alert_max_silence_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: process_start_time_seconds{instance="a"}
        values: 0x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud"}
        values: 60x40
      - series: streameval_last_label_timestamp_seconds{instance="a", monitor="fraud"}
        values: 50x40
    alert_rule_test:
      - {alertname: StreamevalLabelsStopped, eval_time: 30m, exp_alerts: []}

  - name: one replica gets the labels
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_alert_max_silence_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: process_start_time_seconds{instance="a"}
        values: 0x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud"}
        values: 0+60x40
      - series: streameval_last_label_timestamp_seconds{instance="b", monitor="fraud"}
        values: 0+60x40
    alert_rule_test:
      - {alertname: StreamevalLabelsStopped, eval_time: 30m, exp_alerts: []}

  - name: a tenth of events are rejected
    interval: 1m
    input_series:
      - series: streameval_events_total{instance="a", monitor="fraud"}
        values: 0+100x40
      - series: streameval_rejected_events_total{instance="a", monitor="fraud", reason="malformed"}
        values: 0+8x40
      - series: streameval_rejected_events_total{instance="a", monitor="fraud", reason="missing_id"}
        values: 0+2x40
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
    alert_rule_test:
      - alertname: StreamevalEventsRejected
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud}
            exp_annotations:
              summary: Events of fraud are being rejected
              description: 10% of the last 15 minutes' events were rejected, most often as malformed.
              runbook: docs/alerts.md#streamevaleventsrejected

  - name: a small share is rejected, or one event of a few
    interval: 1m
    input_series:
      - series: streameval_events_total{instance="a", monitor="fraud"}
        values: 0+10000x40
      - series: streameval_rejected_events_total{instance="a", monitor="fraud", reason="malformed"}
        values: 0+8x40
      - series: streameval_events_total{instance="a", monitor="spam"}
        values: 0+1x40
      - series: streameval_rejected_events_total{instance="a", monitor="spam", reason="malformed"}
        values: 0x9 1x30
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_ready{instance="a", monitor="spam"}
        values: 1x40
    alert_rule_test:
      - {alertname: StreamevalEventsRejected, eval_time: 20m, exp_alerts: []}

  - name: a crash steps back counters that hold old rejections
    interval: 1m
    input_series:
      - series: streameval_events_total{instance="a", monitor="fraud"}
        values: 10000+100x9 10850+100x30
      - series: streameval_rejected_events_total{instance="a", monitor="fraud", reason="malformed"}
        values: 5001x9 5000x30
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
    alert_rule_test:
      - {alertname: StreamevalEventsRejected, eval_time: 20m, exp_alerts: []}

  - name: reading goes at half speed
    interval: 1m
    input_series:
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud"}
        values: 0+30x40
      - series: streameval_lag_records{instance="a", monitor="fraud"}
        values: 0+1000x40
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
    alert_rule_test:
      - {alertname: StreamevalConsumerBehind, eval_time: 15m, exp_alerts: []}
      - alertname: StreamevalConsumerBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud}
            exp_annotations:
              summary: The monitor fraud is behind its topics
              description: Reading is 15m 0s behind, with 30000 records waiting.
              runbook: docs/alerts.md#streamevalconsumerbehind

  - name: a partition was never read
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 0x40
      - series: process_start_time_seconds{instance="a"}
        values: 0x40
    alert_rule_test:
      - alertname: StreamevalConsumerBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud}
            exp_annotations:
              summary: The monitor fraud is behind its topics
              description: Reading is 20m 0s behind.
              runbook: docs/alerts.md#streamevalconsumerbehind

  - name: a busy topic has lag but is read on time
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud"}
        values: 0+60x40
      - series: streameval_lag_records{instance="a", monitor="fraud"}
        values: 500000x40
    alert_rule_test:
      - {alertname: StreamevalConsumerBehind, eval_time: 30m, exp_alerts: []}

  - name: the brokers are away
    interval: 1m
    input_series:
      - series: streameval_kafka_up{instance="a", monitor="fraud"}
        values: 0x9
      - series: streameval_kafka_up{instance="b", monitor="fraud"}
        values: 0x9
    alert_rule_test:
      - alertname: StreamevalKafkaUnreachable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud}
            exp_annotations:
              summary: The monitor fraud cannot read from Kafka
              description: 2 instance(s) cannot reach a broker or read a topic.
              runbook: docs/alerts.md#streamevalkafkaunreachable

  - name: a topic cannot be read
    interval: 1m
    input_series:
      - series: streameval_kafka_up{instance="a", monitor="fraud"}
        values: 1x9
      - series: streameval_topic_readable{instance="a", monitor="fraud", topic="predictions"}
        values: 1x9
      - series: streameval_topic_readable{instance="a", monitor="fraud", topic="labels"}
        values: 0x9
    alert_rule_test:
      - alertname: StreamevalKafkaUnreachable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud}
            exp_annotations:
              summary: The monitor fraud cannot read from Kafka
              description: '1 instance(s) cannot reach a broker or read a topic. Unreadable: labels.'
              runbook: docs/alerts.md#streamevalkafkaunreachable

  - name: a broker restarts
    interval: 1m
    input_series:
      - series: streameval_kafka_up{instance="a", monitor="fraud"}
        values: 1 0 0 1x9
    alert_rule_test:
      - {alertname: StreamevalKafkaUnreachable, eval_time: 2m, exp_alerts: []}
      - {alertname: StreamevalKafkaUnreachable, eval_time: 4m, exp_alerts: []}

  - name: the disk is full
    interval: 1m
    input_series:
      - series: streameval_checkpoint_failures_total{instance="a", monitor="fraud"}
        values: 0+12x40
      - series: streameval_last_checkpoint_timestamp_seconds{instance="a", monitor="fraud"}
        values: 5x40
    alert_rule_test:
      - alertname: StreamevalCheckpointsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud}
            exp_annotations:
              summary: The monitor fraud cannot save its state
              description: 60 checkpoints failed in the last 5 minutes. The last good one is from 1970-01-01 00:00:05 +0000 UTC.
              runbook: docs/alerts.md#streamevalcheckpointsfailing

  - name: one checkpoint fails
    interval: 1m
    input_series:
      - series: streameval_checkpoint_failures_total{instance="a", monitor="fraud"}
        values: 0 0 1x30
    alert_rule_test:
      - {alertname: StreamevalCheckpointsFailing, eval_time: 5m, exp_alerts: []}
      - {alertname: StreamevalCheckpointsFailing, eval_time: 13m, exp_alerts: []}

  - name: one of two daemons dies, in a job of any name
    interval: 1m
    input_series:
      - series: up{instance="a", job="pods"}
        values: 1 1 0x20
      - series: streameval_build_info{instance="a", job="pods"}
        values: 1 1 stale
      - series: up{instance="b", job="pods"}
        values: 1x20
      - series: streameval_build_info{instance="b", job="pods"}
        values: 1x20
    alert_rule_test:
      - {alertname: StreamevalDown, eval_time: 3m, exp_alerts: []}
      - alertname: StreamevalDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: pods}
            exp_annotations:
              summary: streameval is down
              description: At least 1 instance(s) of the job pods cannot be scraped.
              runbook: docs/alerts.md#streamevaldown

  - name: the daemon never started
    interval: 1m
    input_series:
      - series: up{instance="a", job="streameval"}
        values: 0x9
    alert_rule_test:
      - alertname: StreamevalDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: streameval}
            exp_annotations:
              summary: streameval is down
              description: At least 1 instance(s) of the job streameval cannot be scraped.
              runbook: docs/alerts.md#streamevaldown

  - name: the only target leaves service discovery
    interval: 1m
    input_series:
      - series: up{instance="a", job="pods"}
        values: 1 1 stale
      - series: streameval_build_info{instance="a", job="pods"}
        values: 1 1 stale
    alert_rule_test:
      - alertname: StreamevalDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: pods}
            exp_annotations:
              summary: streameval is down
              description: At least 1 instance(s) of the job pods cannot be scraped.
              runbook: docs/alerts.md#streamevaldown

  - name: a pod is replaced, and another program is down
    interval: 1m
    input_series:
      - series: up{instance="a", job="pods"}
        values: 1 1 stale
      - series: streameval_build_info{instance="a", job="pods"}
        values: 1 1 stale
      - series: up{instance="b", job="pods"}
        values: _ _ _ 1x20
      - series: streameval_build_info{instance="b", job="pods"}
        values: _ _ _ 1x20
      - series: up{instance="other", job="pods"}
        values: 0x20
    alert_rule_test:
      - {alertname: StreamevalDown, eval_time: 5m, exp_alerts: []}
      - {alertname: StreamevalDown, eval_time: 15m, exp_alerts: []}

  - name: a shard has no owner
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x40
    alert_rule_test:
      - alertname: StreamevalShardUnowned
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud}
            exp_annotations:
              summary: A shard of fraud has no single owner
              description: 1 shard(s) have no owner, or more than one, so their group gives no figures.
              runbook: docs/alerts.md#streamevalshardunowned

  - name: no shard has an owner
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 0x40
    alert_rule_test:
      - alertname: StreamevalShardUnowned
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud}
            exp_annotations:
              summary: A shard of fraud has no single owner
              description: 2 shard(s) have no owner, or more than one, so their group gives no figures.
              runbook: docs/alerts.md#streamevalshardunowned

  - name: a shard has two owners
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="1"}
        values: 1x40
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="b", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="b", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="b", monitor="fraud", group="g", shard="1"}
        values: 1x40
    alert_rule_test:
      - alertname: StreamevalShardUnowned
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud}
            exp_annotations:
              summary: A shard of fraud has no single owner
              description: 1 shard(s) have no owner, or more than one, so their group gives no figures.
              runbook: docs/alerts.md#streamevalshardunowned

  - name: a shard is between owners for a while, beside a lone daemon
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x40
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="b", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="b", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="b", monitor="fraud", group="g", shard="1"}
        values: _ _ _ 1x30
      - series: streameval_ready{instance="c", monitor="fraud"}
        values: 1x40
    alert_rule_test:
      - {alertname: StreamevalShardUnowned, eval_time: 6m, exp_alerts: []}

  - name: labels stop on every shard
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x40
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="b", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="b", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="b", monitor="fraud", group="g", shard="1"}
        values: 1x40
      - series: streameval_alert_max_silence_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud", shard="0"}
        values: 0+60x40
      - series: streameval_last_label_timestamp_seconds{instance="a", monitor="fraud", shard="0"}
        values: 60x40
      - series: streameval_read_until_timestamp_seconds{instance="b", monitor="fraud", shard="1"}
        values: 0+60x40
      - series: streameval_last_label_timestamp_seconds{instance="b", monitor="fraud", shard="1"}
        values: 120x40
    alert_rule_test:
      - alertname: StreamevalLabelsStopped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud}
            exp_annotations:
              summary: Labels have stopped reaching fraud
              description: No label has come for 18m 0s; the limit is 10m 0s.
              runbook: docs/alerts.md#streamevallabelsstopped

  - name: one shard still gets labels
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x40
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="b", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="b", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="b", monitor="fraud", group="g", shard="1"}
        values: 1x40
      - series: streameval_alert_max_silence_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud", shard="0"}
        values: 0+60x40
      - series: streameval_last_label_timestamp_seconds{instance="a", monitor="fraud", shard="0"}
        values: 60x40
      - series: streameval_read_until_timestamp_seconds{instance="b", monitor="fraud", shard="1"}
        values: 0+60x40
      - series: streameval_last_label_timestamp_seconds{instance="b", monitor="fraud", shard="1"}
        values: 0+60x40
    alert_rule_test:
      - {alertname: StreamevalLabelsStopped, eval_time: 20m, exp_alerts: []}

  - name: one shard is behind, and may hold labels
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x40
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="b", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="b", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="b", monitor="fraud", group="g", shard="1"}
        values: 1x40
      - series: streameval_alert_max_silence_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud", shard="0"}
        values: 0+60x40
      - series: streameval_last_label_timestamp_seconds{instance="a", monitor="fraud", shard="0"}
        values: 60x40
      - series: streameval_read_until_timestamp_seconds{instance="b", monitor="fraud", shard="1"}
        values: 120x40
      - series: streameval_last_label_timestamp_seconds{instance="b", monitor="fraud", shard="1"}
        values: 120x40
    alert_rule_test:
      - {alertname: StreamevalLabelsStopped, eval_time: 20m, exp_alerts: []}

  - name: the shard that got labels has no owner
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x40
      - series: streameval_alert_max_silence_seconds{instance="a", monitor="fraud"}
        values: 600x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud", shard="0"}
        values: 0+60x40
      - series: streameval_last_label_timestamp_seconds{instance="a", monitor="fraud", shard="0"}
        values: 60x40
    alert_rule_test:
      - {alertname: StreamevalLabelsStopped, eval_time: 20m, exp_alerts: []}

  - name: one of two shards rejects a fifth
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x40
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="b", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="b", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="b", monitor="fraud", group="g", shard="1"}
        values: 1x40
      - series: streameval_events_total{instance="a", monitor="fraud", shard="0"}
        values: 0+100x40
      - series: streameval_events_total{instance="b", monitor="fraud", shard="1"}
        values: 0+100x40
      - series: streameval_rejected_events_total{instance="b", monitor="fraud", shard="1", reason="malformed"}
        values: 0+20x40
    alert_rule_test:
      - alertname: StreamevalEventsRejected
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud}
            exp_annotations:
              summary: Events of fraud are being rejected
              description: 10% of the last 15 minutes' events were rejected, most often as malformed.
              runbook: docs/alerts.md#streamevaleventsrejected

  - name: a shard moves with its old rejections
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x9 stale
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="b", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_owned_shards{instance="b", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="b", monitor="fraud", group="g", shard="0"}
        values: _x10 1x30
      - series: streameval_events_total{instance="a", monitor="fraud", shard="0"}
        values: 9000+100x9 stale
      - series: streameval_events_total{instance="b", monitor="fraud", shard="0"}
        values: _x10 10000+100x30
      - series: streameval_rejected_events_total{instance="a", monitor="fraud", shard="0", reason="malformed"}
        values: 5000x9 stale
      - series: streameval_rejected_events_total{instance="b", monitor="fraud", shard="0", reason="malformed"}
        values: _x10 5000x30
    alert_rule_test:
      - {alertname: StreamevalEventsRejected, eval_time: 20m, exp_alerts: []}

  - name: two copies reject the same three events
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_events_total{instance="a", monitor="fraud"}
        values: 0+1x40
      - series: streameval_rejected_events_total{instance="a", monitor="fraud", reason="malformed"}
        values: 0x9 3x30
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_events_total{instance="b", monitor="fraud"}
        values: 0+1x40
      - series: streameval_rejected_events_total{instance="b", monitor="fraud", reason="malformed"}
        values: 0x9 3x30
    alert_rule_test:
      - {alertname: StreamevalEventsRejected, eval_time: 20m, exp_alerts: []}

  - name: one shard is behind, and lag is that of all
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="a", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="a", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="a", monitor="fraud", group="g", shard="0"}
        values: 1x40
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x40
      - series: streameval_shards{instance="b", monitor="fraud", group="g"}
        values: 2x40
      - series: streameval_owned_shards{instance="b", monitor="fraud", group="g"}
        values: 1x40
      - series: streameval_shard_owned{instance="b", monitor="fraud", group="g", shard="1"}
        values: 1x40
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud", shard="0"}
        values: 0+60x40
      - series: streameval_read_until_timestamp_seconds{instance="b", monitor="fraud", shard="1"}
        values: 0+30x40
      - series: streameval_lag_records{instance="a", monitor="fraud", shard="0"}
        values: 5x40
      - series: streameval_lag_records{instance="b", monitor="fraud", shard="1"}
        values: 900x40
    alert_rule_test:
      - alertname: StreamevalConsumerBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, monitor: fraud}
            exp_annotations:
              summary: The monitor fraud is behind its topics
              description: Reading is 15m 0s behind, with 905 records waiting.
              runbook: docs/alerts.md#streamevalconsumerbehind

  - name: a version goes unjudged for causes that change, beside a standing drop, and recovers
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x30
      - series: streameval_read_until_timestamp_seconds{instance="a", monitor="fraud"}
        values: 0+60x30
      - series: streameval_recall_dropped{instance="a", monitor="fraud", model="m", version="2", class="1"}
        values: 1x30
      - series: streameval_drops_unjudged{instance="a", monitor="fraud", model="m", version="2", cause="backlog"}
        values: 1x9 stale
      - series: streameval_drops_unjudged{instance="a", monitor="fraud", model="m", version="2", cause="lost_labels"}
        values: _x10 1x10 stale
      - series: streameval_drops_unjudged{instance="a", monitor="fraud", model="m", version="2", cause="reused_ids"}
        values: _x17 1x3 stale
    alert_rule_test:
      - {alertname: StreamevalBlind, eval_time: 14m, exp_alerts: []}
      - alertname: StreamevalBlind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, model: m, version: "2"}
            exp_annotations:
              summary: The monitor fraud cannot see drops
              description: 'Drops for model m in version 2 have gone unjudged for at least 15 minutes, now on 1 instance(s). Cause: lost_labels.'
              runbook: docs/alerts.md#streamevalblind
      - alertname: StreamevalBlind
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, model: m, version: "2"}
            exp_annotations:
              summary: The monitor fraud cannot see drops
              description: 'Drops for model m in version 2 have gone unjudged for at least 15 minutes, now on 1 instance(s). Cause: lost_labels. Cause: reused_ids.'
              runbook: docs/alerts.md#streamevalblind
      - alertname: StreamevalBlind
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, model: m, version: "2"}
            exp_annotations:
              summary: The monitor fraud cannot see drops
              description: 'Drops for model m in version 2 have gone unjudged for at least 15 minutes, now on 1 instance(s). Cause: lost_labels. Cause: reused_ids.'
              runbook: docs/alerts.md#streamevalblind
      - {alertname: StreamevalBlind, eval_time: 24m, exp_alerts: []}

  - name: two short spells unjudged, and figures that are withheld while drops are judged
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x30
      - series: up{instance="a"}
        values: 1x30
      - series: streameval_figure_withheld{instance="a", monitor="fraud", model="m", version="2", window="1h", figure="scores", cause="unusable_scores"}
        values: 1x30
      - series: streameval_drops_unjudged{instance="a", monitor="fraud", model="m", version="2", cause="backlog"}
        values: 1x13 stale 1x13 stale
    alert_rule_test:
      - {alertname: StreamevalBlind, eval_time: 16m, exp_alerts: []}
      - {alertname: StreamevalBlind, eval_time: 29m, exp_alerts: []}

  - name: a long first refill, in which a scrape fails, on two daemons
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 0x9 stale 0x9
      - series: up{instance="a"}
        values: 1x9 0 1x9
      - series: streameval_drops_unjudged{instance="a", monitor="fraud", cause="refilling"}
        values: 1x9 stale 1x9
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: _x12 0x9
      - series: streameval_drops_unjudged{instance="b", monitor="fraud", cause="refilling"}
        values: _x12 1x9
    alert_rule_test:
      - {alertname: StreamevalBlind, eval_time: 14m, exp_alerts: []}
      - alertname: StreamevalBlind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud}
            exp_annotations:
              summary: The monitor fraud cannot see drops
              description: 'Drops have gone unjudged for at least 15 minutes, now on 2 instance(s). Cause: refilling.'
              runbook: docs/alerts.md#streamevalblind

  - name: a daemon that was refilling stays down, which is another alert
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 0x9 stale
      - series: up{instance="a"}
        values: 1x9 0x20
      - series: streameval_drops_unjudged{instance="a", monitor="fraud", cause="refilling"}
        values: 1x9 stale
    alert_rule_test:
      - {alertname: StreamevalBlind, eval_time: 16m, exp_alerts: []}

  - name: a second daemon judges the version, until it stops reading
    interval: 1m
    input_series:
      - series: streameval_ready{instance="a", monitor="fraud"}
        values: 1x50
      - series: streameval_drops_unjudged{instance="a", monitor="fraud", model="m", version="2", cause="rejected_events"}
        values: 1x50
      - series: streameval_ready{instance="b", monitor="fraud"}
        values: 1x50
      - series: streameval_read_until_timestamp_seconds{instance="b", monitor="fraud"}
        values: 0+60x19 1200x30
      - series: streameval_recall_dropped{instance="b", monitor="fraud", model="m", version="2", class="1"}
        values: 0x50
    alert_rule_test:
      - {alertname: StreamevalBlind, eval_time: 20m, exp_alerts: []}
      - {alertname: StreamevalBlind, eval_time: 40m, exp_alerts: []}
      - alertname: StreamevalBlind
        eval_time: 41m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: fraud, model: m, version: "2"}
            exp_annotations:
              summary: The monitor fraud cannot see drops
              description: 'Drops for model m in version 2 have gone unjudged for at least 15 minutes, now on 1 instance(s). Cause: rejected_events.'
              runbook: docs/alerts.md#streamevalblind

  - name: a replaced version has no minimum to judge
    interval: 1m
    input_series:
      - {series: 'streameval_ready{instance="a", monitor="fraud"}', values: 1x70}
      - {series: 'streameval_alert_min_recall{instance="a", monitor="fraud", window="1h"}', values: 0.8x70}
      - {series: 'streameval_window_pairs{instance="a", monitor="fraud", window="1h", version="0"}', values: 100x70}
      - {series: 'streameval_window_predictions{instance="a", monitor="fraud", window="1h", version="0"}', values: 0x70}
      - {series: 'streameval_window_withheld{instance="a", monitor="fraud", window="1h", version="0"}', values: 0x70}
      - {series: 'streameval_figure_withheld{instance="a", monitor="fraud", window="1h", version="0", figure="recall", cause="label_delay"}', values: 1x70}
    alert_rule_test:
      - {alertname: StreamevalMinimumUnjudged, eval_time: 65m, exp_alerts: []}
