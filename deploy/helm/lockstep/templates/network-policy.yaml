{{- include "lockstep.fillDefaults" . }}
{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $nodes := dict "podSelector" (dict "matchLabels" (include "lockstep.selector" . | fromYaml)) }}
{{- $jobs := dict "podSelector" (dict "matchLabels" (include "lockstep.jobSelector" . | fromYaml)) }}
{{- $dns := "[{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "lockstep.name" . }}
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
spec:
  {{- toYaml $nodes | nindent 2 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 9411}, {port: 9401}]
      from: [{{ toJson $nodes }}]
    - ports: [{port: 9401}]
      from: [{{ toJson $jobs }}]
    - ports: [{port: 9401}, {port: 9092}{{ if .Values.external.domain }}, {port: 9094}{{ end }}]
      {{- with $policy.clients }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{port: 9421}]
      {{- with $policy.monitoring }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- with $policy.extraIngress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  egress:
    - ports: {{ $dns }}
    - ports: [{port: 9411}, {port: 9401}]
      to: [{{ toJson $nodes }}]
    {{- if .Values.external.domain }}
    # Nodes forward calls through each other's load balancers.
    - ports: [{port: 9401}]
    {{- end }}
    {{- range pick .Values.settings "oidc-issuer" "oidc-jwks-url" }}
    # The OpenID Connect provider.
    - ports: [{ port: {{ regexFind ":[0-9]+$" (urlParse .).host | trimPrefix ":" | default 443 }} }]
    {{- end }}
    {{- with $policy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "lockstep.name" . }}-jobs
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
spec:
  {{- toYaml $jobs | nindent 2 }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: {{ $dns }}
    - ports: [{port: 9401}]
      {{- if not .Values.external.domain }}
      to: [{{ toJson $nodes }}]
      {{- end }}
{{- end }}
