{{- define "lockstep.seeds" -}}
{{- if lt (int .Values.replicas) (int .Values.seeds) -}}
{{- fail (printf "replicas is %v, below seeds (%v). A cluster needs all of its seeds to form." .Values.replicas .Values.seeds) -}}
{{- end -}}
{{- range $i := until (int .Values.seeds) -}}
{{ if $i }},{{ end }}{{ include "lockstep.name" $ }}-{{ $i }}.{{ include "lockstep.podDomain" $ }}:9411
{{- end -}}
{{- end -}}

{{- /* Nothing here depends on `replicas`, so that scaling restarts no pod. */ -}}
{{- define "lockstep.environment" -}}
{{- $memory := include "lockstep.memory" . | fromYaml -}}
{{- $domain := include "lockstep.podDomain" . -}}
{{- $kafkaListen := "0.0.0.0:9092" -}}
{{- $kafkaAdvertise := printf "$(LOCKSTEP_ID).%s:9092" $domain -}}
{{- with .Values.external.domain -}}
{{- $kafkaListen = printf "%s,0.0.0.0:9094" $kafkaListen -}}
{{- $kafkaAdvertise = printf "%s,$(LOCKSTEP_ID).%s:9094" $kafkaAdvertise . -}}
{{- end -}}
{{- $fixed := dict
  "kafka-listen" $kafkaListen
  "kafka-advertise" $kafkaAdvertise
  "listen" "0.0.0.0:9401"
  "advertise" (printf "$(LOCKSTEP_ID).%s:9401" (default $domain .Values.external.domain))
  "peer-listen" "0.0.0.0:9411"
  "peer-advertise" (printf "$(LOCKSTEP_ID).%s:9411" $domain)
  "http" "0.0.0.0:9421"
  "seeds" (include "lockstep.seeds" .)
  "storage-memory" (printf "%dMiB" (int $memory.storageMiB))
-}}
{{- $tls := dict "tls-ca" "/etc/lockstep/tls/ca.crt" "tls-cert" "/etc/lockstep/tls/tls.crt" "tls-key" "/etc/lockstep/tls/tls.key" -}}
{{- $fixed = merge $fixed (ternary $tls (dict "insecure" "true") .Values.security.enabled) -}}
{{- range $key := concat (keys $fixed $tls) (list "id" "rack" "data" "insecure") -}}
{{- if hasKey $.Values.settings $key -}}
{{- fail (printf "The chart sets %s itself. Remove it from settings." $key) -}}
{{- end -}}
{{- end -}}
{{- /* Records in flight come to several budgets, on the heap and in direct buffers alike. */ -}}
{{- $defaults := dict "memory-budget" (printf "%dMiB" (max 16 (min 256 (div $memory.heapMiB 4) (div $memory.directMiB 4)))) -}}
- name: POD_NAMESPACE
  valueFrom:
    fieldRef:
      fieldPath: metadata.namespace
- name: LOCKSTEP_ID
  valueFrom:
    fieldRef:
      fieldPath: metadata.name
- name: LOCKSTEP_RACK
  valueFrom:
    fieldRef:
      fieldPath: metadata.labels['{{ .Values.rackLabel }}']
{{- range $key, $value := merge $fixed (deepCopy .Values.settings) $defaults }}
- name: LOCKSTEP_{{ $key | upper | replace "-" "_" }}
  {{- /* A large number would otherwise be written with an exponent. */}}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
# In a small container the JVM would choose the serial collector, whose pauses start elections.
- name: LOCKSTEP_JAVA_OPTS
  value: {{ printf "-XX:+UseG1GC -Xmx%dm -XX:MaxDirectMemorySize=%dm %s" (int $memory.heapMiB) (int $memory.directMiB) .Values.javaOptions | trim | quote }}
# For commands run with `kubectl exec`, which authenticate with the node's certificate.
- name: LOCKSTEP_SERVERS
  value: $(LOCKSTEP_ID).{{ $domain }}:9401
{{- end -}}

{{- define "lockstep.extraEnvironment" -}}
{{- $own := dict -}}
{{- range include "lockstep.environment" . | fromYamlArray -}}
{{- $_ := set $own .name true -}}
{{- end -}}
{{- range .Values.extraEnv -}}
{{- if hasKey $own .name -}}
{{- fail (printf "The chart sets %s itself. Remove it from extraEnv, and see settings and javaOptions." .name) -}}
{{- end -}}
{{- end -}}
{{- toYaml .Values.extraEnv -}}
{{- end -}}
