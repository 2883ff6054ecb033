# shellcheck shell=bash
# One producer that runs through the whole scenario, and the record of its acknowledgements.

ledger=$WORK/logs/producer
topic=orders

# Line N has the value N, which is how an acknowledgement is matched with its record. A burst comes
# first, so that a new disk has something to copy, and then up to 200 records a second.
feed() {
  local sent=100000
  seq "$sent"
  until [[ -e $ledger/stop ]]; do
    seq $((sent + 1)) $((sent + 20))
    sent=$((sent + 20))
    sleep 0.1
  done
  echo "$sent" >"$ledger/sent"
}

produce() {
  local status=0
  feed | sed 's/.*/&=&/' |
    kubectl exec -i client -- lockstep produce "$topic" --key-separator = --print-acks \
      >"$ledger/acks" 2>"$ledger/stderr" || status=$?
  echo "$status" >"$ledger/status"
}

acknowledged() {
  wc -l <"$ledger/acks"
}

has_passed_or_ended() {
  [[ -e $ledger/status ]] || (($(acknowledged) >= $1))
}

# await_records COUNT: waits for that many more acknowledgements.
await_records() {
  await 300 'acknowledgements' has_passed_or_ended $(($(acknowledged) + $1))
  [[ ! -e $ledger/status ]] || fail "The producer has ended: $(cat "$ledger/stderr")"
}

start_producer() {
  mkdir "$ledger"
  touch "$ledger/acks"
  produce &
  await_records 100000
}

stop_producer() {
  touch "$ledger/stop"
  await 300 'the producer to end' test -s "$ledger/status"
  [[ $(<"$ledger/status") == 0 && $(<"$ledger/stderr") == "$(<"$ledger/sent") acknowledged, 0 failed, 0 unknown" ]] ||
    fail "The producer ended with code $(<"$ledger/status"): $(<"$ledger/stderr")"
}

# check_records COMMAND...: reads the topic through the given `lockstep`.
check_records() {
  jq -r '"\(.partition) \(.offset) \(.line)"' "$ledger/acks" | sort -k 1,1n -k 2,2n >"$ledger/promised"
  cut -d ' ' -f 3 "$ledger/promised" | sort -n | cmp - <(seq "$(<"$ledger/sent")") ||
    fail 'Not every line was acknowledged exactly once.'
  sort -c -k 1,1n -k 3,3n "$ledger/promised" || fail 'A partition has records out of order.'

  "$@" consume "$topic" --until end --format jsonl |
    jq -r '"\(.partition) \(.offset) \(.value)"' | sort -k 1,1n -k 2,2n >"$ledger/stored"
  cmp "$ledger/promised" "$ledger/stored" || fail 'The topic differs from what was acknowledged.'
}
