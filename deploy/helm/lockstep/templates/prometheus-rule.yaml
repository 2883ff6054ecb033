{{- include "lockstep.fillDefaults" . }}
{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "lockstep.name" . }}
  labels:
    {{- include "lockstep.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  groups:
    {{- (.Files.Get "files/alerts.yaml" | fromYaml).groups | required "The chart lacks files/alerts.yaml." | toYaml | nindent 4 }}
    {{- if .Values.backup.enabled }}
    {{- $job := include "lockstep.jobName" (list . "backup") }}
    {{- $series := printf "{namespace=%q, cronjob=%q}" .Release.Namespace $job }}
    - name: lockstep-backup
      rules:
        # These series are kube-state-metrics'. The first is absent until a backup succeeds.
        - alert: LockstepBackupLate
          expr: >-
            time() - max by (namespace, cronjob) (kube_cronjob_status_last_successful_time{{ $series }}
            or kube_cronjob_created{{ $series }}) > {{ int .Values.backup.alertAfterHours }} * 3600
          labels: {severity: warning}
          annotations:
            summary: The CronJob {{ $job }} has had no success for over {{ int .Values.backup.alertAfterHours }} hours.
            runbook: Read the log of its last Job. The volume may be full, or a partition may have no leader.
    {{- end }}
{{- end }}
