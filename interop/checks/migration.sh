#!/bin/bash
# The steps of docs/migration.md move topics and a running group from Kafka to Lockstep, and back.
set -euo pipefail
source lib/mirror.sh
kafka=127.0.0.1:$((port + 41))
lockstep=$(kafka_servers "$port")

is_copied() {
  local topic
  for topic in orders prices; do
    admin "$1" dump "$topic" >"$work/original" && admin "$2" dump "$topic" >"$work/copy" &&
      includes "$work/original" "$work/copy" || return
  done
}

# Takes the source, the target, the target's replication factor, and the names of the member that runs
# at the source and of its successor. Leaves that one and a producer running at the target.
move() {
  start_mirror "$1" "$2" "$3"
  await "the group's offsets to reach the target" has_offsets "$2"
  stop TERM "member-$4"
  # The group is left behind, so that a wrong offset would skip something.
  await_writes
  finish_producer
  await "the topics to be copied" is_copied "$1" "$2"
  stop TERM mirror
  admin "$2" topics | grep '\.internal$' | xargs python clients/admin.py "$2" delete
  [[ $(admin "$2" setting prices cleanup.policy) == compact ]] || fail "The copy of prices is not compacted."

  start_member "$2" "$5"
  start_producer "$2"
  await_writes
  await_reads
  require_resumed "$5"
  report_reads
}

start_kafka $((port + 41))
start_lockstep "$port"
admin "$kafka" create orders
admin "$kafka" create prices cleanup.policy=compact
seq 100 | "${client[@]}" produce "$kafka" prices >/dev/null
# With its start deleted, the topic has other offsets than its copy.
seq 1000 | "${client[@]}" produce "$kafka" orders >/dev/null
admin "$kafka" empty orders
start_member "$kafka" kafka
start_producer "$kafka"
await_writes
await_reads

move "$kafka" "$lockstep" 3 kafka lockstep
admin "$kafka" delete orders prices
move "$lockstep" "$kafka" 1 lockstep kafka-again
finish_producer
await_reads
