# shellcheck shell=bash
# A producer of the topic `orders`, and members of the group `billing`, which run the program in $client.
# Every record is a different line, so files of lines say what was sent, acknowledged and read.
source lib/clusters.sh

client=(python clients/with_confluent_kafka.py)
runs=0

lines() {
  local number=0
  until [[ -e $work/enough-$runs ]]; do
    printf "$runs-%s\n" $((++number)) $((++number)) $((++number)) $((++number)) $((++number))
    sleep 0.1
  done | tee -a "$work/sent"
}

start_producer() {
  runs=$((runs + 1))
  spawn producer "${client[@]}" produce "$1" orders < <(lines)
}

finish_producer() {
  touch "$work/enough-$runs"
  wait "${pids[producer]}" || fail "The producer failed."
  unset 'pids[producer]'
  includes "$work/sent" "$work/producer.out" || fail "Some records were not acknowledged."
}

# Takes servers and a name.
start_member() {
  spawn "member-$2" "${client[@]}" consume "$1" orders billing
}

# Whether each line of the first file is in one of the others.
includes() {
  [[ -z $(comm -23 <(sort -u "$1") <(sort -u "${@:2}")) ]]
}

has_lines() {
  (($(wc -l <"$1") >= $2))
}

await_writes() {
  touch "$work/producer.out"
  await "200 more acknowledgements" has_lines "$work/producer.out" $(($(wc -l <"$work/producer.out") + 200))
}

is_read() {
  includes "$1" "$work"/member-*.out
}

# Waits until the group has read all that is acknowledged by now.
await_reads() {
  cp "$work/producer.out" "$work/acknowledged"
  await "the group to read what was acknowledged" is_read "$work/acknowledged"
}

report_reads() {
  echo "The group read $(sort -u "$work"/member-*.out | wc -l) records, and $(sort "$work"/member-*.out | uniq -d | wc -l) of them again."
}
