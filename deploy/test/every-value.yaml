# Reaches the parts of the templates that the defaults leave out.
image:
  pullSecrets: [pull]
storage:
  className: fast
settings:
  failure-timeout: 2s
javaOptions: -Xss512k
external:
  domain: log.example.com
  annotations:
    example.com/internal: "true"
  sourceRanges: [10.0.0.0/8]
serviceMonitor:
  enabled: true
  interval: 15s
  metricRelabelings:
    - {action: drop, sourceLabels: [__name__], regex: jvm_.*}
  labels:
    release: prometheus
podAnnotations:
  example.com/team: orders
nodeSelector:
  disk: nvme
tolerations:
  - key: dedicated
    operator: Exists
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: lockstep
priorityClassName: storage
prometheusRule:
  enabled: true
dashboard:
  enabled: true
  namespace: monitoring
  annotations:
    grafana_folder: Logs
networkPolicy:
  enabled: true
  clients:
    - namespaceSelector: {}
  monitoring:
    - ipBlock: {cidr: 10.0.0.0/8}
  extraIngress:
    - ports: [{port: 9999}]
  extraEgress:
    - ports: [{port: 8080}]
backup:
  enabled: true
  topics: [orders]
  storage:
    className: slow
restore:
  existingClaim: old-backups
  options: [--replicas=1]
jobs:
  podAnnotations:
    sidecar.istio.io/inject: "false"
serviceAccount:
  annotations:
    example.com/role: log
commonLabels:
  example.com/owner: platform
extraEnvFrom:
  - secretRef: {name: settings}
