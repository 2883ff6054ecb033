# shellcheck shell=bash
# Clusters on loopback. One of Lockstep is known by its base port, and has the ports of `lockstep dev`.
source lib/processes.sh

kafka_servers() {
  echo "127.0.0.1:$(($1 + 31)),127.0.0.1:$(($1 + 32)),127.0.0.1:$(($1 + 33))"
}

# Takes a base port and a node's number.
start_node() {
  local at=$(($1 + $2))
  spawn "node-$1-$2" "$LOCKSTEP" server --id "n$2" --data "$work/node-$1-$2" \
    --listen "127.0.0.1:$at" --peer-listen "127.0.0.1:$((at + 10))" --http "127.0.0.1:$((at + 20))" \
    --kafka-listen "127.0.0.1:$((at + 30))" \
    --seeds "127.0.0.1:$(($1 + 11)),127.0.0.1:$(($1 + 12)),127.0.0.1:$(($1 + 13))"
}

await_node() {
  await "node n$2 to be ready" curl --fail --noproxy '*' "http://127.0.0.1:$(($1 + 20 + $2))/readyz"
}

kill_node() {
  stop KILL "node-$1-$2"
}

start_lockstep() {
  local number
  for number in 1 2 3; do start_node "$1" "$number"; done
  for number in 1 2 3; do await_node "$1" "$number"; done
}

# Runs a command against the cluster on $port.
lockstep() {
  "$LOCKSTEP" "$@" --servers "127.0.0.1:$((port + 1)),127.0.0.1:$((port + 2)),127.0.0.1:$((port + 3))"
}

admin() {
  python clients/admin.py "$@"
}

# One real broker on the given port, with its controller on the next.
start_kafka() {
  cat >"$work/kafka.properties" <<END
node.id=1
process.roles=broker,controller
listeners=PLAINTEXT://127.0.0.1:$1,CONTROLLER://127.0.0.1:$(($1 + 1))
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$(($1 + 1))
log.dirs=$work/kafka
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
auto.create.topics.enable=false
END
  java -XX:TieredStopAtLevel=1 -cp "$installed/kafka/*" kafka.tools.StorageTool format \
    --cluster-id bG9ja3N0ZXAtaW50ZXJvcA --config "$work/kafka.properties" >"$work/kafka.log" 2>&1
  spawn_java kafka kafka kafka.Kafka "$work/kafka.properties"
  await "Kafka to start" admin "127.0.0.1:$1" topics
}
