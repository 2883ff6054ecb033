#!/bin/sh
# Usage: copy-certificate.sh FROM TO POD once|always
set -eu
from=$1 to=$2 pod=$3
trap 'exit 0' TERM

# Leaves the file alone unless its text changes.
put() {
  [ -n "$2" ] || return 1
  [ "$2" != "$(cat "$to/$1" 2>/dev/null)" ] || return 0
  (umask 027 && printf '%s\n' "$2" >"$to/.new") && mv "$to/.new" "$to/$1" && echo "Copied $1."
}

copy() {
  own=$pod
  [ -e "$from/$own.crt" ] || own=tls
  put ca.crt "$(sed '' "$from/ca.crt" "$from/$pod.ca" "$from/extra.ca" 2>/dev/null)" &&
    put tls.key "$(cat "$from/$own.key" 2>/dev/null)" &&
    put tls.crt "$(cat "$from/$own.crt" 2>/dev/null)"
}

while :; do
  if copy; then
    [ "$4" = always ] || exit 0
  else
    echo "Waiting for a CA, and a certificate and key for $pod."
  fi
  sleep 5 &
  wait
done
