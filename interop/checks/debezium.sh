#!/bin/bash
# Two Connect workers with Debezium stream a PostgreSQL table into a compacted topic, through a node's
# kill. Once compacted, the topic equals the table.
set -euo pipefail
source lib/clusters.sh
database=$((port + 41))
topic=shop.public.stock

sql() {
  psql -X -q -A -t -v ON_ERROR_STOP=1 -h 127.0.0.1 -p "$database" -U postgres -c "$1"
}

start_postgres() {
  local as=()
  mkdir "$work/postgres"
  # PostgreSQL refuses to run as root.
  if ((EUID == 0)); then
    as=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
    chmod go+x "$work"
    chown nobody "$work/postgres"
  fi
  "${as[@]}" initdb --no-sync --auth trust -U postgres "$work/postgres" >"$work/postgres.log" 2>&1
  spawn postgres "${as[@]}" postgres -D "$work/postgres" -h 127.0.0.1 -p "$database" -k '' -c wal_level=logical
  await "PostgreSQL to start" sql 'select 1'
}

# Takes the port of its REST API.
start_worker() {
  cat >"$work/worker-$1.properties" <<END
bootstrap.servers=$(kafka_servers "$port")
listeners=http://127.0.0.1:$1
group.id=connect
config.storage.topic=connect-configs
offset.storage.topic=connect-offsets
status.storage.topic=connect-status
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter.schemas.enable=false
plugin.discovery=service_load
END
  spawn_java "worker-$1" connect org.apache.kafka.connect.cli.ConnectDistributed "$work/worker-$1.properties"
}

rest() {
  curl --fail-with-body --silent --noproxy '*' -H 'Content-Type: application/json' "http://127.0.0.1:$1" "${@:2}"
}

add_connector() {
  rest "$((port + 42))/connectors/shop/config" -X PUT --data '{
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "plugin.name": "pgoutput",
    "database.hostname": "127.0.0.1",
    "database.port": "'"$database"'",
    "database.user": "postgres",
    "database.dbname": "postgres",
    "topic.prefix": "shop",
    "topic.creation.default.partitions": "3",
    "topic.creation.default.replication.factor": "3",
    "topic.creation.default.cleanup.policy": "compact"
  }'
}

# Takes a number that makes this round differ from the others.
change_table() {
  sql "insert into stock select id, 0 from generate_series($1 * 1000 + 1, $1 * 1000 + 500) id"
  sql "update stock set amount = amount + $1 where id % 3 = $1 % 3"
  sql "delete from stock where id % 11 = $1"
}

# Takes a jq filter that chooses among all of the topic's records.
equals_table() {
  lockstep consume "$topic" --until end --format jsonl |
    jq -rs "$1"' | .value // empty | fromjson | .after | "\(.id)|\(.amount)"' | sort >"$work/topic" &&
    sql 'select id, amount from stock' | sort | cmp - "$work/topic"
}

await_table() {
  await "the topic to equal the table" equals_table 'group_by(.key)[] | last'
}

start_postgres
sql 'create table stock (id int primary key, amount int)'
sql 'insert into stock select id, id from generate_series(1, 1000) id'
start_lockstep "$port"
for worker in $((port + 42)) $((port + 43)); do start_worker "$worker"; done
for worker in $((port + 42)) $((port + 43)); do await "a worker to start" rest "$worker/health"; done
await "Connect to take the connector" add_connector
await_table

change_table 1
kill_node "$port" 1
change_table 2
await_table
start_node "$port" 1
await_node "$port" 1
change_table 3
await_table

lockstep compact "$topic" --wait >/dev/null
equals_table '.[]' || fail "The compacted topic differs from the table."
echo "The compacted topic has the table's $(wc -l <"$work/topic") rows, and no others."
# Unlike KILL, this lets it free its shared memory.
stop QUIT postgres
