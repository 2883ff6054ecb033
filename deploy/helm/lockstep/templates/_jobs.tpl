{{- /*
The pod template of a job. Takes a dict:
  root, component, command
  restartPolicy, unless it is Never
  account   a service account whose token it needs, if any
  env       variables by name
  volumes   their sources by name. Each is mounted at /NAME.
*/ -}}
{{- define "lockstep.jobPod" -}}
{{- $values := .root.Values -}}
{{- $volumes := merge (dict "tmp" (dict "emptyDir" dict)) (.volumes | default dict) -}}
{{- $own := set (include "lockstep.jobSelector" .root | fromYaml) "app.kubernetes.io/component" .component -}}
metadata:
  labels:
    {{- merge $own ($values.podLabels | default dict) ($values.commonLabels | default dict) | toYaml | nindent 4 }}
  {{- with $values.jobs.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  restartPolicy: {{ .restartPolicy | default "Never" }}
  serviceAccountName: {{ .account | default (include "lockstep.serviceAccount" .root) | quote }}
  automountServiceAccountToken: {{ hasKey . "account" }}
  {{- include "lockstep.podBasics" .root | nindent 2 }}
  containers:
    - name: {{ .component }}
      {{- include "lockstep.containerBasics" .root | nindent 6 }}
      command:
        {{- toYaml .command | nindent 8 }}
      {{- with .env }}
      env:
        {{- range $name, $value := . }}
        - name: {{ $name }}
          value: {{ quote $value }}
        {{- end }}
      {{- end }}
      resources:
        {{- $values.jobs.resources | default (dict "requests" (dict "cpu" "100m" "memory" "512Mi") "limits" (dict "memory" "512Mi")) | toYaml | nindent 8 }}
      volumeMounts:
        {{- range $name, $_ := $volumes }}
        - name: {{ $name }}
          mountPath: /{{ $name }}
        {{- end }}
  volumes:
    {{- range $name, $source := $volumes }}
    - name: {{ $name }}
      {{- toYaml $source | nindent 6 }}
    {{- end }}
{{- end -}}

{{- /* Takes the root, admin or backup, and a token's Secret or "". Gives the `env` and `volumes` with which a job calls the cluster. */ -}}
{{- define "lockstep.jobAccess" -}}
{{- $root := first . -}}
env:
  LOCKSTEP_SERVERS: {{ include "lockstep.name" $root }}.{{ $root.Release.Namespace }}.svc.{{ $root.Values.clusterDomain }}:9401
  LOCKSTEP_JAVA_OPTS: -XX:MaxRAMPercentage=40
  {{- if not $root.Values.security.enabled }}
volumes: {}
  {{- else }}
  LOCKSTEP_TLS_CA: /credentials/ca.crt
  {{- if last . }}
  LOCKSTEP_TOKEN_FILE: /credentials/token
  {{- else }}
  LOCKSTEP_TLS_CERT: /credentials/tls.crt
  LOCKSTEP_TLS_KEY: /credentials/tls.key
  {{- end }}
volumes:
  credentials:
    projected:
      defaultMode: 288
      sources:
        - secret:
            name: {{ include "lockstep.clientSecret" (initial .) | quote }}
            {{- with last . }}
            items: [{key: ca.crt, path: ca.crt}]
        - secret:
            name: {{ quote . }}
            items: [{key: token, path: token}]
            {{- end }}
  {{- end }}
{{- end -}}

{{- /*
A Job that runs once for each pod template, since that cannot change. It is no hook, because it
waits for the cluster, and Helm would wait with it. Takes what jobPod does.
*/ -}}
{{- define "lockstep.setupJob" -}}
{{- $pod := include "lockstep.jobPod" (set . "restartPolicy" "OnFailure") -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "lockstep.jobName" (list .root (printf "%s-%s" .component (sha256sum $pod | trunc 8))) }}
  labels:
    {{- include "lockstep.labels" .root | nindent 4 }}
spec:
  backoffLimit: 1000
  template:
    {{- $pod | nindent 4 }}
{{- end -}}

{{- /* Takes the root and a component. Lets that job reach the API server, whose address no selector gives. */ -}}
{{- define "lockstep.apiServerPolicy" -}}
podSelector:
  matchLabels:
    {{- include "lockstep.jobSelector" (first .) | nindent 4 }}
    app.kubernetes.io/component: {{ last . }}
policyTypes: [Ingress, Egress]
egress:
  - ports: [{port: 443}, {port: 6443}, {port: 8443}]
  {{- with (first .).Values.networkPolicy.extraEgress }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}
