# shellcheck shell=bash
# Questions to Kubernetes and to Lockstep.

# Long, because the machine may be small and busy.
timeout_s=600

lockstep() {
  kubectl exec client -- lockstep "$@"
}

# field OBJECT PATH
field() {
  kubectl get "$1" -o "jsonpath={$2}"
}

# secret_file SECRET KEY
secret_file() {
  field "secret/$1" ".data.${2//./\\.}" | base64 -d
}

# holds FILTER [JQ-OPTION...]: whether the JSON on stdin meets it. If not, prints the JSON.
holds() {
  local json
  json=$(cat)
  if [[ -z $json ]] || ! jq -e "$@" <<<"$json" >/dev/null; then
    echo "$json"
    return 1
  fi
}

node_field() {
  lockstep cluster status --json | jq -er --arg name "$1" ".nodes[] | select(.name == \$name) | $2"
}

pods_are_ready() {
  kubectl get statefulset/lockstep -o json | jq '{generation: .metadata.generation, status}' |
    holds ".generation == .status.observedGeneration
    and ([.status | .replicas, .updatedReplicas, .availableReplicas] | all(. == $1))"
}

# Counting nodes and replicas also finds what a lost disk or a removed node might leave behind.
# Once a group is used, the nodes also hold replicas of the 12 coordinators.
cluster_is_whole() {
  lockstep cluster status --json | holds "(.nodes | length == $1 and all(.up))
    and (([.nodes[].replicas] | add) / 3 - .partitions | . == 0 or . == 12)
    and ([.nodes[].replicas] | max - min <= 1)
    and .moves == [] and .leaderlessPartitions + .underReplicatedPartitions + .damagedPartitions == 0"
}

# await_whole NODES
await_whole() {
  await "$timeout_s" "$1 ready pods" pods_are_ready "$1"
  await "$timeout_s" "a whole cluster of $1 nodes" cluster_is_whole "$1"
  kubectl get pods -l 'app.kubernetes.io/name!=lockstep-job' -o json | jq '[.items[].status.containerStatuses[]?]' | holds 'all(.restartCount == 0)' ||
    fail 'A container has crashed or failed a probe.'
}
