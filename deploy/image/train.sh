#!/bin/sh
# Makes the image's class-data archive from the classes that a working node loads. It also fails the
# build if the trimmed Java runtime or the base image lacks something that a cluster needs.
set -eu

launcher=/opt/lockstep/bin/lockstep
data=$(mktemp -d)

start_node() {
  LOCKSTEP_JAVA_OPTS="-Xmx256m -XX:TieredStopAtLevel=1 ${2:-}" "$launcher" server --id "n$1" \
    --data "$data/n$1" --listen "127.0.0.1:940$1" --peer-listen "127.0.0.1:941$1" \
    --http "127.0.0.1:942$1" --seeds 127.0.0.1:9411,127.0.0.1:9412 --log-level error &
}

client() {
  "$launcher" --servers 127.0.0.1:9401 --timeout 3m "$@" >/dev/null
}

# Ours is a layer on the JDK's own archive, which jlink does not make.
"$JAVA_HOME/bin/java" -Xshare:dump >/dev/null

# With two nodes, the first both leads and follows.
start_node 1 "-XX:ArchiveClassesAtExit=/opt/lockstep/lockstep.jsa -Xlog:cds*=off:stderr"
first=$!
start_node 2 -Xshare:auto
second=$!

client topic create training --partitions 2 --replicas 2
seq 1000 | client produce training --compression lz4
seq 1000 | client produce training --compression zstd
client consume training --until end

kill "$first" "$second"
wait
rm -r "$data"

# Without -Xshare:on, the JVM passes over an archive that is missing or does not fit.
LOCKSTEP_JAVA_OPTS=-Xshare:on lockstep --version
