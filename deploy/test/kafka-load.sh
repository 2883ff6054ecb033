# shellcheck shell=bash
# A Kafka producer and a group that run until they are stopped. Needs kafka.sh.

: "${kafka_logs:?Source kafka.sh first.}" "${kafka_topic:?}"

feed_kafka() {
  local sent=0
  until [[ -e $kafka_logs/stop ]]; do
    seq $((sent + 1)) $((sent + 20)) | sed 's/.*/&=&/'
    sent=$((sent + 20))
    sleep 0.2
  done | tee "$kafka_logs/written"
}

# kcat ends with 0 only if every record was acknowledged.
produce_kafka() {
  local status=0
  feed_kafka | kcat_inside -P -E -t "$kafka_topic" -K = -X enable.idempotence=true 2>"$kafka_logs/producer.log" ||
    status=$?
  echo "$status" >"$kafka_logs/status"
}

kafka_group_has_read() {
  (($(wc -l <"$kafka_logs/inside.read") >= $1))
}

# await_kafka_records COUNT: waits until the group has read that many more.
await_kafka_records() {
  await 300 "Kafka's group to read" kafka_group_has_read $(($(wc -l <"$kafka_logs/inside.read") + $1))
}

start_kafka_load() {
  await 300 'three leaders' all_lead inside lockstep-nodes.lockstep.svc.cluster.local:9092
  touch "$kafka_logs/inside.read"
  produce_kafka &
  kcat_inside -G inside -X auto.offset.reset=earliest -E -u -f '%k=%s\n' "$kafka_topic" \
    </dev/null >"$kafka_logs/inside.read" 2>"$kafka_logs/inside.log" &
  await_kafka_records 200
}

check_kafka_load() {
  touch "$kafka_logs/stop"
  await 300 "Kafka's producer to end" test -s "$kafka_logs/status"
  [[ $(<"$kafka_logs/status") == 0 ]] || fail "Kafka's producer failed: $(tail "$kafka_logs/producer.log")"
  kcat_inside -C -e -q -t "$kafka_topic" -f '%k=%s\n' </dev/null | sort -n | cmp - "$kafka_logs/written" ||
    fail "The topic differs from what Kafka's producer wrote."
  await 300 "Kafka's group to read everything" has_read_all inside
  say "Kafka: $(wc -l <"$kafka_logs/written") records acknowledged, each stored once and read by the group"
}
