{{- /*
Helm 3 cannot roll back to an object that exists but is not in the current revision. So the upgrade
from 0.1.0 repeats that chart's two Secrets unchanged. Without a cluster this renders nothing, and
the certificate Job's annotations are what keeps them.
*/ -}}
{{- $name := include "lockstep.name" . }}
{{- $volumes := lookup "apps/v1" "StatefulSet" .Release.Namespace $name | dig "spec" "template" "spec" "volumes" list }}
{{- range $volumes }}
{{- if eq (dig "secret" "secretName" "" .) (printf "%s-tls" $name) }}
{{- range $suffix := list "authority" "tls" }}
{{- $kept := lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" $name $suffix) }}
{{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $kept) $.Release.Name }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $kept.metadata.name }}
  labels:
    {{- include "lockstep.labels" $ | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
type: {{ $kept.type }}
data:
  {{- toYaml $kept.data | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
