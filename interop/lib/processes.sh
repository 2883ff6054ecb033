# shellcheck shell=bash
# A check's working directory, its processes, and its waits. Every port is above $port.

export port=${INTEROP_BASE_PORT:-18400}
work=$(mktemp -d)
declare -A pids

fail() {
  echo "$*" >&2
  exit 1
}

# Takes a name and a command. The output goes to NAME.out, and the messages to NAME.log.
spawn() {
  local name=$1
  shift
  "$@" <&0 >>"$work/$name.out" 2>>"$work/$name.log" &
  pids[$name]=$!
}

# Takes a name, a directory of jars, a main class and its arguments.
spawn_java() {
  spawn "$1" java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx512m -cp "${installed:?}/$2/*" "${@:3}"
}

# Takes a signal and names, and waits until those processes have ended.
stop() {
  local name
  for name in "${@:2}"; do
    kill -s "$1" "${pids[$name]}" || true
    wait "${pids[$name]}" || true
    unset "pids[$name]"
  done 2>/dev/null
}

# Takes what is awaited, and a command that succeeds once it has happened.
await() {
  local deadline=$((SECONDS + 120)) name
  until "${@:2}" >"$work/await.log" 2>&1; do
    for name in "${!pids[@]}"; do
      kill -0 "${pids[$name]}" 2>/dev/null || fail "$name ended during the wait for $1."
    done
    ((SECONDS < deadline)) || fail "Waited two minutes for $1."
    sleep 1
  done
}

clean_up() {
  local status=$?
  stop KILL "${!pids[@]}"
  if ((status == 0)); then rm -rf "$work"; else echo "The logs are in $work." >&2; fi
}
trap clean_up EXIT
trap 'exit 130' INT TERM
