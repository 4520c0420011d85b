{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "streameval.name" . }}-dashboard
  {{- include "streameval.metadata" (list . .Values.dashboard.labels) | nindent 2 }}
data:
  streameval.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
