#!/bin/bash
# From the last release's chart and image to these, under load and watched by Prometheus.
# Give this to run.sh as --scenario, with --previous.
set -euo pipefail

: "${WORK:?Use run.sh, which gives this a Kubernetes of its own.}"
here=$(dirname -- "$0")
. "$here/common.sh"
. "$here/observe.sh"
. "$here/chart.sh"
. "$here/producer.sh"
. "$here/kafka.sh"
. "$here/kafka-load.sh"
. "$here/certificates.sh"
. "$here/prometheus.sh"

[[ -d $WORK/previous ]] || fail 'Give run.sh the archive of the last release as --previous.'
first_chart=$WORK/previous/deploy/helm/lockstep
client_tag=previous

# consume_in GROUP: the pod's /tmp/GROUP holds its process id.
consume_in() {
  # shellcheck disable=SC2016 # The pod's shell expands these.
  kubectl exec client -- sh -c 'echo $$ >"/tmp/$1"; exec lockstep consume "$2" --group "$1"' - "$1" "$topic" \
    >"$ledger/$1.read" 2>"$ledger/$1.log" &
}

steady_group_has_read_all() {
  sort -nu "$ledger/steady.read" | cmp - <(seq "$(<"$ledger/sent")")
}

upgrade_from_previous() {
  local shared
  shared=$(field secret/lockstep-tls .data)
  say 'Upgrading the chart and the image'
  upgrade --set-string image.tag=1 \
    --set serviceMonitor.enabled=true,serviceMonitor.interval=10s,prometheusRule.enabled=true,dashboard.enabled=true
  await_whole 3
  [[ $(field secret/lockstep-tls .data) == "$shared" ]] || fail 'The Secret of the old pods has changed.'
  secret_file lockstep-authority tls.crt | cmp - ca.crt || fail 'The authority has changed.'
}

# On a release whose pod finds no machine, as when an upgrade has stalled.
check_rollback() {
  local before
  logged helm helm install stalled "$first_chart" --values "$here/values.yaml" --set replicas=1,seeds=1,cpu=1000
  before=$(field secret/stalled-lockstep-tls .data)
  logged helm helm upgrade stalled "$chart" --reuse-values
  logged helm helm rollback stalled
  logged helm helm upgrade stalled "$chart" --reuse-values
  logged helm helm upgrade stalled "$chart" --reuse-values
  [[ $(field secret/stalled-lockstep-tls .data) == "$before" ]] || fail 'The Secret of the old pods has changed.'
  logged helm helm uninstall stalled
  say 'An upgrade can be rolled back, and repeated'
}

check_alert() {
  local alerts='ALERTS{alertname="LockstepGroupStuck", alertstate="firing"}'
  await 1200 'the alert for the stopped group' has_data "$alerts"
  query "max_over_time(${alerts}[1h])" | holds '[.[].metric.group] | unique == ["stopped"]' ||
    fail 'The alert has fired for a group that runs.'
  say 'LockstepGroupStuck fires for the stopped group, and for no other'
}

install_crds
install_chart --values "$here/values.yaml" --set-string image.tag=previous
logged lockstep lockstep topic create "$topic" --partitions 8
logged lockstep lockstep topic create "$kafka_topic" --partitions 6
mkdir "$kafka_logs"
admit_kcat
start_producer
consume_in steady
consume_in stopped

upgrade_from_previous
# 0.1.0 has no listener for Kafka's protocol.
start_kafka_load
await_records 200
start_prometheus
say 'Stopping a group'
# shellcheck disable=SC2016 # The pod's shell expands it.
kubectl exec client -- sh -c 'read -r id </tmp/stopped; kill "$id"'
check_own_certificates

say 'Restarting each pod, under load from both protocols'
upgrade --set-string image.tag=2 --set settings.failure-timeout=2s
await_whole 3
await_records 200
await_kafka_records 200

check_dashboard
check_rollback
check_alert
check_kafka_load
stop_producer
check_records lockstep
await 300 'the other group to read everything' steady_group_has_read_all
lockstep verify --json | holds '.faulty + .unchecked == 0' || fail 'verify is not clean.'
say "gRPC: $(acknowledged) records acknowledged, each stored once and read by the group"
say 'Passed'
