{{- /* A quantity of Kubernetes, such as 2Gi or 500m, in thousandths. */ -}}
{{- define "lockstep.thousandths" -}}
{{- $text := kindIs "string" . | ternary . (toJson .) -}}
{{- $number := regexFind "^[0-9.]+([eE][0-9]+)?" $text -}}
{{- $units := dict "m" 0.001 "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $unit := trimPrefix $number $text -}}
{{- if not (and $number (hasKey $units $unit)) -}}
{{- fail (printf "%s is not a quantity, such as 2Gi or 500m." $text) -}}
{{- end -}}
{{- mulf (float64 $number) (get $units $unit) 1000 | int64 -}}
{{- end -}}

{{- define "lockstep.memorySum" -}}
{{- add .heapMiB .directMiB .storageMiB .otherMiB -}}
{{- end -}}

{{- /* The values under `memory`, shrunk if they would not fit the container's limit. */ -}}
{{- define "lockstep.memory" -}}
{{- $memory := deepCopy .Values.memory -}}
{{- $sum := include "lockstep.memorySum" $memory | int -}}
{{- with dig "limits" "memory" "" .Values.resources -}}
{{- $limit := div (include "lockstep.thousandths" .) 1048576000 -}}
{{- if lt $limit 512 -}}
{{- fail (printf "resources.limits.memory is %v, and a node needs at least 512Mi." .) -}}
{{- else if lt $limit $sum -}}
{{- $left := sub $limit (max 256 (div (mul $memory.otherMiB $limit) $sum)) -}}
{{- range $part := list "heapMiB" "directMiB" "storageMiB" -}}
{{- $_ := set $memory $part (max 16 (div (mul (get $memory $part) $left) (sub $sum $memory.otherMiB))) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toYaml $memory -}}
{{- end -}}

{{- /* What `resources` leaves out is filled in, so that no request exceeds its limit. */ -}}
{{- define "lockstep.resources" -}}
{{- $resources := deepCopy .Values.resources -}}
{{- $requests := $resources.requests | default dict -}}
{{- $limits := $resources.limits | default dict -}}
{{- $sum := printf "%sMi" (include "lockstep.memorySum" .Values.memory) -}}
{{- $memory := $limits.memory | default $sum -}}
{{- if and $requests.memory (gt (include "lockstep.thousandths" ($requests.memory | default 0) | int64) (include "lockstep.thousandths" $memory | int64)) -}}
{{- $memory = $requests.memory -}}
{{- end -}}
{{- $cpu := toString .Values.cpu -}}
{{- if and $limits.cpu (gt (include "lockstep.thousandths" $cpu | int64) (include "lockstep.thousandths" ($limits.cpu | default 0) | int64)) -}}
{{- $cpu = $limits.cpu -}}
{{- end -}}
{{- include "lockstep.fill" (list $resources (dict "requests" (dict "cpu" $cpu "memory" $memory) "limits" (dict "memory" $memory))) -}}
{{- toYaml $resources -}}
{{- end -}}
