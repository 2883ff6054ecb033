{{- if and .Values.security.enabled (not .Values.security.existingSecret) }}
{{- $name := include "lockstep.name" . }}
{{- $namespace := .Release.Namespace }}
{{- $suffix := printf "%s.svc.%s" $namespace .Values.clusterDomain }}

{{- $keptAuthority := (lookup "v1" "Secret" $namespace (printf "%s-authority" $name)).data }}
{{- $authority := "" }}
{{- if $keptAuthority }}
{{- $authority = buildCustomCert (get $keptAuthority "tls.crt") (get $keptAuthority "tls.key") }}
{{- else }}
{{- $authority = genCA (printf "Lockstep authority %s" (randAlphaNum 8)) 7300 }}
{{- end }}

{{- $hosts := list "localhost" $name (printf "%s.%s" $name $namespace) (printf "%s.%s.svc" $name $namespace) (printf "%s.%s" $name $suffix) (printf "*.%s-nodes.%s" $name $suffix) }}
{{- with .Values.external.domain }}
{{- $hosts = append $hosts (printf "*.%s" .) }}
{{- end }}
{{- /* Spare names, so that a new pod never starts on a copy of the Secret that lacks its own. */}}
{{- range $i := until (int (mul 32 (add 1 (div .Values.replicas 32)))) }}
{{- $hosts = append $hosts (printf "%s-%d.node.lockstep.internal" $name $i) }}
{{- end }}

{{- $days := int .Values.security.certificateDays }}
{{- $issuedFor := list $hosts $days $authority.Cert | toJson | sha256sum }}
{{- $kept := lookup "v1" "Secret" $namespace (printf "%s-tls" $name) }}
{{- $files := $kept.data }}
{{- if ne (dig "metadata" "annotations" "lockstep/issued-for" "" $kept) $issuedFor }}
{{- $issued := genSignedCert "Lockstep node" (list "127.0.0.1") $hosts $days $authority }}
{{- $files = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $issued.Cert) "tls.key" (b64enc $issued.Key) }}
{{- end }}
# No pod mounts this one. It outlasts the release, as the data does, because clients trust it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-authority
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $authority.Cert }}
  tls.key: {{ b64enc $authority.Key }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-tls
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
  annotations:
    lockstep/issued-for: {{ quote $issuedFor }}
type: kubernetes.io/tls
data:
  {{- toYaml $files | nindent 2 }}
{{- end }}
