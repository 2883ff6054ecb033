{{- /*
Nothing here is random, so that every rendering is the same. A hook makes what is
missing before the pods start or change, and a CronJob renews it.
*/ -}}
{{- include "lockstep.fillDefaults" . }}
{{- $name := include "lockstep.name" . }}
{{- $issuer := include "lockstep.issuer" . }}
{{- $days := int .Values.security.certificateDays }}
{{- $command := list "/opt/java/bin/java" "-XX:TieredStopAtLevel=1" "-cp" "/opt/lockstep/lib/lockstep-cli.jar" "dev.lockstep.cli.kubernetes.CertificateJob" (printf "--name=%s" $name) }}
{{- range $key, $value := include "lockstep.labels" . | fromYaml }}
{{- $command = append $command (printf "--label=%s=%s" $key $value) }}
{{- end }}
{{- $issued := list (printf "%s-pods-tls" $name) (printf "%s-admin-tls" $name) (printf "%s-metrics-tls" $name) (printf "%s-backup-tls" $name) }}
{{- $authority := printf "%s-authority" $name }}

{{- $jobs := list }}
{{- if eq $issuer "chart" }}
{{- $command = concat $command (list (printf "--pods=%s" (include "lockstep.podSlots" .)) (printf "--days=%d" $days)) }}
{{- range include "lockstep.dnsNames" . | fromYamlArray }}
{{- $command = append $command (printf "--dns-name=%v" .) }}
{{- end }}
{{- $jobs = list "certificates" "renewal" }}
{{- else if and (eq $issuer "cert-manager") (not .Values.security.certManager.issuerRef) }}
{{- $jobs = list "certificates" }}
{{- end }}

{{- /* Where Helm can see the cluster: pods that run with TLS would not trust a new authority. */}}
{{- if $jobs }}
{{- range lookup "apps/v1" "StatefulSet" .Release.Namespace $name | dig "spec" "template" "spec" "containers" list }}
{{- if and (eq (dig "readinessProbe" "httpGet" "scheme" "" .) "HTTPS") (not (lookup "v1" "Secret" $.Release.Namespace $authority)) }}
{{- fail (printf "The pods run with TLS, and would not trust a new CA. Keep security.existingSecret or the issuerRef set, or put their CA in the Secret %s." $authority) }}
{{- end }}
{{- end }}
{{- end }}

{{- range $component := $jobs }}
{{- $hook := eq $component "certificates" }}
{{- $account := include "lockstep.jobName" (list $ $component) }}
{{- $metadata := dict "name" $account "labels" (include "lockstep.labels" $ | fromYaml) }}
{{- if $hook }}
{{- $_ := set $metadata "annotations" (dict "helm.sh/hook" "pre-install,pre-upgrade,pre-rollback" "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded") }}
{{- end }}
{{- $pod := include "lockstep.jobPod" (dict "root" $ "component" $component "account" $account "command" (ternary (append $command "--create-authority") $command $hook)) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml $metadata | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ toJson $issued }}
    verbs: {{ eq $issuer "chart" | ternary "[get, create, patch]" "[get]" }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $authority }}]
    verbs: {{ ternary "[get, create, patch]" "[get]" $hook }}
  {{- if $hook }}
  # The chart of 0.1.0 made this one, and Helm would delete it under the old pods.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-tls]
    verbs: [get, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $account }}
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ quote $.Release.Namespace }}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- include "lockstep.apiServerPolicy" (list $ $component) | nindent 2 }}
{{- end }}
---
apiVersion: batch/v1
{{- if $hook }}
{{- /* Where hooks are applied as plain objects, a Job cannot change, and so its name does. */}}
{{- $_ := set $metadata "name" (include "lockstep.jobName" (list $ (printf "certificates-%s" (sha256sum $pod | trunc 8)))) }}
{{- $_ := set $metadata.annotations "helm.sh/hook-weight" "0" }}
kind: Job
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 1800
  ttlSecondsAfterFinished: 3600
  template:
    {{- $pod | nindent 4 }}
{{- else }}
kind: CronJob
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  # Several tries must fit in the last third of a certificate's life.
  schedule: {{ lt $days 30 | ternary "17 * * * *" "17 3 * * *" | quote }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    metadata:
      labels:
        {{- include "lockstep.labels" $ | nindent 8 }}
    spec:
      backoffLimit: 3
      activeDeadlineSeconds: 1800
      template:
        {{- $pod | nindent 8 }}
{{- end }}
{{- end }}

{{- if and .Values.security.enabled .Values.security.extraAuthorities }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-extra-authorities
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
data:
  extra.ca: {{ quote .Values.security.extraAuthorities }}
{{- end }}
