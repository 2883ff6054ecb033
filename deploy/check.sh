#!/bin/sh
# Checks the chart, the plain manifests and the Compose file, without a cluster or an engine.
# Needs helm and docker-compose.
set -eu
cd "$(dirname -- "$0")"
chart=helm/lockstep

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

# Takes a value to set, and text that the output must have.
renders() {
  helm template lockstep "$chart" --set "$1" | grep -qF -- "$2" || fail "With $1, the chart lacks: $2"
}

refuses() {
  if answer=$(helm template lockstep "$chart" --set "$1" 2>&1); then
    fail "The chart accepts $1."
  fi
  printf '%s\n' "$answer" | grep -qF -- "$2" || fail "The chart refuses $1 for another reason: $answer"
}

helm lint --strict --quiet "$chart"
helm lint --strict --quiet "$chart" --values test/every-value.yaml

renders memory.heapMiB=4096 'memory: 5120Mi'
renders memory.heapMiB=4096 '-Xmx4096m'
renders memory.directMiB=128 'value: "32MiB"'
renders settings.memory-budget=48MiB 'value: "48MiB"'
renders external.domain=log.example.com,replicas=4 'hostname: lockstep-3.log.example.com'
renders cpu=1 'name: LOCKSTEP_TLS_CERT'
renders cpu=1 'name: lockstep-authority'
renders security.existingSecret=mine 'secretName: "mine"'
renders security.enabled=false 'name: LOCKSTEP_INSECURE'
refuses settings.tls-ca=ca.crt 'sets tls-ca itself'
refuses replicas=2 'below seeds'
refuses settings.storage-memory=1GiB 'sets storage-memory itself'
refuses memory.heap=4096 heap

./render.sh | diff -u kubernetes/lockstep.yaml - ||
  fail 'The manifests differ from the chart. Run: deploy/render.sh >deploy/kubernetes/lockstep.yaml'

version=$(sed -n 's|^  <version>\(.*\)</version>$|\1|p' ../pom.xml)
grep -qxF "appVersion: $version" "$chart/Chart.yaml" || fail "The chart's appVersion is not $version."
images=$(LOCKSTEP_IMAGE='' docker-compose --file compose.yaml config --images)
[ "$(echo "$images" | sort -u)" = "lockstep:$version" ] || fail "compose.yaml does not run lockstep:$version."

echo 'The chart, the manifests and the Compose file are in order.'
