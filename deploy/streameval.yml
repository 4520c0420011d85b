# The daemon of docker-compose.yml, watching the demo's traffic. The image sets `listen` and `state_dir`.
kafka:
  brokers: ${KAFKA_BROKERS}
monitors:
  - name: fraud
    topic: streameval-demo-predictions
    labels: {topic: streameval-demo-labels, wait: 1m}
    slices: {region: region, channel: channel}
    alerts: {min_recall: 0.6, max_silence: 1m, window: 1m}
    windows: [1m, 5m, 1h, 1000]
