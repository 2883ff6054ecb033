{{- include "lockstep.fillDefaults" . }}
{{- $restore := .Values.restore }}
{{- if $restore.existingClaim }}
{{- if and .Values.security.enabled .Values.security.existingSecret (not $restore.tokenSecret) }}
{{- fail "With security.existingSecret, restore.tokenSecret must name a Secret whose key token may restore." }}
{{- end }}
{{- $access := include "lockstep.jobAccess" (list . "admin" $restore.tokenSecret) | fromYaml }}
{{- $volumes := set $access.volumes "backups" (dict "persistentVolumeClaim" (dict "claimName" $restore.existingClaim)) }}
{{- $path := printf "/backups/%s" ($restore.path | default (include "lockstep.name" .)) }}
{{- $command := concat (list "sh" "-c" (.Files.Get "files/restore.sh") "restore" $path "--timeout=5m") ($restore.options | default list) }}
# Only a template for `kubectl create job --from`, so that no upgrade starts a restore.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "lockstep.jobName" (list . "restore") }}
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    metadata:
      labels:
        {{- include "lockstep.labels" $ | nindent 8 }}
    spec:
      backoffLimit: 2
      template:
        {{- include "lockstep.jobPod" (dict "root" . "component" "restore" "command" $command "env" $access.env "volumes" $volumes) | nindent 8 }}
{{- end }}
