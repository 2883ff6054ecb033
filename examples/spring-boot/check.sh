#!/bin/sh
# Builds the application against this release's client, runs its jar, and stops it as Kubernetes would.
# Needs Maven and curl. Lockstep's artifacts stay out of ~/.m2.
#
# Usage: check.sh NODE HTTP_PORT
set -eu

example=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
home=$example/../..
node=$1
url=http://127.0.0.1:$2

work=$(mktemp -d)
shop=
trap '[ -z "$shop" ] || kill "$shop" 2>/dev/null || true; wait; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

fail() {
  cat "$work/log" >&2
  printf 'Spring Boot: %s\n' "$1" >&2
  exit 1
}

await_log() {
  seconds=0
  until grep -q "$1" "$work/log"; do
    seconds=$((seconds + 1))
    kill -0 "$shop" 2>/dev/null || fail "it ended before it logged '$1'."
    [ "$seconds" -lt 120 ] || fail "it never logged '$1'."
    sleep 1
  done
}

# A local repository that shares the user's downloads, except for the group "dev".
repository=$work/repository
mkdir -p "$repository/dev"
for group in "$HOME"/.m2/repository/*; do
  [ ! -d "$group" ] || [ -e "$repository/${group##*/}" ] || ln -s "$group" "$repository"
done

maven() {
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -Djansi.noreset=true" mvn -B -q "-Dmaven.repo.local=$repository" "$@"
}

release=$("$home/bin/lockstep" --version | tr ' ' -)
archive=$home/cli/target/$release.tar.gz
if [ -d "$home/maven" ]; then
  cp -R "$home/maven/." "$repository"
elif [ -f "$archive" ] && [ -n "$(find "$archive" -newer "$home/cli/target/lib/lockstep-cli.jar")" ]; then
  tar -xzf "$archive" -C "$repository" --strip-components 2 "$release/maven"
else
  (cd "$home" && maven install -Dquick -Dmaven.test.skip -pl client -am)
fi
cp -R "$example/pom.xml" "$example/src" "$work"
(cd "$work" && maven package -Dmaven.test.skip)

"$home/bin/lockstep" topic create purchases --partitions 1 --servers "$node" >/dev/null
: >"$work/log"
java -XX:TieredStopAtLevel=1 -jar "$work/target/shop.jar" "--lockstep.servers=$node" "--server.port=$2" >>"$work/log" 2>&1 &
shop=$!
await_log 'Started Shop'

curl -fsS -X POST "$url/purchases/tea" | grep -q '"offset":0' || fail "the purchase was not stored."
await_log 'Shipped tea'
for meter in lockstep.producer.send lockstep.consumer.records; do
  curl -fsS "$url/actuator/metrics/$meter" | grep -q '"COUNT","value":1.0' || fail "$meter is not 1."
done

kill "$shop"
wait "$shop" || true
shop=
! grep -q 'WARN \|ERROR \|Exception' "$work/log" || fail "it logged a fault."
group=$("$home/bin/lockstep" group describe shipping --servers "$node" --json | tr -d ' \n')
case $group in
  *'"members":[]'*'"offset":1'*) echo "The Spring Boot example works, and shuts down cleanly." ;;
  *) fail "its member did not commit and leave: $group" ;;
esac
