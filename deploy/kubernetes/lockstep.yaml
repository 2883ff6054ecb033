# Rendered from the chart. Change that, and run: deploy/render.sh >deploy/kubernetes/lockstep.yaml
---
# Source: lockstep/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lockstep
  labels:
    app.kubernetes.io/instance: lockstep
    app.kubernetes.io/name: lockstep
spec:
  # However many pods there are, any two may be the quorum of some partition.
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: lockstep
      app.kubernetes.io/instance: "lockstep"
---
# Source: lockstep/templates/service-account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "lockstep"
  labels:
    app.kubernetes.io/instance: lockstep
    app.kubernetes.io/name: lockstep
automountServiceAccountToken: false
---
# Source: lockstep/templates/services.yaml
# Gives each pod a name that outlives its address.
apiVersion: v1
kind: Service
metadata:
  name: lockstep-nodes
  labels:
    app.kubernetes.io/component: nodes
    app.kubernetes.io/instance: lockstep
    app.kubernetes.io/name: lockstep
spec:
  clusterIP: None
  # Nodes must find each other in order to become ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: lockstep
    app.kubernetes.io/instance: "lockstep"
  ports:
    - name: grpc
      port: 9401
    - name: kafka
      port: 9092
    - name: peer
      port: 9411
    - name: http
      port: 9421
---
# Source: lockstep/templates/services.yaml
# Where clients start. They learn the pods' own names from whichever answers.
apiVersion: v1
kind: Service
metadata:
  name: lockstep
  labels:
    app.kubernetes.io/instance: lockstep
    app.kubernetes.io/name: lockstep
spec:
  selector:
    app.kubernetes.io/name: lockstep
    app.kubernetes.io/instance: "lockstep"
  ports:
    - name: grpc
      port: 9401
    - name: kafka
      port: 9092
    - name: http
      port: 9421
---
# Source: lockstep/templates/statefulset.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: lockstep
  labels:
    app.kubernetes.io/instance: lockstep
    app.kubernetes.io/name: lockstep
