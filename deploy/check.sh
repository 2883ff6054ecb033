#!/bin/sh
# Checks the chart, the plain manifests, the Compose file and the unit, without a cluster or an engine.
# Needs helm, docker-compose, openssl and promtool.
set -eu
cd "$(dirname -- "$0")"
chart=helm/lockstep
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

# Takes a value to set, and text that the output must have.
renders() {
  helm template lockstep "$chart" --set "$1" | grep -qF -- "$2" || fail "With $1, the chart lacks: $2"
}

omits() {
  manifests=$(helm template lockstep "$chart" --set "$1")
  case $manifests in *"$2"*) fail "With $1, the chart has: $2" ;; esac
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
renders security.existingSecret=mine 'name: "mine"'
renders security.enabled=false 'name: LOCKSTEP_INSECURE'
refuses settings.tls-ca=ca.crt 'sets tls-ca itself'
refuses replicas=2 'below seeds'
refuses settings.storage-memory=1GiB 'sets storage-memory itself'
refuses memory.heap=4096 heap
refuses storage.size=20GB size
renders storage.size=1.5Ti 'storage: 1.5Ti'
refuses settings.failure-timout=2s failure-timout

# Kafka's clients in Kubernetes keep the pods' own names when there is a listener for those outside.
renders cpu=1 'value: "0.0.0.0:9092"'
omits cpu=1 9094
renders external.domain=log.example.com 'value: "0.0.0.0:9092,0.0.0.0:9094"'
renders external.domain=log.example.com "svc.cluster.local:9092,\$(LOCKSTEP_ID).log.example.com:9094"
renders external.domain=log.example.com ' port: 9094'
refuses settings.kafka-listen=0.0.0.0:1 'sets kafka-listen itself'

# A scrape by annotation has no token, and so is offered only where none is needed.
omits cpu=1 prometheus.io/
renders security.enabled=false 'prometheus.io/scrape: "true"'
omits podMonitor=null PodMonitor
refuses podMonitor.enabled=true,security.existingSecret=mine podMonitor.tokenSecret
refuses podMonitor.enabled=true,serviceMonitor.enabled=true 'not both'
renders serviceMonitor.enabled=true 'name: "lockstep-metrics-tls"'
renders podMonitor.enabled=true,podMonitor.tokenSecret=scraper 'name: "scraper"'
renders podMonitor.enabled=true,podMonitor.tokenSecret=scraper 'serverName: lockstep.default.svc'
omits podMonitor.enabled=true,security.enabled=false tlsConfig

digest=sha256:$(printf '%064d' 0)
renders "image.digest=$digest" "image: \"lockstep@$digest\""
renders settings.caller-rate=5000000 'value: "5000000"'
renders resources.limits.memory=1Gi '-Xmx472m'
renders resources.limits.memory=8G '-Xmx1024m'
omits resources.limits.memory=1Gi 2048Mi
omits resources.requests.memory=3Gi 2048Mi
omits resources.limits.cpu=500m 'cpu: "1"'
refuses resources.limits.memory=256Mi 'at least 512Mi'
omits podSecurityContext.runAsUser=null runAsUser
renders securityContext.readOnlyRootFilesystem=false 'readOnlyRootFilesystem: false'
omits 'podLabels.app\.kubernetes\.io/name=other' 'name: other'
renders serviceAccount.create=false 'serviceAccountName: "default"'
refuses 'extraEnv[0].name=LOCKSTEP_SEEDS' 'sets LOCKSTEP_SEEDS itself'
renders security.certManager.enabled=true,replicas=4 'secretName: lockstep-3-tls'
omits security.certManager.enabled=true,security.certManager.issuerRef.name=mine 'kind: Job'
omits security.existingSecret=mine 'kind: Role'
refuses backup.enabled=true,security.existingSecret=mine backup.tokenSecret
refuses backup.enabled=true,backup.keep=0 keep

# Takes a chart, and options.
render() {
  helm template lockstep "$@"
}

# Argo CD renders again and again, and applies whatever differs.
render "$chart" --values test/every-value.yaml >"$work/first"
render "$chart" --values test/every-value.yaml | diff -u "$work/first" - || fail 'Two renderings differ.'
omits cpu=1 'kind: Secret'

for issuer in security.certManager.enabled=false security.certManager.enabled=true; do
  render "$chart" --set "$issuer" --show-only templates/statefulset.yaml >"$work/three"
  render "$chart" --set "$issuer,replicas=5" --show-only templates/statefulset.yaml |
    sed 's/replicas: 5/replicas: 3/' | diff -u "$work/three" - || fail 'Scaling would restart the pods.'
done

cp -RL "$chart" "$work/reused"
cp test/values-0.1.0.yaml "$work/reused/values.yaml"
for values in cpu=1 security.certManager.enabled=true,restore.existingClaim=old,podSecurityContext.fsGroup=5 \
  backup.enabled=true,serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true,networkPolicy.enabled=true; do
  render "$chart" --set "$values,security.certificateDays=3650" >"$work/fresh"
  render "$work/reused" --set "$values" | diff -u "$work/fresh" - ||
    fail "With $values, the values of 0.1.0 give other manifests. See _defaults.tpl."
done

render "$chart" --set prometheusRule.enabled=true,backup.enabled=true --show-only templates/prometheus-rule.yaml |
  sed '1,/^spec:/d' >"$work/rules.yaml"
cp test/backup-alert.test.yaml "$work"
promtool test rules "$work/backup-alert.test.yaml" >"$work/answer" 2>&1 || fail "$(cat "$work/answer")"
test/retention.sh

# Prints a number of the readiness probe in the manifests, or 0.
readiness() {
  sed -n "/readinessProbe:/,/resources:/s/^ *$1: //p" kubernetes/lockstep.yaml | grep . || echo 0
}
[ $((($(readiness successThreshold) - 1) * $(readiness periodSeconds))) -ge 10 ] ||
  fail 'Readiness must hold an upgrade up for 10 s after each pod.'

tasks=$(sed -n 's/^TasksMax=//p' lockstep.service)
[ "${tasks:-0}" -gt $((3 * 4096)) ] || fail 'The unit must allow the threads of 4,096 replicas, and more.'

tls=$work/tls
./certificates.sh "$tls" authority
./certificates.sh "$tls" node n1 app_log_1. '[fe80::1%eth0]'
openssl x509 -in "$tls/n1.crt" -noout -text | grep -qF 'DNS:app_log_1, IP Address:FE80:0:0:0:0:0:0:1' ||
  fail 'A certificate must name a host without its final dot, its brackets and its zone.'

./render.sh | diff -u kubernetes/lockstep.yaml - ||
  fail 'The manifests differ from the chart. Run: deploy/render.sh >deploy/kubernetes/lockstep.yaml'

version=$(sed -n 's|^  <version>\(.*\)</version>$|\1|p' ../pom.xml)
grep -qxF "appVersion: $version" "$chart/Chart.yaml" || fail "The chart's appVersion is not $version."
images=$(LOCKSTEP_IMAGE='' docker-compose --file compose.yaml config --images)
[ "$(echo "$images" | sort -u)" = "lockstep:$version" ] || fail "compose.yaml does not run lockstep:$version."

echo 'The chart, the manifests, the Compose file and the unit are in order.'
