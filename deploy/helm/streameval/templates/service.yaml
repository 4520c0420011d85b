apiVersion: v1
kind: Service
metadata:
  name: {{ include "streameval.name" . }}
  {{- include "streameval.metadata" (list . dict) | nindent 2 }}
spec:
  clusterIP: None
  # A pod that is catching up, or cannot reach Kafka, has metrics that say so.
  publishNotReadyAddresses: true
  selector:
    {{- include "streameval.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 10075, targetPort: http}
