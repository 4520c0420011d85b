{{/* A pod's revision label is this name and 11 more characters, and may have 63. */}}
{{- define "streameval.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "streameval.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes a list of the root context and further labels. */}}
{{- define "streameval.metadata" -}}
{{- $root := first . -}}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "streameval.selector" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- range $name, $value := last . }}
  {{ $name }}: {{ $value | quote }}
  {{- end }}
{{- end }}
