# The values of the 0.1.0 chart, which `helm upgrade --reuse-values` puts in place of values.yaml.
image:
  repository: lockstep
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []
replicas: 3
seeds: 3
storage:
  size: 20Gi
  className: ""
memory:
  heapMiB: 1024
  directMiB: 512
  storageMiB: 128
  otherMiB: 384
security:
  enabled: true
  existingSecret: ""
  certificateDays: 3650
cpu: "1"
settings: {}
javaOptions: ""
rackLabel: topology.kubernetes.io/zone
clusterDomain: cluster.local
external:
  domain: ""
  annotations: {}
  sourceRanges: []
scrapeAnnotations: true
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
