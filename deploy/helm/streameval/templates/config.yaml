{{- $_ := required "set config.kafka.brokers" .Values.config.kafka.brokers }}
{{- $_ := required "set config.monitors" (first .Values.config.monitors) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "streameval.name" . }}
  {{- include "streameval.metadata" (list . dict) | nindent 2 }}
data:
  streameval.yml: |
    {{- toYaml .Values.config | nindent 4 }}
