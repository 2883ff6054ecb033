#!/bin/bash
# A client's producer and a group of two lose nothing while each node in turn is killed, and so each
# leader and the group's coordinator. The arguments are the client's command.
set -euo pipefail
source lib/traffic.sh
client=("$@")
servers=$(kafka_servers "$port")

is_settled() {
  lockstep group list --json | jq -e '.groups[0] | .members == 2 and .lag == 0'
}

start_lockstep "$port"
lockstep topic create orders --partitions 6 >/dev/null
start_member "$servers" a
start_member "$servers" b
start_producer "$servers"
await_writes
await_reads

for number in 1 2 3; do
  kill_node "$port" "$number"
  await_writes
  await_reads
  start_node "$port" "$number"
  await_node "$port" "$number"
done

finish_producer
await_reads
await "both members to commit all that they read" is_settled
lockstep consume orders --until end >"$work/stored"
includes "$work/sent" "$work/stored" || fail "The topic lacks records that were acknowledged."
report_reads
