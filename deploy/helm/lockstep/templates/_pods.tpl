{{- /* What the pods of nodes and of jobs have in common. */ -}}
{{- define "lockstep.podBasics" -}}
# Their variables would begin with LOCKSTEP_, as settings do.
enableServiceLinks: false
securityContext:
  {{- include "lockstep.withoutNulls" .Values.podSecurityContext | nindent 2 }}
{{- range $key, $value := pick .Values "nodeSelector" "priorityClassName" "tolerations" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end -}}

{{- define "lockstep.containerBasics" -}}
{{- $image := .Values.image -}}
{{- if $image.digest -}}
image: "{{ $image.repository }}@{{ $image.digest }}"
{{- else -}}
image: "{{ $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}"
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  {{- include "lockstep.withoutNulls" .Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{- /* By default, pods share a machine only where there are fewer machines than pods. */ -}}
{{- define "lockstep.spread" -}}
{{- $constraints := .Values.topologySpreadConstraints | default (list
  (dict "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "DoNotSchedule" "nodeTaintsPolicy" "Honor")
  (dict "topologyKey" "topology.kubernetes.io/zone" "whenUnsatisfiable" "ScheduleAnyway")
) | deepCopy -}}
{{- range $constraints -}}
{{- if not .labelSelector -}}
{{- $_ := set . "labelSelector" (dict "matchLabels" (include "lockstep.selector" $ | fromYaml)) -}}
{{- end -}}
{{- $_ := set . "maxSkew" (.maxSkew | default 1) -}}
{{- end -}}
{{- toYaml $constraints -}}
{{- end -}}