spec:
  serviceName: lockstep-nodes
  replicas: 3
  # No pod is ready without the others, so starting them in order would never end.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: lockstep
      app.kubernetes.io/instance: "lockstep"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: lockstep
        app.kubernetes.io/name: lockstep
      annotations:
        kubectl.kubernetes.io/default-container: lockstep
    spec:
      serviceAccountName: "lockstep"
      automountServiceAccountToken: false
      # Transferring leadership takes up to 10 s, and then the stores are closed.
      terminationGracePeriodSeconds: 60
      # Their variables would begin with LOCKSTEP_, as settings do.
      enableServiceLinks: false
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: lockstep
              app.kubernetes.io/name: lockstep
          maxSkew: 1
          nodeTaintsPolicy: Honor
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: lockstep
              app.kubernetes.io/name: lockstep
          maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
      initContainers:
        - name: first-certificate
          image: "lockstep:0.2.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          command:
            - sh
            - -c
            - |
              #!/bin/sh
              # Usage: copy-certificate.sh FROM TO POD once|always
              set -eu
              from=$1 to=$2 pod=$3
              trap 'exit 0' TERM
              # Leaves the file alone unless its text changes.
              put() {
                [ -n "$2" ] || return 1
                [ "$2" != "$(cat "$to/$1" 2>/dev/null)" ] || return 0
                (umask 027 && printf '%s\n' "$2" >"$to/.new") && mv "$to/.new" "$to/$1" && echo "Copied $1."
              }
              copy() {
                own=$pod
                [ -e "$from/$own.crt" ] || own=tls
                put ca.crt "$(sed '' "$from/ca.crt" "$from/$pod.ca" "$from/extra.ca" 2>/dev/null)" &&
                  put tls.key "$(cat "$from/$own.key" 2>/dev/null)" &&
                  put tls.crt "$(cat "$from/$own.crt" 2>/dev/null)"
              }
              while :; do
                if copy; then
                  [ "$4" = always ] || exit 0
                else
                  echo "Waiting for a CA, and a certificate and key for $pod."
                fi
                sleep 5 &
                wait
              done
            - copy-certificate
            - /issued
            - /tls
            - $(POD)
            - once
          env:
            - name: POD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          resources:
            limits:
              memory: 32Mi
            requests:
              cpu: 10m
              memory: 32Mi
          volumeMounts:
            - name: issued
              mountPath: /issued
              readOnly: true
            - name: tls
              mountPath: /tls
      containers:
        - name: lockstep
          image: "lockstep:0.2.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          env:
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
                  fieldPath: metadata.labels['topology.kubernetes.io/zone']
            - name: LOCKSTEP_ADVERTISE
              value: "$(LOCKSTEP_ID).lockstep-nodes.$(POD_NAMESPACE).svc.cluster.local:9401"
            - name: LOCKSTEP_HTTP
              value: "0.0.0.0:9421"
            - name: LOCKSTEP_KAFKA_ADVERTISE
              value: "$(LOCKSTEP_ID).lockstep-nodes.$(POD_NAMESPACE).svc.cluster.local:9092"
            - name: LOCKSTEP_KAFKA_LISTEN
              value: "0.0.0.0:9092"
            - name: LOCKSTEP_LISTEN
              value: "0.0.0.0:9401"
            - name: LOCKSTEP_MEMORY_BUDGET
              value: "128MiB"
            - name: LOCKSTEP_PEER_ADVERTISE
              value: "$(LOCKSTEP_ID).lockstep-nodes.$(POD_NAMESPACE).svc.cluster.local:9411"
            - name: LOCKSTEP_PEER_LISTEN
              value: "0.0.0.0:9411"
            - name: LOCKSTEP_SEEDS
              value: "lockstep-0.lockstep-nodes.$(POD_NAMESPACE).svc.cluster.local:9411,lockstep-1.lockstep-nodes.$(POD_NAMESPACE).svc.cluster.local:9411,lockstep-2.lockstep-nodes.$(POD_NAMESPACE).svc.cluster.local:9411"
            - name: LOCKSTEP_STORAGE_MEMORY
              value: "128MiB"
            - name: LOCKSTEP_TLS_CA
              value: "/etc/lockstep/tls/ca.crt"
            - name: LOCKSTEP_TLS_CERT
              value: "/etc/lockstep/tls/tls.crt"
            - name: LOCKSTEP_TLS_KEY
              value: "/etc/lockstep/tls/tls.key"
            # In a small container the JVM would choose the serial collector, whose pauses start elections.
            - name: LOCKSTEP_JAVA_OPTS
              value: "-XX:+UseG1GC -Xmx1024m -XX:MaxDirectMemorySize=512m"
            # For commands run with `kubectl exec`, which authenticate with the node's certificate.
            - name: LOCKSTEP_SERVERS
              value: $(LOCKSTEP_ID).lockstep-nodes.$(POD_NAMESPACE).svc.cluster.local:9401
          ports:
            - name: grpc
              containerPort: 9401
            - name: kafka
              containerPort: 9092
            - name: peer
              containerPort: 9411
            - name: http
              containerPort: 9421
          startupProbe:
            httpGet:
              path: /healthz
              port: http
              scheme: HTTPS
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            # Java's HTTPS server looks up each caller's name, so an outage of DNS would restart every pod.
            tcpSocket:
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
              scheme: HTTPS
            periodSeconds: 2
            timeoutSeconds: 2
            # Lets leadership return to a restarted pod before an upgrade stops the next. Before
            # 1.34, Kubernetes ignores minReadySeconds when pods are managed in parallel.
            successThreshold: 7
          resources:
            limits:
              memory: 2048Mi
            requests:
              cpu: "1"
              memory: 2048Mi
          volumeMounts:
            - name: data
              mountPath: /var/lib/lockstep
            - name: tmp
              mountPath: /tmp
            - name: tls
              mountPath: /etc/lockstep/tls
              readOnly: true
        - name: next-certificates
          image: "lockstep:0.2.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          command:
            - sh
            - -c
            - |
              #!/bin/sh
              # Usage: copy-certificate.sh FROM TO POD once|always
              set -eu
              from=$1 to=$2 pod=$3
              trap 'exit 0' TERM
              # Leaves the file alone unless its text changes.
              put() {
                [ -n "$2" ] || return 1
                [ "$2" != "$(cat "$to/$1" 2>/dev/null)" ] || return 0
                (umask 027 && printf '%s\n' "$2" >"$to/.new") && mv "$to/.new" "$to/$1" && echo "Copied $1."
              }
              copy() {
                own=$pod
                [ -e "$from/$own.crt" ] || own=tls
                put ca.crt "$(sed '' "$from/ca.crt" "$from/$pod.ca" "$from/extra.ca" 2>/dev/null)" &&
                  put tls.key "$(cat "$from/$own.key" 2>/dev/null)" &&
                  put tls.crt "$(cat "$from/$own.crt" 2>/dev/null)"
              }
              while :; do
                if copy; then
                  [ "$4" = always ] || exit 0
                else
                  echo "Waiting for a CA, and a certificate and key for $pod."
                fi
                sleep 5 &
                wait
              done
            - copy-certificate
            - /issued
            - /tls
            - $(POD)
            - always
          env:
            - name: POD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          resources:
            limits:
              memory: 32Mi
            requests:
              cpu: 10m
              memory: 32Mi
          volumeMounts:
            - name: issued
              mountPath: /issued
              readOnly: true
            - name: tls
              mountPath: /tls
      volumes:
        - name: tls
          emptyDir:
            medium: Memory
        - name: issued
          projected:
            # 0440
            defaultMode: 288
            sources:
              - secret:
                  name: "lockstep-tls"
              - configMap:
                  name: lockstep-extra-authorities
                  optional: true
        # The compressors unpack their native libraries here.
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
