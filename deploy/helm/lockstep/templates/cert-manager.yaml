{{- include "lockstep.fillDefaults" . }}
{{- if eq (include "lockstep.issuer" .) "cert-manager" }}
{{- $name := include "lockstep.name" . }}
{{- $issuer := .Values.security.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" $name }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
spec:
  ca:
    secretName: {{ $name }}-authority
{{- end }}

{{- $client := list "digital signature" "client auth" }}
{{- $subjects := dict
  "admin" (dict "commonName" "Lockstep admin" "dnsNames" (list "admin.node.lockstep.internal") "usages" $client)
  "metrics" (dict "commonName" "lockstep-metrics" "usages" $client)
  "backup" (dict "commonName" "lockstep-backup" "usages" $client)
}}
{{- range $i := until (int .Values.replicas) }}
{{- $pod := printf "%s-%d" $name $i }}
{{- $names := include "lockstep.dnsNames" $ | replace "{pod}" $pod | fromYamlArray }}
{{- $_ := set $subjects (toString $i) (dict "commonName" $pod "dnsNames" $names "ipAddresses" (list "127.0.0.1") "usages" (append $client "server auth")) }}
{{- end }}
{{- range $suffix, $subject := $subjects }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-{{ $suffix }}
  labels:
    {{- include "lockstep.labels" $ | nindent 4 }}
spec:
  secretName: {{ $name }}-{{ $suffix }}-tls
  secretTemplate:
    labels:
      {{- include "lockstep.labels" $ | nindent 6 }}
    annotations:
      argocd.argoproj.io/sync-options: Prune=false
      argocd.argoproj.io/compare-options: IgnoreExtraneous
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
  duration: {{ mul 24 $.Values.security.certificateDays }}h0m0s
  privateKey:
    algorithm: ECDSA
    size: 256
    encoding: PKCS8
    rotationPolicy: Always
  {{- toYaml $subject | nindent 2 }}
{{- end }}
{{- end }}
