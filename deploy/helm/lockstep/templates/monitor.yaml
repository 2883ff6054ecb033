{{- include "lockstep.fillDefaults" . }}
{{- if and .Values.serviceMonitor.enabled .Values.podMonitor.enabled }}
{{- fail "Enable serviceMonitor or podMonitor, not both: every series would be counted twice." }}
{{- end }}
{{- $service := not .Values.podMonitor.enabled }}
{{- $key := ternary "serviceMonitor" "podMonitor" $service }}
{{- $monitor := get .Values $key }}
{{- if $monitor.enabled }}
{{- $name := include "lockstep.name" . }}
{{- $secret := include "lockstep.clientSecret" (list . "metrics") }}
{{- $certified := and .Values.security.enabled (not $monitor.tokenSecret) }}
{{- if and $certified .Values.security.existingSecret }}
{{- fail (printf "With security.existingSecret, %s.tokenSecret must name a Secret whose key token may read the cluster." $key) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: {{ ternary "ServiceMonitor" "PodMonitor" $service }}
metadata:
  name: {{ $name }}
  labels:
    {{- include "lockstep.labelsWith" (list . $monitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "lockstep.selector" . | nindent 6 }}
      {{- if $service }}
      app.kubernetes.io/component: nodes
      {{- end }}
  jobLabel: app.kubernetes.io/name
  # Keeps the alerts of two releases in one namespace apart.
  podTargetLabels: [app.kubernetes.io/instance]
  {{ ternary "endpoints" "podMetricsEndpoints" $service }}:
    - port: http
      path: /metrics
      {{- range $field, $value := pick $monitor "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if .Values.security.enabled }}
      scheme: https
      tlsConfig:
        serverName: {{ $name }}.{{ .Release.Namespace }}.svc
        ca:
          secret:
            name: {{ quote $secret }}
            key: ca.crt
        {{- if $certified }}
        cert:
          secret:
            name: {{ quote $secret }}
            key: tls.crt
        keySecret:
          name: {{ quote $secret }}
          key: tls.key
        {{- else }}
      authorization:
        credentials:
          name: {{ quote $monitor.tokenSecret }}
          key: token
        {{- end }}
      {{- end }}
{{- if $certified }}
{{- $access := include "lockstep.jobAccess" (list . "admin" "") | fromYaml }}
{{- $grant := splitList " " "lockstep access grant lockstep-metrics read --cluster --timeout 10m" }}
{{- $job := dict "root" . "component" "metrics-setup" "command" $grant "env" $access.env "volumes" $access.volumes }}
---
{{ include "lockstep.setupJob" $job }}
{{- end }}
{{- end }}
