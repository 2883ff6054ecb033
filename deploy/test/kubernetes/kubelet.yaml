apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509:
    clientCAFile: "@WORK@/pki/ca.crt"
clusterDNS: [10.88.0.1]
clusterDomain: cluster.local
resolvConf: ""
podLogsDir: "@WORK@/pod-logs"
volumePluginDir: /var/lib/volume-plugins
# How soon a pod sees a changed Secret.
syncFrequency: 10s

# The machine is not the kubelet's to manage.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 20000
protectKernelDefaults: true
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 0%
  nodefs.available: 0%
  nodefs.inodesFree: 0%
  imagefs.available: 0%
