{{- /* Who issues the certificates: chart, cert-manager, user, or nobody. */ -}}
{{- define "lockstep.issuer" -}}
{{- $security := .Values.security -}}
{{- if not $security.enabled -}}
nobody
{{- else if and $security.existingSecret $security.certManager.enabled -}}
{{- fail "Set security.existingSecret or security.certManager.enabled, not both." -}}
{{- else if $security.existingSecret -}}
user
{{- else if $security.certManager.enabled -}}
cert-manager
{{- else -}}
chart
{{- end -}}
{{- end -}}

{{- /* The pods that are provided for. With some to spare, scaling seldom changes the pod template. */ -}}
{{- define "lockstep.podSlots" -}}
{{- mul 16 (div (add .Values.replicas 15) 16) -}}
{{- end -}}

{{- /* The names in a pod's certificate, where {pod} stands for its own. */ -}}
{{- define "lockstep.dnsNames" -}}
{{- $name := include "lockstep.name" . -}}
{{- $namespace := .Release.Namespace -}}
- "{pod}.node.lockstep.internal"
- "{pod}.{{ $name }}-nodes.{{ $namespace }}.svc.{{ .Values.clusterDomain }}"
- {{ $name }}.{{ $namespace }}.svc.{{ .Values.clusterDomain }}
- {{ $name }}.{{ $namespace }}.svc
- {{ $name }}.{{ $namespace }}
- {{ $name }}
- localhost
{{- with .Values.external.domain }}
{{- /* Clients may bootstrap from a name that leads to any pod. */}}
- "*.{{ . }}"
{{- end }}
{{- end -}}

{{- /* Takes the root, and admin, metrics or backup. The Secret has ca.crt, and unless it is the user's, that caller's certificate. */ -}}
{{- define "lockstep.clientSecret" -}}
{{- $root := first . -}}
{{ $root.Values.security.existingSecret | default (printf "%s-%s-tls" (include "lockstep.name" $root) (last .)) }}
{{- end -}}

{{- /*
A StatefulSet gives every pod the same volumes, and a subPath never sees a renewal. So only a small
container mounts all pods' keys, and copies its pod's own to where the node reads them.
*/ -}}
{{- define "lockstep.certificateVolumes" -}}
{{- $name := include "lockstep.name" . -}}
- name: tls
  emptyDir:
    medium: Memory
- name: issued
  projected:
    # 0440
    defaultMode: 288
    sources:
      {{- if eq (include "lockstep.issuer" .) "cert-manager" }}
      {{- range $i := until (include "lockstep.podSlots" . | int) }}
      {{- $pod := printf "%s-%d" $name $i }}
      - secret:
          name: {{ $pod }}-tls
          optional: true
          items: [{key: tls.crt, path: {{ $pod }}.crt}, {key: tls.key, path: {{ $pod }}.key}, {key: ca.crt, path: {{ $pod }}.ca}]
      {{- end }}
      {{- else }}
      - secret:
          name: {{ .Values.security.existingSecret | default (printf "%s-pods-tls" $name) | quote }}
      {{- end }}
      - configMap:
          name: {{ $name }}-extra-authorities
          optional: true
{{- end -}}

{{- /* Takes the root, the container's name, and once or always. */ -}}
{{- define "lockstep.certificateCopier" -}}
{{- $root := first . -}}
- name: {{ index . 1 }}
  {{- include "lockstep.containerBasics" $root | nindent 2 }}
  command:
    - sh
    - -c
    - {{ $root.Files.Get "files/copy-certificate.sh" | toYaml | indent 4 | trim }}
    - copy-certificate
    - /issued
    - /tls
    - $(POD)
    - {{ last . }}
  env:
    - name: POD
      valueFrom:
        fieldRef:
          fieldPath: metadata.name
  resources:
    {{- $root.Values.certificateCopier.resources | default (dict "requests" (dict "cpu" "10m" "memory" "32Mi") "limits" (dict "memory" "32Mi")) | toYaml | nindent 4 }}
  volumeMounts:
    - name: issued
      mountPath: /issued
      readOnly: true
    - name: tls
      mountPath: /tls
{{- end -}}
