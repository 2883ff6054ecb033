#!/bin/sh
# Runs the examples against a fresh dev cluster, and checks what they wrote and read.
# Needs grpcurl, curl, Maven, Node.js, and `npm install` in examples/node.
#
# Usage: run-all.sh [BASE_PORT]
set -eu

examples=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
lockstep=$examples/../bin/lockstep
base_port=${1:-19400}

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

expect() {
  [ "$2" = "$3" ] || fail "$1: expected" "$2" "but got" "$3"
}

command -v grpcurl >/dev/null || fail "Install grpcurl first."
[ -d "$examples/node/node_modules" ] || fail "Run npm install in $examples/node first."
# In a checkout this builds, which should not count against the wait below.
"$lockstep" --version

work=$(mktemp -d)
"$lockstep" dev --data "$work/data" --base-port "$base_port" >"$work/nodes" 2>"$work/messages" &
dev=$!
trap 'kill "$dev" 2>/dev/null || true; wait "$dev" || true; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

# dev prints its nodes once they are ready, and gives up by itself if they never are.
until [ -s "$work/nodes" ]; do
  kill -0 "$dev" 2>/dev/null || fail "$(cat "$work/messages")"
  sleep 1
done

for number in 1 2 3; do
  node=127.0.0.1:$((base_port + number))

  output=$("$examples/grpcurl.sh" "$node" "grpcurl-$number")
  expect "grpcurl through $node" \
    "$(printf hello | base64 && printf 'hello again' | base64)" \
    "$(printf '%s\n' "$output" | sed -n 's/^ *"value": "\(.*\)".*/\1/p')"

  output=$(node "$examples/node/client.js" "$node" "node-$number")
  expect "Node.js through $node" "wrote offset 0
wrote offset 1
read offset 0: greeting = hello
read offset 1: greeting = hello again" "$output"

  for topic in "grpcurl-$number" "node-$number"; do
    expect "Topic $topic" "greeting=hello
greeting=hello again" "$("$lockstep" consume "$topic" --servers "$node" --until end --key-separator =)"
  done
  echo "Both examples work through $node."
done

"$examples/spring-boot/check.sh" "$node" "$((base_port + 80))"
