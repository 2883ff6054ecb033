# What a cluster's policies ask for, in a form that the test's Kubernetes can run.
resources:
  requests: {cpu: 50m}
  limits: {memory: 1Gi}
podLabels:
  example.com/team: orders
serviceAccount:
  name: log
podSecurityContext:
  runAsUser: 2000
  runAsGroup: 2000
  fsGroup: 2000
topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: DoNotSchedule
extraEnv:
  - name: TZ
    value: Europe/Berlin
extraVolumes:
  - name: dumps
    emptyDir: {}
extraVolumeMounts:
  - name: dumps
    mountPath: /dumps
networkPolicy:
  enabled: true
podMonitor:
  enabled: true
backup:
  enabled: true
  keep: 1
  storage:
    size: 1Gi
