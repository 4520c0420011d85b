{{- $group := .Values.config.kafka.scale_out }}
{{- if not (or (kindIs "bool" $group) (kindIs "invalid" $group)) }}
{{- fail "set config.kafka.scale_out to true or false, without quotes" }}
{{- end }}
{{- if and $group .Values.independentCopies }}
{{- fail "set config.kafka.scale_out or independentCopies, not both" }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not (or $group .Values.independentCopies)) }}
{{- fail "with replicas above 1, set config.kafka.scale_out to share the work, or independentCopies to repeat it" }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "streameval.name" . }}
  {{- include "streameval.metadata" (list . dict) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "streameval.name" . }}
  # Under the default policy, a pod that never gets ready blocks the upgrade that would mend it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "streameval.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "streameval.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
        {{- range $name, $value := .Values.podAnnotations }}
        {{ $name }}: {{ $value | quote }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10075
        runAsGroup: 10075
        fsGroup: 10075
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: streameval
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env: {{ toJson .Values.env }}
          envFrom: {{ toJson .Values.envFrom }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          ports:
            - {name: http, containerPort: 10075}
          # Nothing answers until the saved state is loaded.
          startupProbe:
            httpGet: {path: /-/healthy, port: http, scheme: {{ if .Values.config.tls }}HTTPS{{ else }}HTTP{{ end }} }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: {{ div .Values.startupSeconds 5 | max 1 }}
          livenessProbe:
            httpGet: {path: /-/healthy, port: http, scheme: {{ if .Values.config.tls }}HTTPS{{ else }}HTTP{{ end }} }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: http, scheme: {{ if .Values.config.tls }}HTTPS{{ else }}HTTP{{ end }} }
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/streameval, readOnly: true}
            {{- if not $group }}
            - {name: state, mountPath: /var/lib/streameval}
            {{- end }}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "streameval.name" . }}
        - {name: tmp, emptyDir: {}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  {{- if not $group }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
  {{- end }}
