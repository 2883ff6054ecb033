#!/bin/sh
# Creates a private certificate authority (CA), and certificates from it for nodes and clients. Needs openssl.
set -eu
umask 077

usage() {
  cat >&2 <<USAGE
Usage: $0 DIR authority              ca.crt and ca.key, for ten years
       $0 DIR node ID[,ID...] HOST...  ID.crt and ID.key, for the addresses that clients use
       $0 DIR client CALLER          CALLER.crt and CALLER.key

A certificate lasts for DAYS, or else 825 days. Making it again replaces it.
USAGE
  exit 2
}

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

# Takes a text, and the characters that it may have after a letter or digit.
check() {
  case $1 in
    '' | [!a-zA-Z0-9:]* | *[!a-zA-Z0-9$2]*) fail "Not a valid name: $1" ;;
  esac
}

quietly() {
  output=$("$@" 2>&1) || fail "$output"
}

new_key() {
  quietly openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -pkeyopt ec_param_enc:named_curve -out "$1"
}

# Takes the name of the files, the common name, and extensions, one to a line.
issue() {
  [ -f "$dir/ca.key" ] || fail "There is no $dir/ca.key. Run first: $0 $dir authority"
  [ "$1" != ca ] || fail 'The name ca is taken by the authority.'
  work=$(mktemp -d "$dir/.new.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  printf '%s\n' 'basicConstraints=critical,CA:FALSE' 'keyUsage=critical,digitalSignature' "$3" >"$work/extensions"
  new_key "$work/key"
  quietly openssl req -new -key "$work/key" -subj "/CN=$2" -out "$work/request"
  quietly openssl x509 -req -in "$work/request" -CA "$dir/ca.crt" -CAkey "$dir/ca.key" -sha256 \
    -set_serial "0x$(openssl rand -hex 16)" -days "${DAYS:-825}" -extfile "$work/extensions" -out "$work/certificate"
  chmod 644 "$work/certificate"
  mv "$work/key" "$dir/$1.key"
  mv "$work/certificate" "$dir/$1.crt"
}

authority() {
  [ ! -e "$dir/ca.key" ] || fail "$dir/ca.key exists. For a new authority, use another directory."
  mkdir -p "$dir"
  new_key "$dir/ca.key"
  # Its name is unique, so that it can stand beside an earlier one while that is replaced.
  quietly openssl req -new -x509 -key "$dir/ca.key" -sha256 -days 3650 -out "$dir/ca.crt" \
    -subj "/CN=Lockstep authority $(openssl rand -hex 4)" -addext 'keyUsage=critical,keyCertSign'
  chmod 644 "$dir/ca.crt"
}

node() {
  ids=$1
  shift
  check "$ids" '._,-'
  names=$(printf '%s' "$ids" | sed 's/[^,][^,]*/DNS:&.node.lockstep.internal/g')
  for host; do
    # As it is advertised, a host may have brackets, a zone or a final dot. A certificate has none.
    host=$(printf '%s' "$host" | sed 's/^\[\(.*\)\]$/\1/; s/%.*//; s/\.$//')
    check "${host#\*.}" '.:_-'
    case $host in
      *:*) names=$names,IP:$host ;;
      *[!0-9.]*) names=$names,DNS:$host ;;
      *) names=$names,IP:$host ;;
    esac
  done
  issue "${ids%%,*}" 'Lockstep node' "extendedKeyUsage=serverAuth,clientAuth
subjectAltName=$names"
}

[ $# -ge 2 ] || usage
dir=$1
case $2:$# in
  authority:2) authority ;;
  client:3)
    check "$3" '._@-'
    issue "$3" "$3" 'extendedKeyUsage=clientAuth'
    ;;
  node:2 | node:3) usage ;;
  node:*)
    shift 2
    node "$@"
    ;;
  *) usage ;;
esac
