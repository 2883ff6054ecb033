#!/bin/bash
# What happens to a cluster on Kubernetes, while one producer writes. run.sh runs this.
set -euo pipefail

: "${WORK:?Use run.sh, which gives this a Kubernetes of its own.}"
here=$(dirname -- "$0")
. "$here/common.sh"
. "$here/observe.sh"
. "$here/chart.sh"
. "$here/producer.sh"
. "$here/kafka.sh"

partitions=8

certificate() {
  secret_file lockstep-pods-tls lockstep-1.crt
}

# scrape POD [CURL-OPTION...]: goes where the ServiceMonitor would send Prometheus.
scrape() {
  curl --silent --noproxy '*' --cacert ca.crt --connect-to "::$(field "pod/$1" .status.podIP):" "${@:2}" \
    https://lockstep:9421/metrics
}

inspect_pod() {
  [[ $(scrape lockstep-0 --oauth2-bearer "$(<operator.token)") == *'# TYPE lockstep_'* ]] || fail 'A scrape with a token gets no metrics.'
  [[ $(scrape lockstep-0) == *'neither a token'* ]] || fail 'The metrics are open to anyone.'
  [[ $(kubectl exec client -- env -u LOCKSTEP_TOKEN_FILE lockstep topic list 2>&1) == *'neither a token'* ]] ||
    fail 'The topics are open to anyone.'
  kubectl exec lockstep-0 -- grep -q '^[^ ]* / [^ ]* ro,' /proc/mounts || fail 'The root file system is writable.'
  kubectl exec lockstep-0 -- grep -q lockstep.jsa /proc/1/maps || fail 'The class-data archive is not in use.'
  [[ $(node_field lockstep-0 .rack) == zone-a ]] || fail 'The zone has not become the rack.'
  await "$timeout_s" 'the disruption budget to allow one' \
    kubectl wait --for 'jsonpath={.status.disruptionsAllowed}=1' --timeout 5s poddisruptionbudget/lockstep
}

delete_pod() {
  local pod address incarnation
  pod=$(lockstep cluster status --json | jq -er .controller)
  address=$(field "pod/$pod" .status.podIP)
  incarnation=$(node_field "$pod" .incarnation)
  say "Deleting $pod, the controller, at $address"
  replace_pod "$pod"
  [[ $(field "pod/$pod" .status.podIP) != "$address" ]] || fail "$pod has its old address."
  [[ $(node_field "$pod" .incarnation) == "$incarnation" ]] || fail "$pod has lost its data."
}

roll_upgrade() {
  local before
  before=$(certificate)
  say 'Upgrading to another image, pod by pod'
  upgrade --set-string image.tag=2
  [[ $(certificate) == "$before" ]] || fail 'The upgrade has replaced the certificate.'
  await_whole 3
  kubectl get pods -l app.kubernetes.io/name=lockstep -o json |
    holds '[.items[].spec.containers[0].image] | unique == ["localhost/lockstep:2"]' || fail 'A pod has the old image.'
}

# The first pod founded the cluster, so it is the one that might found a second.
lose_volume() {
  local incarnation
  incarnation=$(node_field lockstep-0 .incarnation)
  say 'Deleting lockstep-0 with its volume'
  logged kubectl kubectl delete pvc data-lockstep-0 --wait=false
  replace_pod lockstep-0
  [[ $(node_field lockstep-0 .incarnation) != "$incarnation" ]] || fail 'lockstep-0 still has its old disk.'
}

has_reloaded() {
  [[ $(kubectl logs "$1") == *'Loaded new TLS files'* ]]
}

grow() {
  local before
  before=$(certificate)
  say 'Scaling to 4, with a new certificate'
  upgrade --set replicas=4,security.certificateDays=30
  [[ $(certificate) != "$before" ]] || fail 'No certificate was issued.'
  await "$timeout_s" 'a running node to load it' has_reloaded lockstep-1
  await_whole 4
  say "lockstep-3 holds $(node_field lockstep-3 .replicas) of $((3 * partitions)) replicas"
}

shrink() {
  say 'Scaling to 3'
  logged lockstep lockstep cluster decommission lockstep-3 --timeout "${timeout_s}s"
  upgrade --set replicas=3
  logged kubectl kubectl delete pvc data-lockstep-3 --timeout "${timeout_s}s"
  await_whole 3
}

check_log() {
  stop_producer
  check_records lockstep
  lockstep verify --json | holds ".sound == $((3 * partitions)) and .faulty + .unchecked == 0" ||
    fail 'verify is not clean.'
  say "$(acknowledged) records acknowledged without an error, each stored once; $((3 * partitions)) replicas sound"
}

# This client cannot resolve pods' names.
read_from_outside() {
  mkdir release
  tar -xf context/lockstep-release.tar.gz -C release --strip-components 1
  export LOCKSTEP_SERVERS=lockstep-0.outside.test:9401 LOCKSTEP_JAVA_OPTS=-Djdk.net.hosts.file=client.hosts
  export LOCKSTEP_TLS_CA=ca.crt LOCKSTEP_TOKEN_FILE=operator.token
  check_records release/bin/lockstep
  seq 1000 | sed 's/.*/&=outside/' | logged lockstep release/bin/lockstep produce "$topic" --key-separator =
}

install_chart --values "$here/values.yaml"
logged lockstep lockstep topic create "$topic" --partitions "$partitions"
inspect_pod
start_producer
for step in delete_pod roll_upgrade lose_volume grow shrink; do
  "$step"
  await_records 200
done
check_log
open_to_outside
read_from_outside
check_kafka
say 'Passed'
