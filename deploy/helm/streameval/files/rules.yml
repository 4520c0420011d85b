# docs/alerts.md is the runbook. Alerts name a monitor and never an instance, so that one problem is one
# alert however many daemons see it. `namespace` is kept, so that staging cannot hide production.
groups:
  # A monitor that is still catching up holds old figures, so these wait for streameval_ready.
  - name: streameval-models
    rules:
      - alert: StreamevalRecallDropped
        expr: |
          min by (namespace, monitor, model, version, class) (
            streameval_recall_since_drop
            and streameval_recall_dropped == 1
            and on (instance, monitor) streameval_ready == 1
          )
        for: 30s
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: The recall of {{ $labels.monitor }} dropped
          description: >-
            {{ $series := printf "{namespace=%q,monitor=%q,model=%q,version=%q,class=%q}"
            $labels.namespace $labels.monitor $labels.model $labels.version $labels.class -}}
            Recall of class {{ $labels.class }}
            {{- with $labels.model }} for model {{ . }}{{ end }}{{ with $labels.version }} in version {{ . }}{{ end }}
            fell
            {{- range printf "max(streameval_recall_before_drop%s)" $series | query }} from {{ printf "%.3f" .Value }}{{ end }}
            to {{ printf "%.3f" $value }}
            {{- range printf "min(streameval_recall_drop_start_timestamp_seconds%s)" $series | query }}, starting
            {{ humanizeTimestamp .Value }}{{ end }}.
          runbook: docs/alerts.md#streamevalrecalldropped

      - alert: StreamevalPrecisionDropped
        expr: |
          min by (namespace, monitor, model, version, class) (
            streameval_precision_since_drop
            and streameval_precision_dropped == 1
            and on (instance, monitor) streameval_ready == 1
          )
        for: 30s
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: The precision of {{ $labels.monitor }} dropped
          description: >-
            {{ $series := printf "{namespace=%q,monitor=%q,model=%q,version=%q,class=%q}"
            $labels.namespace $labels.monitor $labels.model $labels.version $labels.class -}}
            Precision of class {{ $labels.class }}
            {{- with $labels.model }} for model {{ . }}{{ end }}{{ with $labels.version }} in version {{ . }}{{ end }}
            fell
            {{- range printf "max(streameval_precision_before_drop%s)" $series | query }} from {{ printf "%.3f" .Value }}{{ end }}
            to {{ printf "%.3f" $value }}
            {{- range printf "min(streameval_precision_drop_start_timestamp_seconds%s)" $series | query }}, starting
            {{ humanizeTimestamp .Value }}{{ end }}.
          runbook: docs/alerts.md#streamevalprecisiondropped

      - alert: StreamevalRecallUnderMinimum
        expr: |
          min by (namespace, monitor, model, version, window, class) (
            (streameval_recall_upper or streameval_class_recall_upper)
            < on (job, instance, monitor, window) group_left () streameval_alert_min_recall
            and on (instance, monitor) streameval_ready == 1
          )
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: The recall of {{ $labels.monitor }} is under its minimum
          description: >-
            Recall{{ with $labels.class }} of class {{ . }}{{ end }}
            {{- with $labels.model }} for model {{ . }}{{ end }}{{ with $labels.version }} in version {{ . }}{{ end }}
            is at most {{ printf "%.3f" $value }} in the window {{ $labels.window }}
            {{- range printf "max(streameval_alert_min_recall{namespace=%q,monitor=%q})" $labels.namespace $labels.monitor | query }};
            the minimum is {{ .Value }}{{ end }}.
          runbook: docs/alerts.md#streamevalrecallunderminimum

      # Silence ends where reading ends and not at the clock, so that an outage or a backlog is not silence.
      # With no label ever, it starts with the daemon.
      - alert: StreamevalLabelsStopped
        expr: |
          max by (namespace, monitor) (streameval_read_until_timestamp_seconds and streameval_ready == 1)
          - (
            max by (namespace, monitor) (streameval_last_label_timestamp_seconds)
            or min by (namespace, monitor) (
              0 * streameval_ready + on (job, instance) group_left () process_start_time_seconds
            )
          )
          > max by (namespace, monitor) (streameval_alert_max_silence_seconds)
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: Labels have stopped reaching {{ $labels.monitor }}
          description: >-
            No label has come for {{ humanizeDuration $value }}
            {{- range printf "max(streameval_alert_max_silence_seconds{namespace=%q,monitor=%q})" $labels.namespace $labels.monitor | query }};
            the limit is {{ humanizeDuration .Value }}{{ end }}.
          runbook: docs/alerts.md#streamevallabelsstopped

  - name: streameval-daemon
    rules:
      # These counters step back to their checkpoint after a crash. increase() would take that for a reset
      # and count their whole past again; delta() does not.
      - alert: StreamevalEventsRejected
        expr: |
          (sum by (namespace, monitor) (delta(streameval_rejected_events_total[15m])) >= 5)
          / sum by (namespace, monitor) (delta(streameval_events_total[15m]))
          > 0.01
        for: 5m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Events of {{ $labels.monitor }} are being rejected
          description: >-
            {{ humanizePercentage $value }} of the last 15 minutes' events were rejected
            {{- range printf "topk(1, sum by (reason) (delta(streameval_rejected_events_total{namespace=%q,monitor=%q}[15m])))"
            $labels.namespace $labels.monitor | query }}, most often as {{ .Labels.reason }}{{ end }}.
          runbook: docs/alerts.md#streamevaleventsrejected

      # Judged by time and not by lag, which is 0 behind an open transaction and means little without a rate.
      - alert: StreamevalConsumerBehind
        expr: |
          time() - min by (namespace, monitor) (
            streameval_read_until_timestamp_seconds
            or (streameval_ready == 0) + on (job, instance) group_left () process_start_time_seconds
          )
          > 300
        for: 10m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: The monitor {{ $labels.monitor }} is behind its topics
          description: >-
            Reading is {{ humanizeDuration $value }} behind
            {{- range printf "max(streameval_lag_records{namespace=%q,monitor=%q})" $labels.namespace $labels.monitor | query }},
            with {{ printf "%.0f" .Value }} records waiting{{ end }}.
          runbook: docs/alerts.md#streamevalconsumerbehind

      - alert: StreamevalKafkaUnreachable
        expr: |
          count by (namespace, monitor) (
            group by (namespace, monitor, instance) (streameval_kafka_up == 0 or streameval_topic_readable == 0)
          )
        for: 3m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: The monitor {{ $labels.monitor }} cannot read from Kafka
          description: >-
            {{ $value }} instance(s) cannot reach a broker or read a topic.
            {{- range printf "group by (topic) (streameval_topic_readable{namespace=%q,monitor=%q} == 0)"
            $labels.namespace $labels.monitor | query | sortByLabel "topic" }} Unreadable: {{ .Labels.topic }}.{{ end }}
          runbook: docs/alerts.md#streamevalkafkaunreachable

      - alert: StreamevalCheckpointsFailing
        expr: max by (namespace, monitor) (increase(streameval_checkpoint_failures_total[5m])) > 0
        for: 10m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: The monitor {{ $labels.monitor }} cannot save its state
          description: >-
            {{ printf "%.0f" $value }} checkpoints failed in the last 5 minutes.
            {{- range printf "min(streameval_last_checkpoint_timestamp_seconds{namespace=%q,monitor=%q})"
            $labels.namespace $labels.monitor | query }} The last good one is from {{ humanizeTimestamp .Value }}.{{ end }}
          runbook: docs/alerts.md#streamevalcheckpointsfailing

      # A target is ours if it served streameval_build_info in the last day, or, for one that never started,
      # by its job's name. The last clause is for a job whose targets have all left service discovery.
      - alert: StreamevalDown
        expr: |
          count by (namespace, job) (
            up == 0 and on (job, instance) last_over_time(streameval_build_info[1d])
            or up{job=~".*streameval.*"} == 0
          )
          or group by (namespace, job) (
            last_over_time(streameval_build_info[1d]) unless on (namespace, job) streameval_build_info
          )
        for: 3m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: streameval is down
          description: At least {{ $value }} instance(s) of the job {{ $labels.job }} cannot be scraped.
          runbook: docs/alerts.md#streamevaldown
