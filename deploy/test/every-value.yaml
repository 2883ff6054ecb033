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
podMonitor:
  enabled: true
  tokenSecret: scraper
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
