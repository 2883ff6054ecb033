{{- $memory := .Values.memory -}}
{{- $memoryLimit := add $memory.heapMiB $memory.directMiB $memory.storageMiB $memory.otherMiB -}}
{{- $scheme := ternary "https" "http" .Values.security.enabled -}}
{{- $annotations := deepCopy .Values.podAnnotations -}}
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
      {{- include "lockstep.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lockstep.labels" . | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      # Their variables would begin with LOCKSTEP_, as settings do.
      enableServiceLinks: false
      # Transferring leadership takes up to 10 s, and then the stores are closed.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        # Pods share a machine only where there are fewer machines than pods.
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels:
              {{- include "lockstep.labels" . | nindent 14 }}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "lockstep.labels" . | nindent 14 }}
      {{- range $key, $value := pick .Values "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: lockstep
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            {{- include "lockstep.environment" . | nindent 12 }}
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
            httpGet:
              path: /healthz
              port: http
              scheme: {{ upper $scheme }}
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
            requests:
              cpu: {{ .Values.cpu | quote }}
              memory: {{ $memoryLimit }}Mi
            limits:
              memory: {{ $memoryLimit }}Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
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
      volumes:
        {{- if .Values.security.enabled }}
        - name: tls
          secret:
            secretName: {{ include "lockstep.tlsSecret" . | quote }}
            # 0440
            defaultMode: 288
        {{- end }}
        # The compressors unpack their native libraries here.
        - name: tmp
          emptyDir: {}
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
