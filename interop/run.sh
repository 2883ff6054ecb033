#!/bin/bash
# Checks Lockstep with Kafka's clients and tools. See README.md.
#
# Usage: run.sh [NAME...]
set -euo pipefail
cd "$(dirname -- "$0")"

all=(confluent-kafka kafka-python kafkajs debezium migration standby)
installed=$PWD/../target/interop
export installed
export PATH=$installed/tools/bin:$PATH
export LOCKSTEP=${LOCKSTEP:-$PWD/../bin/lockstep}

# Each argument is a profile of pom.xml.
fetch_jars() {
  local profile
  for profile; do
    [[ ! $installed/$profile/fetched -nt pom.xml ]] || continue
    rm -rf "${installed:?}/$profile"
    mvn -B -q -P"$profile" org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies \
      -DoutputDirectory="$installed/$profile" || return
    touch "$installed/$profile/fetched"
  done
}

check() {
  case $1 in
    confluent-kafka) checks/client.sh python clients/with_confluent_kafka.py ;;
    kafka-python) checks/client.sh python clients/with_kafka_python.py ;;
    kafkajs) npm install --silent --no-audit --no-fund --ignore-scripts && checks/client.sh node clients/with_kafkajs.js ;;
    debezium) fetch_jars connect && checks/debezium.sh ;;
    migration) fetch_jars kafka mirror && checks/migration.sh ;;
    standby) fetch_jars mirror && checks/standby.sh ;;
  esac
}

(($# > 0)) || set -- "${all[@]}"
for name; do
  if [[ " ${all[*]} " != *" $name "* ]]; then
    echo "There is no check called $name. Choose from: ${all[*]}" >&2
    exit 2
  fi
done

if [[ ! $installed/tools/fetched -nt environment.yaml ]]; then
  micromamba create -y -q -p "$installed/tools" -f environment.yaml
  touch "$installed/tools/fetched"
fi
# In a checkout this builds, which should not count against a check's deadlines.
"$LOCKSTEP" --version

failed=()
for name; do
  echo "== $name"
  check "$name" || failed+=("$name")
done
if ((${#failed[@]} > 0)); then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
echo "Passed: $*"
