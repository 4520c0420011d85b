image:
  repository: streameval # build deploy/Dockerfile and push it to your registry
  tag: "" # the chart's appVersion if empty
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The daemon's config file (docs/configuration.md), less `listen` and `state_dir`. It goes into a ConfigMap,
# so write a secret as ${NAME} and supply NAME through `env` or `envFrom`.
config:
  kafka:
    brokers: "" # required
  monitors: [] # required

# More than 1 needs one of two things: config.kafka.scale_out, so that the pods share the work, or
# independentCopies, so that each does all of it.
replicas: 1
independentCopies: false

env: []
envFrom: []
# For the files that the `ssl_*` options name.
extraVolumes: []
extraVolumeMounts: []

# Unused with config.kafka.scale_out, which keeps the state in Kafka.
persistence:
  size: 10Gi
  storageClass: "" # the cluster's default if empty

# How long loading the saved state may take before the pod is restarted.
startupSeconds: 1800

resources:
  requests: {cpu: 100m, memory: 512Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# These two need the Prometheus Operator. kube-prometheus-stack selects them by the label `release`.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar. It needs the rules.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
