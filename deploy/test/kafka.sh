# shellcheck shell=bash
# Kafka's clients inside and outside Kubernetes, through a deleted pod. Needs open_to_outside first.

: "${timeout_s:?Source observe.sh first.}"
kafka_topic=payments
kafka_logs=$WORK/logs/kafka
outside_root=$WORK/bases/kcat

kcat_inside() {
  kubectl exec -i kcat -- kcat -F /credentials/kcat.conf -b lockstep.lockstep.svc:9092 "$@"
}

# Its root has only the load balancers' names and no resolver, so a pod's name would lead nowhere.
kcat_outside() {
  chroot "$outside_root" kcat -F /credentials/kcat.conf -b lockstep-0.outside.test:9094 "$@"
}

# With the rights and the settings that the manual gives.
admit_kcat() {
  local credentials=$outside_root/credentials token
  logged lockstep lockstep access grant shop write --topic "$kafka_topic"
  logged lockstep lockstep access grant shop read --topic "$kafka_topic"
  logged lockstep lockstep access grant shop write --group inside
  logged lockstep lockstep access grant shop write --group outside
  token=$(lockstep token create shop)
  mkdir "$credentials"
  cp ca.crt "$credentials"
  printf '%s\n' security.protocol=SASL_SSL ssl.ca.location=/credentials/ca.crt \
    ssl.endpoint.identification.algorithm=https sasl.mechanism=PLAIN sasl.username=shop "sasl.password=$token" \
    >"$credentials/kcat.conf"
  logged kubectl kubectl create secret generic kcat --from-file "$credentials"
  logged kubectl kubectl apply -f "$(dirname -- "${BASH_SOURCE[0]}")/kcat.yaml"
  await "$timeout_s" 'the kcat pod' kubectl wait --for condition=Ready --timeout 5s pod/kcat
}

# all_lead SIDE SUFFIX: whether that side sees three brokers, named for their pods, that each lead.
all_lead() {
  "kcat_$1" -L -J -t "$kafka_topic" </dev/null | holds "
    ([.brokers[].name] | sort) == [range(3) | \"lockstep-\(.).$2\"]
    and ([.topics[].partitions[].leader] | unique) == ([.brokers[].id] | sort)"
}

has_read_all() {
  sort -u "$kafka_logs/$1.read" | cmp - <(sort "$kafka_logs/written")
}

has_committed_all() {
  lockstep group describe "$1" --json | holds "[.partitions[].offset] | add == $(wc -l <"$kafka_logs/written")"
}

# exchange ROUND: each side writes to every broker, and each group reads what both wrote.
exchange() {
  local side
  await "$timeout_s" 'three leaders inside' all_lead inside lockstep-nodes.lockstep.svc.cluster.local:9092
  await "$timeout_s" 'three leaders outside' all_lead outside outside.test:9094
  for side in inside outside; do
    seq 100 | sed "s/.*/&=$1-$side-&/" | tee -a "$kafka_logs/written" |
      logged kcat "kcat_$side" -P -t "$kafka_topic" -K = -X enable.idempotence=true
  done
  for side in inside outside; do
    await "$timeout_s" "the group $side to read" has_read_all "$side"
    await "$timeout_s" "the group $side to commit" has_committed_all "$side"
  done
}

check_kafka() {
  local side
  say "Writing and reading with Kafka's client, inside and outside"
  mkdir "$kafka_logs"
  logged lockstep lockstep topic create "$kafka_topic" --partitions 6
  admit_kcat
  cp client.hosts "$outside_root/etc/hosts"
  # These stay through the deletion, so they must find the pod at its new address.
  for side in inside outside; do
    "kcat_$side" -G "$side" -X auto.offset.reset=earliest -E -u -f '%k=%s\n' "$kafka_topic" \
      </dev/null >"$kafka_logs/$side.read" 2>"$kafka_logs/$side.log" &
  done
  exchange before
  say 'Deleting lockstep-0, from which the outside client starts'
  replace_pod lockstep-0
  exchange after
  say "Both groups have read and committed all $(wc -l <"$kafka_logs/written") records"
}
