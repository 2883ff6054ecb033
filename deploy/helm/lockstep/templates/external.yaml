{{- if .Values.external.domain }}
{{- range $i := until (int .Values.replicas) }}
{{- $pod := printf "%s-%d" (include "lockstep.name" $) $i }}
{{- $hostname := dict "external-dns.alpha.kubernetes.io/hostname" (printf "%s.%s" $pod $.Values.external.domain) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $pod }}
  labels:
    {{- include "lockstep.labels" $ | nindent 4 }}
  annotations:
    {{- merge $hostname $.Values.external.annotations | toYaml | nindent 4 }}
spec:
  type: LoadBalancer
  # A pod that is catching up on some partitions may already lead others.
  publishNotReadyAddresses: true
  {{- with $.Values.external.sourceRanges }}
  loadBalancerSourceRanges:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    statefulset.kubernetes.io/pod-name: {{ $pod }}
  ports:
    - name: grpc
      port: 9401
    - name: kafka-external
      port: 9094
{{- end }}
{{- end }}
