{{- /* Absent after an upgrade with --reuse-values from a chart that lacked it. */ -}}
{{- $monitor := .Values.podMonitor | default dict -}}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "lockstep.name" . }}
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
    {{- with $monitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "lockstep.labels" . | nindent 6 }}
  jobLabel: app.kubernetes.io/name
  # Keeps the alerts of two releases in one namespace apart.
  podTargetLabels: [app.kubernetes.io/instance]
  podMetricsEndpoints:
    - port: http
      path: /metrics
      {{- if .Values.security.enabled }}
      scheme: https
      tlsConfig:
        serverName: {{ include "lockstep.name" . }}.{{ .Release.Namespace }}.svc
        ca:
          secret:
            name: {{ include "lockstep.tlsSecret" . | quote }}
            key: ca.crt
      authorization:
        credentials:
          name: {{ required "With security, podMonitor.tokenSecret must name a Secret whose key token may read the cluster." $monitor.tokenSecret | quote }}
          key: token
      {{- end }}
{{- end }}
