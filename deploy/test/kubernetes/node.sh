# shellcheck shell=bash
# The one Kubernetes node: container runtime, kubelet, DNS, services and volumes.

# Copies a configuration file here, with this run's directories in it.
configure() {
  sed "s|@WORK@|$WORK|g; s|@TOOLS@|$TOOLS|g" "$1" >"${1##*/}"
}

# The kubelet deletes a pod's logs with the pod. A second link keeps them.
keep_pod_logs() {
  cp -aln "$WORK/pod-logs/." "$WORK/logs/pods" 2>/dev/null || true
}

keep_pod_logs_always() {
  while sleep 1; do keep_pod_logs; done
}

start_runtime() {
  local image
  configure "$1/containerd.toml"
  mkdir networks
  cp "$1/pods.conflist" networks
  daemon containerd containerd --config containerd.toml
  await 120 containerd ctr version
  for image in images/*.tar; do
    logged images ctr -n k8s.io images import "$image"
  done
  # For upgrades: the same build under a second name.
  logged images ctr -n k8s.io images tag localhost/lockstep:{1,2}
}

# No provisioner runs, so there is a stock of empty volumes. None is used twice.
make_volumes() {
  local i
  logged volumes kubectl apply -f "$1/storage-class.yaml"
  configure "$1/volume.yaml"
  for i in {1..8}; do
    mkdir -p "volumes/$i"
    sed "s/@NUMBER@/$i/" volume.yaml
  done | logged volumes kubectl apply -f -
}

start_node() {
  start_runtime "$1"
  mkdir pod-logs
  configure "$1/kubelet.yaml"
  daemon kubelet kubelet --config kubelet.yaml --kubeconfig pki/kubelet.conf --root-dir "$WORK/kubelet" \
    --node-ip 10.88.0.1 --cloud-provider '' --node-labels topology.kubernetes.io/zone=zone-a
  daemon pod-logs keep_pod_logs_always

  configure "$1/Corefile"
  touch outside.hosts
  daemon coredns coredns -conf Corefile
  # The zeros keep it from changing settings that are the machine's.
  daemon proxy kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode iptables --cluster-cidr 10.88.0.0/24 \
    --oom-score-adj 0 --conntrack-max-per-core 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0

  make_volumes "$1"
  await 300 'the node' kubectl wait --for condition=Ready --timeout 5s node/node1
}
