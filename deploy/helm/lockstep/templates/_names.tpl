{{- define "lockstep.name" -}}
{{- $name := contains "lockstep" .Release.Name | ternary .Release.Name (printf "%s-lockstep" .Release.Name) -}}
{{- /* Kubernetes adds 11 characters to make a label of at most 63. */ -}}
{{- if gt (len $name) 52 -}}
{{- fail (printf "The name %s is over 52 characters. Choose a shorter release name." $name) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{- define "lockstep.labels" -}}
app.kubernetes.io/name: lockstep
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- /* The pod fills in its namespace, so that the plain manifests work in any. */ -}}
{{- define "lockstep.podDomain" -}}
{{ include "lockstep.name" . }}-nodes.$(POD_NAMESPACE).svc.{{ .Values.clusterDomain }}
{{- end -}}

{{- define "lockstep.tlsSecret" -}}
{{ .Values.security.existingSecret | default (printf "%s-tls" (include "lockstep.name" .)) }}
{{- end -}}
