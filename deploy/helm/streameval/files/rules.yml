# docs/alerts.md is the runbook. Alerts name a monitor and never an instance, so that one problem is one
# alert however many daemons see it. `namespace` is kept, so that staging cannot hide production.
groups:
  # A copy is one group of replicas, or one lone daemon. The fleet's figures are those of exactly one copy.
  # Each rule reads those above it, so they must stay in one group and in this order.
  - name: streameval-fleet
    rules:
      - record: replica:streameval_copy:info
        expr: |
          group by (namespace, job, instance, monitor, copy) (
            label_replace(streameval_owned_shards > 0, "copy", "$1", "group", "(.*)")
            or label_join(
              streameval_ready unless on (namespace, job, instance, monitor) streameval_owned_shards,
              "copy", "/", "job", "instance"
            )
          )

      # One query reads counts and owners together. With a rule for each, a scrape could land between them.
      # all_*: a replica that withholds something for all of its models may not have met the others yet.
      # *_unsound: withheld for more than late or selective labels, so that no estimate can stand in. Those two
      # causes are no fault of the replica, and say nothing of models that it has not met.
      - record: copy:streameval_figures:sum
        expr: |
          sum by (namespace, monitor, copy, figure, model, version, window, class, actual, predicted, shard) (
            (
              label_replace(
                {__name__=~"streameval_((true|false)_(posi|nega)tives|confusion|window_pairs|window_withheld|shard_owned)"},
                "figure", "$1", "__name__", "streameval_(.*)"
              )
              or label_replace(min without (model, version) (streameval_window_withheld), "figure", "all_withheld", "", "")
              or label_replace(group without (cause) (streameval_figure_withheld), "figure", "${1}_withheld", "figure", "(.*)")
              or label_replace(
                group without (cause) (streameval_figure_withheld{cause!~"label_delay|selective_labels"}),
                "figure", "${1}_unsound", "figure", "(.*)"
              )
              or label_replace(streameval_figure_provisional, "figure", "${1}_provisional", "figure", "(.*)")
              or label_replace(
                count without (model, version) (
                  group without (cause) (streameval_figure_withheld{cause!~"label_delay|selective_labels"})
                )
                >= ignoring (figure) group_left () count without (model, version) (streameval_window_withheld),
                "figure", "all_${1}_withheld", "figure", "(.*)"
              )
              or label_replace(
                streameval_window_pairs > 0 unless ignoring (class) streameval_true_positives,
                "figure", "pairs_without_classes", "", ""
              )
              or label_replace(
                streameval_window_pairs > 0 unless ignoring (actual, predicted) streameval_confusion,
                "figure", "pairs_without_confusion", "", ""
              )
            )
            * on (namespace, job, instance, monitor) group_left (copy) replica:streameval_copy:info
          )

      # Shards with no owner, or with several.
      - record: copy:streameval_faulty_shards:count
        expr: |
          max by (namespace, monitor, copy) (label_replace(streameval_shards, "copy", "$1", "group", "(.*)"))
          - (
            sum by (namespace, monitor, copy) (copy:streameval_figures:sum{figure="shard_owned"} == 1)
            or 0 * group by (namespace, monitor, copy) (label_replace(streameval_shards, "copy", "$1", "group", "(.*)"))
          )

      - record: copy:streameval_complete:info
        expr: |
          group by (namespace, monitor, copy) (replica:streameval_copy:info)
          unless copy:streameval_faulty_shards:count != 0

      # 0 while a part of the copy has yet to catch up, or to read at all.
      - record: copy:streameval_read_until_timestamp_seconds:min
        expr: |
          min by (namespace, monitor, copy) (
            (streameval_ready == 0 or streameval_read_until_timestamp_seconds or ignoring (group) 0 * streameval_shard_owned)
            * on (namespace, job, instance, monitor) group_left (copy) replica:streameval_copy:info
          )
          and copy:streameval_complete:info

      # The best complete copy: first one that has caught up, then gives some ratios, gives all of them,
      # is on time, gives the figures from scores, has none provisional, covers most. Withholding for late or
      # selective labels costs nothing: all copies have the same labels, and one that shows the figure knows less.
      - record: copy:streameval_chosen:info
        expr: |
          group by (namespace, monitor, copy, window) (
            bottomk by (namespace, monitor, window) (1,
              (
                max by (namespace, monitor, copy, window) (
                  32 * (copy:streameval_figures:sum{figure="window_withheld"} > bool 0)
                  or 16 * (copy:streameval_figures:sum{figure=~"(accuracy|precision|recall|f1)_unsound"} > bool 0)
                  or 4 * (copy:streameval_figures:sum{figure="scores_unsound"} > bool 0)
                  or 2 * (copy:streameval_figures:sum{figure=~".*_provisional"} > bool 0)
                )
                + on (namespace, monitor, copy) group_left () (
                  64 * (copy:streameval_read_until_timestamp_seconds:min == bool 0)
                  + 8 * (time() - copy:streameval_read_until_timestamp_seconds:min > bool 60)
                  or 72 * copy:streameval_complete:info
                )
              )
              - (
                min by (namespace, monitor, copy, window) (
                  streameval_window_coverage * on (namespace, job, instance, monitor) group_left (copy) replica:streameval_copy:info
                )
                or 0 * group by (namespace, monitor, copy, window) (copy:streameval_figures:sum{figure="window_pairs"})
              )
            )
          )

      - record: replica:streameval_chosen:info
        expr: |
          group by (namespace, job, instance, monitor, window) (
            streameval_window_pairs * on (namespace, job, instance, monitor) group_left (copy) replica:streameval_copy:info
            and on (namespace, monitor, copy, window) copy:streameval_chosen:info
          )

      # A replica may leave out detail, as past limits.series. The sum of the others would be short.
      # Only this round's choice counts: one from before a restart of Prometheus lingers for minutes.
      - record: fleet:streameval_figures:sum
        expr: |
          sum without (copy) (
            (
              copy:streameval_figures:sum{figure=~"window_pairs|.*_withheld|.*_unsound"}
              or copy:streameval_figures:sum{figure=~".*tives"}
                unless ignoring (figure, class) copy:streameval_figures:sum{figure="pairs_without_classes"}
              or copy:streameval_figures:sum{figure="confusion"}
                unless ignoring (figure, actual, predicted) copy:streameval_figures:sum{figure="pairs_without_confusion"}
            )
            and on (namespace, monitor, copy, window) timestamp(copy:streameval_chosen:info) == time()
          )

      - record: fleet:streameval_window_pairs:sum
        expr: sum without (figure) (fleet:streameval_figures:sum{figure="window_pairs"})

      - record: fleet:streameval_true_positives:sum
        expr: sum without (figure) (fleet:streameval_figures:sum{figure="true_positives"})

      - record: fleet:streameval_false_positives:sum
        expr: sum without (figure) (fleet:streameval_figures:sum{figure="false_positives"})

      - record: fleet:streameval_false_negatives:sum
        expr: sum without (figure) (fleet:streameval_figures:sum{figure="false_negatives"})

      - record: fleet:streameval_confusion:sum
        expr: sum without (figure) (fleet:streameval_figures:sum{figure="confusion"})

      # Binary has one class. Multiclass with one class has no mistakes, so both readings agree on it.
      - record: fleet:streameval_window_weight:sum
        expr: |
          sum without (class) (fleet:streameval_true_positives:sum + fleet:streameval_false_negatives:sum)
          and count without (class) (fleet:streameval_true_positives:sum) > 1
          or sum without (figure, class) (fleet:streameval_figures:sum{figure=~".*tives"})

      # All pairs of a replica that has not seen a class are true negatives of it, and are in no series.
      - record: fleet:streameval_true_negatives:sum
        expr: |
          clamp_min(
            fleet:streameval_window_weight:sum - ignoring (class) group_right ()
            (fleet:streameval_true_positives:sum + fleet:streameval_false_positives:sum + fleet:streameval_false_negatives:sum),
            0
          )

      # Absent while all ratios are withheld. Each ratio's rule also heeds a withholding of that one alone.
      - record: fleet:streameval_scored_classes:count
        expr: |
          count without (class) (fleet:streameval_true_positives:sum)
          unless ignoring (figure) fleet:streameval_figures:sum{figure="window_withheld"} > 0
          unless on (namespace, monitor, window) fleet:streameval_figures:sum{figure="all_withheld"} > 0

      - record: fleet:streameval_accuracy:ratio
        expr: |
          (
            sum without (class) (fleet:streameval_true_positives:sum) and fleet:streameval_scored_classes:count > 1
            or sum without (class) (fleet:streameval_true_positives:sum + fleet:streameval_true_negatives:sum)
          )
          / (fleet:streameval_window_weight:sum > 0)
          and fleet:streameval_scored_classes:count
          unless ignoring (figure) fleet:streameval_figures:sum{figure="accuracy_withheld"}
          unless on (namespace, monitor, window) fleet:streameval_figures:sum{figure="all_accuracy_withheld"}

      - record: fleet:streameval_class_precision:ratio
        expr: |
          fleet:streameval_true_positives:sum
          / (fleet:streameval_true_positives:sum + fleet:streameval_false_positives:sum > 0)
          and ignoring (class) fleet:streameval_scored_classes:count
          unless ignoring (figure, class) fleet:streameval_figures:sum{figure="precision_withheld"}
          unless on (namespace, monitor, window) fleet:streameval_figures:sum{figure="all_precision_withheld"}

      - record: fleet:streameval_class_recall:ratio
        expr: |
          fleet:streameval_true_positives:sum
          / (fleet:streameval_true_positives:sum + fleet:streameval_false_negatives:sum > 0)
          and ignoring (class) fleet:streameval_scored_classes:count
          unless ignoring (figure, class) fleet:streameval_figures:sum{figure="recall_withheld"}
          unless on (namespace, monitor, window) fleet:streameval_figures:sum{figure="all_recall_withheld"}

      - record: fleet:streameval_class_f1:ratio
        expr: |
          2 * fleet:streameval_true_positives:sum
          / (2 * fleet:streameval_true_positives:sum + fleet:streameval_false_positives:sum + fleet:streameval_false_negatives:sum > 0)
          and ignoring (class) fleet:streameval_scored_classes:count
          unless ignoring (figure, class) fleet:streameval_figures:sum{figure="f1_withheld"}
          unless on (namespace, monitor, window) fleet:streameval_figures:sum{figure="all_f1_withheld"}

      # An undefined class adds 0 to a macro average, and leaves a binary figure absent.
      - record: fleet:streameval_precision:ratio
        expr: |
          sum without (class) (fleet:streameval_class_precision:ratio) / fleet:streameval_scored_classes:count

      - record: fleet:streameval_recall:ratio
        expr: sum without (class) (fleet:streameval_class_recall:ratio) / fleet:streameval_scored_classes:count

      - record: fleet:streameval_f1:ratio
        expr: sum without (class) (fleet:streameval_class_f1:ratio) / fleet:streameval_scored_classes:count

      # The upper end of the 95% interval, for several replicas whose counts are pairs and not weights.
      - record: fleet:streameval_class_recall:wilson_upper
        expr: |
          (
            fleet:streameval_true_positives:sum + 1.959963984540054 ^ 2 / 2
            + 1.959963984540054 * sqrt(
              fleet:streameval_class_recall:ratio * fleet:streameval_false_negatives:sum + 1.959963984540054 ^ 2 / 4
            )
          )
          / (fleet:streameval_true_positives:sum + fleet:streameval_false_negatives:sum + 1.959963984540054 ^ 2)
          and ignoring (class) fleet:streameval_window_weight:sum == fleet:streameval_window_pairs:sum
          and on (namespace, monitor, window) count by (namespace, monitor, window) (replica:streameval_chosen:info) > 1

      # By class for multiclass. Failing a pooled bound, the highest of the replicas' own, which allow for weights.
      - record: fleet:streameval_recall_upper:ratio
        expr: |
          max without (class) (fleet:streameval_class_recall:wilson_upper) and fleet:streameval_scored_classes:count == 1
          or fleet:streameval_class_recall:wilson_upper and ignoring (class) fleet:streameval_scored_classes:count > 1
          or max by (namespace, monitor, model, version, window, class) (
            (streameval_recall_upper or streameval_class_recall_upper)
            and on (namespace, job, instance, monitor, window) replica:streameval_chosen:info
          ) and ignoring (class) fleet:streameval_scored_classes:count
          unless ignoring (figure, class) fleet:streameval_figures:sum{figure="recall_withheld"}
          unless on (namespace, monitor, window) fleet:streameval_figures:sum{figure="all_recall_withheld"}

      # The same two for precision.
      - record: fleet:streameval_class_precision:wilson_upper
        expr: |
          (
            fleet:streameval_true_positives:sum + 1.959963984540054 ^ 2 / 2
            + 1.959963984540054 * sqrt(
              fleet:streameval_class_precision:ratio * fleet:streameval_false_positives:sum + 1.959963984540054 ^ 2 / 4
            )
          )
          / (fleet:streameval_true_positives:sum + fleet:streameval_false_positives:sum + 1.959963984540054 ^ 2)
          and ignoring (class) fleet:streameval_window_weight:sum == fleet:streameval_window_pairs:sum
          and on (namespace, monitor, window) count by (namespace, monitor, window) (replica:streameval_chosen:info) > 1

      - record: fleet:streameval_precision_upper:ratio
        expr: |
          max without (class) (fleet:streameval_class_precision:wilson_upper) and fleet:streameval_scored_classes:count == 1
          or fleet:streameval_class_precision:wilson_upper and ignoring (class) fleet:streameval_scored_classes:count > 1
          or max by (namespace, monitor, model, version, window, class) (
            (streameval_precision_upper or streameval_class_precision_upper)
            and on (namespace, job, instance, monitor, window) replica:streameval_chosen:info
          ) and ignoring (class) fleet:streameval_scored_classes:count
          unless ignoring (figure, class) fleet:streameval_figures:sum{figure="precision_withheld"}
          unless on (namespace, monitor, window) fleet:streameval_figures:sum{figure="all_precision_withheld"}

      - record: replica:streameval_estimates:ratio
        expr: |
          label_replace(
            label_replace(
              {__name__=~"streameval_(window_maturity|estimated_(accuracy|precision|recall|f1)(_lower|_upper)?)"},
              "estimate", "$1", "__name__", "streameval_(.*)"
            ),
            "figure", "$1", "estimate", "estimated_([^_]+).*"
          )
          and on (namespace, job, instance, monitor, window) replica:streameval_chosen:info

      # A replica that leaves out its number of predictions, as past limits.series, must not lose its estimate.
      - record: replica:streameval_estimates:weight
        expr: |
          0 * replica:streameval_estimates:ratio + ignoring (estimate, figure) group_left () (streameval_window_predictions > 0)
          or 0 * replica:streameval_estimates:ratio + 1

      # Shards are a random split, so the replicas that have an estimate speak for those that have none.
      # Bounds are averaged too. Narrowing them would take the replicas' errors for independent, but all make
      # the same assumptions about delay; the highest would let the least sure replica silence the alert.
      - record: fleet:streameval_estimates:mean
        expr: |
          sum by (namespace, monitor, model, version, window, estimate, figure) (
            replica:streameval_estimates:ratio * replica:streameval_estimates:weight
          )
          / sum by (namespace, monitor, model, version, window, estimate, figure) (replica:streameval_estimates:weight)
          unless ignoring (estimate, figure) fleet:streameval_figures:sum{figure="window_withheld"} > 0
          unless on (namespace, monitor, window) fleet:streameval_figures:sum{figure="all_withheld"} > 0
          unless ignoring (estimate) label_replace(
            fleet:streameval_figures:sum{figure=~".+_unsound"}, "figure", "$1", "figure", "(.+)_unsound"
          )
          unless on (namespace, monitor, window, figure) label_replace(
            fleet:streameval_figures:sum{figure=~"all_.+_withheld"}, "figure", "$1", "figure", "all_(.+)_withheld"
          )

      - record: fleet:streameval_window_maturity:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="window_maturity"})

      - record: fleet:streameval_estimated_accuracy:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_accuracy"})

      - record: fleet:streameval_estimated_accuracy_lower:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_accuracy_lower"})

      - record: fleet:streameval_estimated_accuracy_upper:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_accuracy_upper"})

      - record: fleet:streameval_estimated_precision:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_precision"})

      - record: fleet:streameval_estimated_precision_lower:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_precision_lower"})

      - record: fleet:streameval_estimated_precision_upper:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_precision_upper"})

      - record: fleet:streameval_estimated_recall:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_recall"})

      - record: fleet:streameval_estimated_recall_lower:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_recall_lower"})

      - record: fleet:streameval_estimated_recall_upper:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_recall_upper"})

      - record: fleet:streameval_estimated_f1:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_f1"})

      - record: fleet:streameval_estimated_f1_lower:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_f1_lower"})

      - record: fleet:streameval_estimated_f1_upper:mean
        expr: sum without (estimate, figure) (fleet:streameval_estimates:mean{estimate="estimated_f1_upper"})

      # A scrape that fails, as in a restart, is no sign of recovery. A replica without shards has nothing to judge.
      - record: replica:streameval_drops_unjudged:info
        expr: |
          group by (namespace, job, instance, monitor, model, version, cause) (
            streameval_drops_unjudged
            or last_over_time(streameval_drops_unjudged[3m]) and on (job, instance) up == 0
          )
          unless on (namespace, job, instance, monitor) streameval_owned_shards == 0

      - record: copy:streameval_drops_unjudged:info
        expr: |
          group by (namespace, monitor, copy, model, version) (
            replica:streameval_drops_unjudged:info
            * on (namespace, job, instance, monitor) group_left (copy) replica:streameval_copy:info
          )

      # Versions that a complete copy, reading on time, judges on every replica.
      # A replica that cannot name what it leaves unjudged may be missing any version.
      - record: fleet:streameval_drops_judged:info
        expr: |
          group by (namespace, monitor, model, version) (
            streameval_recall_dropped * on (namespace, job, instance, monitor) group_left (copy) replica:streameval_copy:info
            and on (namespace, monitor, copy) time() - (copy:streameval_read_until_timestamp_seconds:min > 0) <= 300
            unless on (namespace, monitor, copy, model, version) copy:streameval_drops_unjudged:info
            unless on (namespace, monitor, copy) copy:streameval_drops_unjudged:info{model="", version=""}
          )

      # A shard's counters move with it, so these carry on from one owner to the next.
      - record: shard:streameval_events:max
        expr: |
          max by (namespace, monitor, copy, shard) (
            streameval_events_total * on (namespace, job, instance, monitor) group_left (copy) replica:streameval_copy:info
          )

      - record: shard:streameval_rejected_events:max
        expr: |
          max by (namespace, monitor, copy, shard, reason) (
            streameval_rejected_events_total * on (namespace, job, instance, monitor) group_left (copy) replica:streameval_copy:info
          )

  # A monitor that is still catching up holds old figures, so these wait for streameval_ready.
  - name: streameval-models
    rules:
      # Present once a drop has paged for long enough. Never for an older daemon, whose drops go on paging.
      - record: fleet:streameval_recall_drop_past_page:seconds
        expr: |
          time() - min by (namespace, monitor, model, version, class) (
            streameval_recall_drop_flagged_timestamp_seconds and on (instance, monitor) streameval_ready == 1
          )
          - on (namespace, monitor) group_left () max by (namespace, monitor) (streameval_alert_page_seconds)
          >= 0

      - record: fleet:streameval_precision_drop_past_page:seconds
        expr: |
          time() - min by (namespace, monitor, model, version, class) (
            streameval_precision_drop_flagged_timestamp_seconds and on (instance, monitor) streameval_ready == 1
          )
          - on (namespace, monitor) group_left () max by (namespace, monitor) (streameval_alert_page_seconds)
          >= 0

      # keep_firing_for must outlast `for` in these four, so that a page and its ticket overlap when they swap.
      - alert: StreamevalRecallDropped
        expr: |
          min by (namespace, monitor, model, version, class) (
            streameval_recall_since_drop
            and streameval_recall_dropped == 1
            and on (instance, monitor) streameval_ready == 1
          )
          unless fleet:streameval_recall_drop_past_page:seconds
          unless on (namespace, monitor, model, version) streameval_alert_ignored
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
            {{- if printf "streameval_recall_drop_provisional%s == 1" $series | query }} Both levels are provisional,
            since the delay of the slowest labels is not known yet.{{ end }}
          runbook: docs/alerts.md#streamevalrecalldropped

      - alert: StreamevalPrecisionDropped
        expr: |
          min by (namespace, monitor, model, version, class) (
            streameval_precision_since_drop
            and streameval_precision_dropped == 1
            and on (instance, monitor) streameval_ready == 1
          )
          unless fleet:streameval_precision_drop_past_page:seconds
          unless on (namespace, monitor, model, version) streameval_alert_ignored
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
            {{- if printf "streameval_precision_drop_provisional%s == 1" $series | query }} Both levels are provisional,
            since the delay of the slowest labels is not known yet.{{ end }}
          runbook: docs/alerts.md#streamevalprecisiondropped

      - alert: StreamevalRecallStillDown
        expr: |
          min by (namespace, monitor, model, version, class) (
            streameval_recall_since_drop
            and streameval_recall_dropped == 1
            and on (instance, monitor) streameval_ready == 1
          )
          and fleet:streameval_recall_drop_past_page:seconds
          unless on (namespace, monitor, model, version) streameval_alert_ignored
        for: 30s
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: The recall of {{ $labels.monitor }} is still down
          description: >-
            {{ $series := printf "{namespace=%q,monitor=%q,model=%q,version=%q,class=%q}"
            $labels.namespace $labels.monitor $labels.model $labels.version $labels.class -}}
            Recall of class {{ $labels.class }}
            {{- with $labels.model }} for model {{ . }}{{ end }}{{ with $labels.version }} in version {{ . }}{{ end }}
            fell
            {{- range printf "max(streameval_recall_before_drop%s)" $series | query }} from {{ printf "%.3f" .Value }}{{ end }}
            to {{ printf "%.3f" $value }}
            {{- range printf "min(streameval_recall_drop_start_timestamp_seconds%s)" $series | query }}, starting
            {{ humanizeTimestamp .Value }}{{ end }}, and has not recovered.
            {{- if printf "streameval_recall_drop_provisional%s == 1" $series | query }} Both levels are provisional,
            since the delay of the slowest labels is not known yet.{{ end }}
          runbook: docs/alerts.md#streamevalrecallstilldown

      - alert: StreamevalPrecisionStillDown
        expr: |
          min by (namespace, monitor, model, version, class) (
            streameval_precision_since_drop
            and streameval_precision_dropped == 1
            and on (instance, monitor) streameval_ready == 1
          )
          and fleet:streameval_precision_drop_past_page:seconds
          unless on (namespace, monitor, model, version) streameval_alert_ignored
        for: 30s
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: The precision of {{ $labels.monitor }} is still down
          description: >-
            {{ $series := printf "{namespace=%q,monitor=%q,model=%q,version=%q,class=%q}"
            $labels.namespace $labels.monitor $labels.model $labels.version $labels.class -}}
            Precision of class {{ $labels.class }}
            {{- with $labels.model }} for model {{ . }}{{ end }}{{ with $labels.version }} in version {{ . }}{{ end }}
            fell
            {{- range printf "max(streameval_precision_before_drop%s)" $series | query }} from {{ printf "%.3f" .Value }}{{ end }}
            to {{ printf "%.3f" $value }}
            {{- range printf "min(streameval_precision_drop_start_timestamp_seconds%s)" $series | query }}, starting
            {{ humanizeTimestamp .Value }}{{ end }}, and has not recovered.
            {{- if printf "streameval_precision_drop_provisional%s == 1" $series | query }} Both levels are provisional,
            since the delay of the slowest labels is not known yet.{{ end }}
          runbook: docs/alerts.md#streamevalprecisionstilldown

      # No label tells an estimate from a measurement, or each change between them would restart the wait.
      - alert: StreamevalRecallUnderMinimum
        expr: |
          (
            fleet:streameval_recall_upper:ratio
            or fleet:streameval_estimated_recall_upper:mean and ignoring (figure) fleet:streameval_figures:sum{figure="recall_withheld"}
          )
          < on (namespace, monitor, window) group_left () max by (namespace, monitor, window) (streameval_alert_min_recall)
          unless on (namespace, monitor, window) (
            replica:streameval_chosen:info and on (namespace, job, instance, monitor) streameval_ready == 0
          )
          unless on (namespace, monitor, model, version) streameval_alert_ignored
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
            {{- if printf "fleet:streameval_figures:sum{figure='recall_withheld',namespace=%q,monitor=%q,model=%q,version=%q,window=%q}"
            $labels.namespace $labels.monitor $labels.model $labels.version $labels.window | query }} This is an estimate,
            since late or selective labels bias the measured recall.{{ end }}
          runbook: docs/alerts.md#streamevalrecallunderminimum

      - alert: StreamevalPrecisionUnderMinimum
        expr: |
          (
            fleet:streameval_precision_upper:ratio
            or fleet:streameval_estimated_precision_upper:mean and ignoring (figure) fleet:streameval_figures:sum{figure="precision_withheld"}
          )
          < on (namespace, monitor, window) group_left () max by (namespace, monitor, window) (streameval_alert_min_precision)
          unless on (namespace, monitor, window) (
            replica:streameval_chosen:info and on (namespace, job, instance, monitor) streameval_ready == 0
          )
          unless on (namespace, monitor, model, version) streameval_alert_ignored
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: The precision of {{ $labels.monitor }} is under its minimum
          description: >-
            Precision{{ with $labels.class }} of class {{ . }}{{ end }}
            {{- with $labels.model }} for model {{ . }}{{ end }}{{ with $labels.version }} in version {{ . }}{{ end }}
            is at most {{ printf "%.3f" $value }} in the window {{ $labels.window }}
            {{- range printf "max(streameval_alert_min_precision{namespace=%q,monitor=%q})" $labels.namespace $labels.monitor | query }};
            the minimum is {{ .Value }}{{ end }}.
            {{- if printf "fleet:streameval_figures:sum{figure='precision_withheld',namespace=%q,monitor=%q,model=%q,version=%q,window=%q}"
            $labels.namespace $labels.monitor $labels.model $labels.version $labels.window | query }} This is an estimate,
            since late or selective labels bias the measured precision.{{ end }}
          runbook: docs/alerts.md#streamevalprecisionunderminimum

      # Late or selective labels never set streameval_drops_unjudged, so StreamevalBlind would not tell of this.
      # A replaced version's slowest labels go on coming, with no predictions in the window to estimate.
      - alert: StreamevalMinimumUnjudged
        expr: |
          0 * (
            label_replace(
              fleet:streameval_figures:sum{figure=~"(recall|precision)_withheld"}, "figure", "$1", "figure", "(.+)_withheld"
            )
            unless label_replace(
              fleet:streameval_figures:sum{figure=~".+_unsound"}, "figure", "$1", "figure", "(.+)_unsound"
            )
            unless ignoring (estimate) fleet:streameval_estimates:mean{estimate=~".+_upper"}
          )
          + on (namespace, monitor, window, figure) group_left () max by (namespace, monitor, window, figure) (
            label_replace(streameval_alert_min_recall, "figure", "recall", "", "")
            or label_replace(streameval_alert_min_precision, "figure", "precision", "", "")
          )
          unless on (namespace, monitor, window) (
            replica:streameval_chosen:info and on (namespace, job, instance, monitor) streameval_ready == 0
          )
          unless on (namespace, monitor, model, version) streameval_alert_ignored
          unless on (namespace, monitor, model, version, window) (
            max by (namespace, monitor, model, version, window) (streameval_window_predictions) == 0
          )
        for: 1h
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: The minimum {{ $labels.figure }} of {{ $labels.monitor }} cannot be judged
          description: >-
            The {{ $labels.figure }}
            {{- with $labels.model }} for model {{ . }}{{ end }}{{ with $labels.version }} in version {{ . }}{{ end }}
            is withheld in the window {{ $labels.window }} for late or selective labels, and there is no estimate
            to compare with the minimum of {{ $value }}.
          runbook: docs/alerts.md#streamevalminimumunjudged

      - alert: StreamevalPredictionsShifted
        expr: |
          count by (namespace, monitor, model, version) (
            group by (namespace, monitor, model, version, slice, value, class) (
              (streameval_predictions_shifted == 1 or streameval_slice_predictions_shifted)
              and on (instance, monitor) streameval_ready == 1
            )
          )
          unless on (namespace, monitor, model, version) streameval_alert_ignored
        for: 15m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: The predictions of {{ $labels.monitor }} have shifted
          description: >-
            {{ $value }} predicted share(s)
            {{- with $labels.model }} for model {{ . }}{{ end }}{{ with $labels.version }} in version {{ . }}{{ end }}
            are far from their history.
          runbook: docs/alerts.md#streamevalpredictionsshifted

      # labels.wait is the monitor's, so a new version is neither a new ticket nor a new hour.
      - alert: StreamevalWaitTooShort
        expr: |
          max by (namespace, monitor, class, outcome) (
            streameval_labels_past_wait_ratio
            and on (instance, monitor) streameval_ready == 1
            unless on (namespace, monitor, model, version) streameval_alert_ignored
          )
          > 0.05
        for: 1h
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: The monitor {{ $labels.monitor }} does not wait long enough for labels
          description: >-
            An estimated {{ humanizePercentage $value }} of the labels for the outcome {{ $labels.outcome }}
            of class {{ $labels.class }} come later than labels.wait, and are lost.
          runbook: docs/alerts.md#streamevalwaittooshort

      # Silence ends where reading ends and not at the clock, so that an outage or a backlog is not silence.
      # It must hold for every shard. With no label ever, it starts with the daemon.
      - alert: StreamevalLabelsStopped
        expr: |
          max by (namespace, monitor) (copy:streameval_read_until_timestamp_seconds:min > 0)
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
      # The cause is no label, or a change of cause would restart the wait. This does not wait for
      # streameval_ready, since a long refill is blindness too.
      - alert: StreamevalBlind
        expr: |
          count by (namespace, monitor, model, version) (
            group without (cause) (
              replica:streameval_drops_unjudged:info
              unless on (namespace, monitor, model, version) (
                fleet:streameval_drops_judged:info or group by (namespace, monitor) (fleet:streameval_drops_judged:info)
              )
            )
          )
          unless on (namespace, monitor, model, version) streameval_alert_ignored
        for: 15m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: The monitor {{ $labels.monitor }} cannot see drops
          description: >-
            Drops
            {{- with $labels.model }} for model {{ . }}{{ end }}{{ with $labels.version }} in version {{ . }}{{ end }}
            have gone unjudged for at least 15 minutes, now on {{ $value }} instance(s).
            {{- range printf "group by (cause) (replica:streameval_drops_unjudged:info{namespace=%q,monitor=%q,model=%q,version=%q})"
            $labels.namespace $labels.monitor $labels.model $labels.version | query | sortByLabel "cause" }} Cause: {{ .Labels.cause }}.{{ end }}
          runbook: docs/alerts.md#streamevalblind

      # These counters step back to their checkpoint after a crash. increase() would take that for a reset
      # and count their whole past again; delta() does not.
      - alert: StreamevalEventsRejected
        expr: |
          max by (namespace, monitor) (
            (sum by (namespace, monitor, copy) (delta(shard:streameval_rejected_events:max[15m])) >= 5)
            / sum by (namespace, monitor, copy) (delta(shard:streameval_events:max[15m]))
          )
          > 0.01
        for: 5m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Events of {{ $labels.monitor }} are being rejected
          description: >-
            {{ humanizePercentage $value }} of the last 15 minutes' events were rejected
            {{- range printf "topk(1, sum by (reason) (delta(shard:streameval_rejected_events:max{namespace=%q,monitor=%q}[15m])))"
            $labels.namespace $labels.monitor | query }}, most often as {{ .Labels.reason }}{{ end }}.
          runbook: docs/alerts.md#streamevaleventsrejected

      # Judged by time and not by lag, which is 0 behind an open transaction and means little without a rate.
      - alert: StreamevalConsumerBehind
        expr: |
          time() - min by (namespace, monitor) (
            streameval_read_until_timestamp_seconds
            or on (job, instance, monitor)
            (streameval_ready == 0) + on (job, instance) group_left () process_start_time_seconds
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
            {{- range printf "max(sum by (copy) (streameval_lag_records{namespace=%q,monitor=%q} * on (namespace, job, instance, monitor) group_left (copy) replica:streameval_copy:info))"
            $labels.namespace $labels.monitor | query }},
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

      - alert: StreamevalShardUnowned
        expr: max by (namespace, monitor) (copy:streameval_faulty_shards:count) > 0
        for: 5m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: A shard of {{ $labels.monitor }} has no single owner
          description: '{{ $value }} shard(s) have no owner, or more than one, so their group gives no figures.'
          runbook: docs/alerts.md#streamevalshardunowned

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
