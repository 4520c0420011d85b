route:
  receiver: ticket
  # A broken model drops in many classes at once, and that is one notification.
  group_by: [alertname, namespace, monitor]
  group_wait: 15s
  group_interval: 1m
  repeat_interval: 4h
  routes:
    - matchers: [severity="critical"]
      receiver: page

# These send nothing until they are given a destination, such as
#   webhook_configs: [{url: "https://pager.example.com/hook"}]
receivers:
  - name: page
  - name: ticket

inhibit_rules:
  # Without labels the figures say nothing of the model.
  - source_matchers: [alertname="StreamevalLabelsStopped"]
    target_matchers: [alertname=~"Streameval(Recall|Precision)(Dropped|StillDown)"]
    equal: [namespace, monitor]
  # A drop's page and its ticket overlap when one takes over from the other.
  - source_matchers: [alertname="StreamevalRecallDropped"]
    target_matchers: [alertname="StreamevalRecallStillDown"]
    equal: [namespace, monitor, model, version, class]
  - source_matchers: [alertname="StreamevalPrecisionDropped"]
    target_matchers: [alertname="StreamevalPrecisionStillDown"]
    equal: [namespace, monitor, model, version, class]
  - source_matchers: [alertname="StreamevalKafkaUnreachable"]
    target_matchers: [alertname=~"StreamevalBlind|StreamevalConsumerBehind|StreamevalShardUnowned"]
    equal: [namespace, monitor]
