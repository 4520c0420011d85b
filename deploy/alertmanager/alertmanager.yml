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
    target_matchers: [alertname=~"StreamevalRecallDropped|StreamevalPrecisionDropped"]
    equal: [namespace, monitor]
  - source_matchers: [alertname="StreamevalKafkaUnreachable"]
    target_matchers: [alertname=~"StreamevalBlind|StreamevalConsumerBehind|StreamevalShardUnowned"]
    equal: [namespace, monitor]
