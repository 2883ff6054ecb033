{{- include "lockstep.fillDefaults" . }}
{{- $backup := .Values.backup }}
{{- if $backup.enabled }}
{{- $name := include "lockstep.name" . }}
{{- $certified := and .Values.security.enabled (not $backup.tokenSecret) }}
{{- if and $certified .Values.security.existingSecret }}
{{- fail "With security.existingSecret, backup.tokenSecret must name a Secret whose key token may read the topics and groups." }}
{{- end }}
{{- $claim := $backup.existingClaim | default (printf "%s-backups" $name) }}
{{- $volume := dict "persistentVolumeClaim" (dict "claimName" $claim) }}
{{- $directory := printf "/backups/%s" $name }}
{{- $deadline := mul 3600 $backup.deadlineHours }}
{{- if not $backup.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $claim }}
  # Without the release's labels, so that deleting the data by those leaves the backups.
  labels:
    {{- merge (dict "app.kubernetes.io/name" "lockstep-backups") (.Values.commonLabels | default dict) | toYaml | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  {{- with $backup.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $backup.storage.size }}
{{- end }}

{{- /* Mounting the claim also binds it, without which `helm --wait` and Argo CD would wait for the first backup. */}}
{{- $steps := list (printf "mkdir -p %s" $directory) }}
{{- $access := dict "volumes" dict }}
{{- if $certified }}
{{- $access = include "lockstep.jobAccess" (list . "admin" "") | fromYaml }}
{{- $grant := "lockstep access grant lockstep-backup read --timeout 10m" }}
{{- $steps = append $steps (printf "%s --group '' --prefix" $grant) }}
{{- range $backup.topics }}
{{- $steps = append $steps (printf "%s --topic=%s" $grant (replace "'" "'\\''" . | squote)) }}
{{- else }}
{{- $steps = append $steps (printf "%s --topic '' --prefix" $grant) }}
{{- end }}
{{- end }}
---
{{ include "lockstep.setupJob" (dict "root" . "component" "backup-setup" "command" (list "sh" "-ec" (join "\n" $steps)) "env" $access.env "volumes" (set $access.volumes "backups" $volume)) }}

{{- $access = include "lockstep.jobAccess" (list . "backup" $backup.tokenSecret) | fromYaml }}
{{- $command := list "sh" "-c" (.Files.Get "files/backup.sh") "backup" $directory (toString (int $backup.keep)) (toString $deadline) "--timeout=5m" }}
{{- range $backup.topics }}
{{- $command = append $command (printf "--topic=%s" .) }}
{{- end }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "lockstep.jobName" (list . "backup") }}
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
spec:
  schedule: {{ quote $backup.schedule }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    metadata:
      labels:
        {{- include "lockstep.labels" $ | nindent 8 }}
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: {{ $deadline }}
      template:
        {{- include "lockstep.jobPod" (dict "root" . "component" "backup" "command" $command "env" $access.env "volumes" (set $access.volumes "backups" $volume)) | nindent 8 }}
{{- end }}
