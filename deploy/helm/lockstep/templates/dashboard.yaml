{{- include "lockstep.fillDefaults" . }}
{{- $dashboard := .Values.dashboard }}
{{- if $dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lockstep.name" . }}-dashboard
  {{- with $dashboard.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "lockstep.labelsWith" (list . ($dashboard.labels | default (dict "grafana_dashboard" "1"))) | nindent 4 }}
  {{- with $dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- dict "lockstep.json" (.Files.Get "files/dashboard.json" | required "The chart lacks files/dashboard.json.") | toYaml | nindent 2 }}
{{- end }}
