# For docker-compose.yml, which mounts the chart's rules at the path below.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - /etc/prometheus/rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: streameval
    static_configs:
      - targets: [streameval:10075]
