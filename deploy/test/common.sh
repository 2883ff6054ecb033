# shellcheck shell=bash
# Messages and waiting.

: "${STARTED:=$EPOCHSECONDS}"
export STARTED

say() {
  printf '[%3d s] %s\n' $((EPOCHSECONDS - STARTED)) "$1"
}

fail() {
  say "FAILED: $1" >&2
  exit 1
}

# await SECONDS WHAT COMMAND...: repeats the command until it succeeds.
await() {
  local limit=$1 what=$2 deadline=$((SECONDS + $1)) output
  shift 2
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || fail "Waited $limit s for $what. $output"
    sleep 1
  done
}

# logged NAME COMMAND...: shows the command's output only if it fails.
logged() {
  local log=$WORK/logs/$1.log
  shift
  "$@" >>"$log" 2>&1 || fail "$* ended with: $(tail -n 20 "$log")"
}

# daemon NAME COMMAND...: runs until the sandbox ends.
daemon() {
  local log=$WORK/logs/$1.log
  shift
  "$@" >"$log" 2>&1 &
}
