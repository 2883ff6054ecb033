{{- /*
`helm upgrade --reuse-values` does not read the new chart's values.yaml. So the values that 0.1.0
lacked have their defaults here too, unless those are empty. deploy/check.sh compares the two.
*/ -}}
{{- define "lockstep.defaults" -}}
security:
  certManager: {enabled: false}
resources: {}
serviceMonitor: {}
podMonitor: {}
prometheusRule: {}
dashboard: {}
networkPolicy: {}
backup:
  schedule: "0 2 * * *"
  keep: 7
  deadlineHours: 6
  alertAfterHours: 26
  storage: {size: 100Gi}
restore: {}
jobs: {}
certificateCopier: {}
serviceAccount: {create: true, automount: false}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{- /* Every template that reads one of those values begins with this. */ -}}
{{- define "lockstep.fillDefaults" -}}
{{- include "lockstep.fill" (list .Values (include "lockstep.defaults" . | fromYaml)) -}}
{{- end -}}

{{- /* Gives the first map the keys of the second that it lacks. Unlike `merge`, it keeps false, 0 and null. */ -}}
{{- define "lockstep.fill" -}}
{{- $values := first . -}}
{{- range $key, $default := last . -}}
{{- if not (hasKey $values $key) -}}
{{- $_ := set $values $key $default -}}
{{- else if and (kindIs "map" $default) (kindIs "map" (get $values $key)) -}}
{{- include "lockstep.fill" (list (get $values $key) $default) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "lockstep.withoutNulls" -}}
{{- $kept := dict -}}
{{- range $key, $value := . -}}
{{- if not (kindIs "invalid" $value) -}}
{{- $_ := set $kept $key $value -}}
{{- end -}}
{{- end -}}
{{- toYaml $kept -}}
{{- end -}}
