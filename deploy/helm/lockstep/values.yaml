image:
  repository: lockstep
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:..., which is used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Decommission the pods that will go before you lower this.
replicas: 3
# How many of the first pods are seeds, which form the cluster and admit others. Never change it.
seeds: 3

# Kubernetes refuses to change these after the install.
storage:
  size: 20Gi
  # Empty means the cluster's default.
  className: ""

# The container's memory request and limit are the sum of these.
memory:
  heapMiB: 1024
  # Network and journal buffers.
  directMiB: 512
  # RocksDB's write buffers and cache.
  storageMiB: 128
  # Classes, compiled code, stacks, the garbage collector, and a command run with `kubectl exec`.
  otherMiB: 384

# TLS, authentication and access rules (ACLs). See docs/security.md.
security:
  # Without them, whatever reaches a pod can read and delete everything.
  enabled: true
  # A Secret with ca.crt, and POD.crt and POD.key for each pod, or tls.crt and tls.key for all. If
  # empty, a Job creates a CA once, and a certificate for each pod.
  existingSecret: ""
  # Certificates are renewed after two thirds of this. Changing it issues new ones.
  certificateDays: 365
  # Has cert-manager issue and renew the certificates.
  certManager:
    enabled: false
    # Such as {kind: Issuer, name: mine}. If empty, an Issuer with the chart's CA.
    issuerRef: {}
  # Further CAs that the nodes trust, in PEM form.
  extraAuthorities: ""

# A request. There is no limit, because a throttled leader looks like a failed one.
cpu: "1"
# Overrides what `cpu` and `memory` give. A memory limit below their sum shrinks the parts to fit.
resources: {}

# Node settings by their keys in docs/configuration.md, such as `failure-timeout: 2s`.
settings: {}
javaOptions: ""

# The pod label whose value is the node's rack. A pod without it has no rack.
rackLabel: topology.kubernetes.io/zone
clusterDomain: cluster.local

# For clients outside Kubernetes. With a domain, each pod gets a load balancer and advertises
# POD.DOMAIN:9401, and POD.DOMAIN:9094 to the Kafka clients that come through it.
external:
  domain: ""
  annotations: {}
  sourceRanges: []

# For the Prometheus Operator. Enable one of the two. Its labels are those by which your Prometheus
# selects it. With security, the chart admits Prometheus as the caller lockstep-metrics.
serviceMonitor:
  enabled: false
  labels: {}
  # Empty means Prometheus' default.
  interval: ""
  scrapeTimeout: ""
  relabelings: []
  metricRelabelings: []
  # Needed with security.existingSecret: a Secret whose key `token` may read the cluster.
  tokenSecret: ""
podMonitor:
  enabled: false
  labels: {}
  interval: ""
  scrapeTimeout: ""
  relabelings: []
  metricRelabelings: []
  tokenSecret: ""
# The alerts of docs/monitoring.md, and one for late backups.
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  # Empty means the release's.
  namespace: ""
  # Empty means grafana_dashboard: "1".
  labels: {}
  annotations: {}
# The prometheus.io annotations. Pods get them only without security, since they can carry no token.
scrapeAnnotations: true

# Only nodes reach the peer port. Nodes reach each other, DNS, and the OpenID Connect provider.
networkPolicy:
  enabled: false
  # Who reaches the gRPC and Kafka ports, as in a rule's `from`. Empty means anyone.
  clients: []
  # Who reaches the metrics and the console. Empty means anyone.
  monitoring: []
  extraIngress: []
  extraEgress: []

backup:
  enabled: false
  # In UTC.
  schedule: "0 2 * * *"
  # How many backups stay. The volume needs room for one more.
  keep: 7
  # Empty means every topic.
  topics: []
  # A backup that takes longer fails.
  deadlineHours: 6
  # LockstepBackupLate fires when none has succeeded for this long.
  alertAfterHours: 26
  # If empty, the chart makes a claim, which outlasts the release.
  existingClaim: ""
  storage:
    size: 100Gi
    className: ""
  # Needed with security.existingSecret: a Secret whose key `token` may read the topics and groups.
  tokenSecret: ""

# With a claim, the chart makes a suspended CronJob, from which you create a Job that restores.
restore:
  existingClaim: ""
  # In the claim: a file, or a directory for its newest. Empty means this release's directory.
  path: ""
  # For `lockstep restore`, such as --replicas=1.
  options: []
  # Needed with security.existingSecret.
  tokenSecret: ""

# The pods that make certificates, grant rights, back up and restore.
jobs:
  # Empty means requests of 100m and 512Mi, and a limit of 512Mi.
  resources: {}
  podAnnotations: {}
# The two small containers that hand a node its own certificate.
certificateCopier:
  # Empty means requests of 10m and 32Mi, and a limit of 32Mi.
  resources: {}

serviceAccount:
  create: true
  # Empty means the StatefulSet's name, or without `create`, the namespace's default.
  name: ""
  annotations: {}
  # Lockstep needs no token.
  automount: false

# These are merged over the following, and null removes a field:
#   runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001,
#   fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}
podSecurityContext: {}
#   allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}
securityContext: {}

# For every object but the nodes' volume claims, and for every pod.
commonLabels: {}
podLabels: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""

# For the nodes' pods.
podAnnotations: {}
affinity: {}
# Empty spreads over machines, and if possible zones. One without a labelSelector gets the nodes'.
topologySpreadConstraints: []
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []
