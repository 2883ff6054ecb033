{{- include "lockstep.fillDefaults" . -}}
{{- $scheme := ternary "https" "http" .Values.security.enabled -}}
{{- $annotations := merge (deepCopy .Values.podAnnotations) (dict "kubectl.kubernetes.io/default-container" "lockstep") -}}
{{- if and .Values.scrapeAnnotations (not .Values.security.enabled) -}}
{{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/scheme" $scheme "prometheus.io/port" "9421" "prometheus.io/path" "/metrics") -}}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "lockstep.name" . }}
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "lockstep.name" . }}-nodes
  replicas: {{ .Values.replicas }}
  # No pod is ready without the others, so starting them in order would never end.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "lockstep.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lockstep.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: {{ include "lockstep.serviceAccount" . | quote }}
      automountServiceAccountToken: {{ .Values.serviceAccount.automount }}
      # Transferring leadership takes up to 10 s, and then the stores are closed.
      terminationGracePeriodSeconds: 60
      {{- include "lockstep.podBasics" . | nindent 6 }}
      topologySpreadConstraints:
        {{- include "lockstep.spread" . | nindent 8 }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.security.enabled }}
      initContainers:
        {{- include "lockstep.certificateCopier" (list . "first-certificate" "once") | nindent 8 }}
      {{- end }}
      containers:
        - name: lockstep
          {{- include "lockstep.containerBasics" . | nindent 10 }}
          env:
            {{- include "lockstep.environment" . | nindent 12 }}
            {{- if .Values.extraEnv }}
            {{- include "lockstep.extraEnvironment" . | nindent 12 }}
            {{- end }}
          {{- with .Values.extraEnvFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: grpc
              containerPort: 9401
            - name: kafka
              containerPort: 9092
            {{- if .Values.external.domain }}
            - name: kafka-external
              containerPort: 9094
            {{- end }}
            - name: peer
              containerPort: 9411
            - name: http
              containerPort: 9421
          startupProbe:
            httpGet:
              path: /healthz
              port: http
              scheme: {{ upper $scheme }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            {{- if .Values.security.enabled }}
            # Java's HTTPS server looks up each caller's name, so an outage of DNS would restart every pod.
            tcpSocket:
              port: http
            {{- else }}
            httpGet:
              path: /healthz
              port: http
            {{- end }}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
              scheme: {{ upper $scheme }}
            periodSeconds: 2
            timeoutSeconds: 2
            # Lets leadership return to a restarted pod before an upgrade stops the next. Before
            # 1.34, Kubernetes ignores minReadySeconds when pods are managed in parallel.
            successThreshold: 7
          resources:
            {{- include "lockstep.resources" . | nindent 12 }}
          volumeMounts:
            - name: data
              mountPath: /var/lib/lockstep
            - name: tmp
              mountPath: /tmp
            {{- if .Values.security.enabled }}
            - name: tls
              mountPath: /etc/lockstep/tls
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- if .Values.security.enabled }}
        {{- include "lockstep.certificateCopier" (list . "next-certificates" "always") | nindent 8 }}
        {{- end }}
      volumes:
        {{- if .Values.security.enabled }}
        {{- include "lockstep.certificateVolumes" . | nindent 8 }}
        {{- end }}
        # The compressors unpack their native libraries here.
        - name: tmp
          emptyDir: {}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
