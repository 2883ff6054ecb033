image:
  repository: lockstep
  # Empty means the chart's appVersion.
  tag: ""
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
  # A Secret with ca.crt, tls.crt and tls.key. If empty, the chart creates a CA and a
  # certificate, and keeps them through upgrades.
  existingSecret: ""
  # Of the certificate that the chart makes. Changing this issues a new one.
  certificateDays: 3650

# A request. There is no limit, because a throttled leader looks like a failed one.
cpu: "1"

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

# For the Prometheus Operator.
podMonitor:
  enabled: false
  # Needed with security: a Secret whose key `token` holds a token that may read the cluster.
  tokenSecret: ""
  # Those by which your Prometheus selects its PodMonitors.
  labels: {}
# The prometheus.io annotations. Pods get them only without security, since they can carry no token.
scrapeAnnotations: true

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
