#!/bin/bash
# The failover drill of docs/migration.md: the primary dies under load, and the group goes on at the standby.
set -euo pipefail
source lib/mirror.sh
primary=$(kafka_servers "$port")
standby=$(kafka_servers $((port + 50)))

start_lockstep "$port"
start_lockstep $((port + 50))
admin "$primary" create orders
start_member "$primary" primary
start_producer "$primary"
await_writes
await_reads
start_mirror "$primary" "$standby" 3
await "the group's offsets to reach the standby" has_offsets "$standby"

# The group is left behind, so that a wrong offset would skip something.
stop KILL member-primary
await_writes
for number in 1 2 3; do kill_node "$port" "$number"; done
stop KILL producer mirror

admin "$standby" dump orders | cut -d ' ' -f 2 >"$work/copied"
! is_read "$work/copied" || fail "The standby got nothing beyond what the group had read."
echo "The standby lacks $(comm -23 <(sort -u "$work/producer.out") <(sort -u "$work/copied") | wc -l) acknowledged records."
start_member "$standby" standby
seq 200 | "${client[@]}" produce "$standby" orders >>"$work/copied"
await "the group to read all that the standby has" is_read "$work/copied"
require_resumed standby
report_reads
