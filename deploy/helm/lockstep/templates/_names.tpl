{{- define "lockstep.name" -}}
{{- $name := contains "lockstep" .Release.Name | ternary .Release.Name (printf "%s-lockstep" .Release.Name) -}}
{{- /* Kubernetes adds 11 characters to make a label of at most 63. */ -}}
{{- if gt (len $name) 52 -}}
{{- fail (printf "The name %s is over 52 characters. Choose a shorter release name." $name) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{- /* Takes the root and a suffix. A CronJob's name has at most 52 characters. */ -}}
{{- define "lockstep.jobName" -}}
{{- $name := include "lockstep.name" (first .) -}}
{{- $room := sub 51 (len (last .)) | int -}}
{{- if gt (len $name) $room -}}
{{- $name = printf "%s%s" (trunc (sub $room 6 | int) $name) (sha256sum $name | trunc 6) -}}
{{- end -}}
{{ $name }}-{{ last . }}
{{- end -}}

{{- define "lockstep.selector" -}}
app.kubernetes.io/name: lockstep
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- /* Their name differs from the nodes', so that no Service or disruption budget selects them. */ -}}
{{- define "lockstep.jobSelector" -}}
app.kubernetes.io/name: lockstep-job
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- /* Takes the root and further labels, which cannot replace those of the selector. */ -}}
{{- define "lockstep.labelsWith" -}}
{{- $root := first . -}}
{{- merge (include "lockstep.selector" $root | fromYaml) (last . | default dict) ($root.Values.commonLabels | default dict) | toYaml -}}
{{- end -}}

{{- define "lockstep.labels" -}}
{{- include "lockstep.labelsWith" (list . dict) -}}
{{- end -}}

{{- /* The pod fills in its namespace, so that the plain manifests work in any. */ -}}
{{- define "lockstep.podDomain" -}}
{{ include "lockstep.name" . }}-nodes.$(POD_NAMESPACE).svc.{{ .Values.clusterDomain }}
{{- end -}}

{{- define "lockstep.serviceAccount" -}}
{{- $account := .Values.serviceAccount -}}
{{ $account.name | default (ternary (include "lockstep.name" .) "default" $account.create) }}
{{- end -}}
