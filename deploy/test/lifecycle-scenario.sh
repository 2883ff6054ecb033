#!/bin/bash
# Policy values, certificates, backups and a reinstall. Give this to run.sh as --scenario.
set -euo pipefail

: "${WORK:?Use run.sh, which gives this a Kubernetes of its own.}"
here=$(dirname -- "$0")
. "$here/common.sh"
. "$here/observe.sh"
. "$here/chart.sh"
. "$here/certificates.sh"

digest=$(ctr -n k8s.io images list name==localhost/lockstep:1 | grep -o 'sha256:[0-9a-f]*')
logged images ctr -n k8s.io images tag --force localhost/lockstep{:1,"@$digest"}
values=(--values "$here/values.yaml" --values "$here/policy-values.yaml" --set "image.tag=absent,image.digest=$digest")

# contents COMMAND...: the records and the group's offsets, through the given `lockstep`.
contents() {
  "$@" consume orders --until end --format jsonl | sort
  "$@" group describe billing --json | jq -c '[.partitions[] | [.partition, .offset]]'
}

fill() {
  logged lockstep lockstep topic create orders --partitions 4
  seq 1000 | sed 's/.*/&=&/' | logged lockstep kubectl exec -i client -- lockstep produce orders --key-separator =
  logged lockstep lockstep consume orders --group billing --until end
  contents lockstep >expected
}

# scrape_as CALLER: prints the status of a scrape with that caller's certificate.
scrape_as() {
  curl --silent --noproxy '*' --output /dev/null --write-out '%{http_code}' --cacert ca.crt \
    --cert <(secret_file "lockstep-$1-tls" tls.crt) --key <(secret_file "lockstep-$1-tls" tls.key) \
    --connect-to "::$(field pod/lockstep-0 .status.podIP):" https://lockstep:9421/metrics
}

check_pod() {
  # shellcheck disable=SC2016 # The pod's shell expands these.
  [[ $(kubectl exec lockstep-0 -- sh -c 'touch /dumps/x; echo "$(id -u) $TZ"') == '2000 Europe/Berlin' ]] ||
    fail 'The pod lacks its user, variable or volume.'
  await "$timeout_s" 'the rights of the jobs' kubectl wait --for condition=Complete --timeout 5s --all jobs
  [[ $(scrape_as metrics) == 200 && $(scrape_as backup) == 403 ]] || fail 'The callers have the wrong rights.'
}

backup_has_deleted() {
  [[ $(kubectl logs -l app.kubernetes.io/component=backup) == *Deleted* ]]
}

check_backups() {
  say 'Backing up each minute, until an old backup is deleted'
  upgrade --set 'backup.schedule=* * * * *'
  await "$timeout_s" 'a second backup' backup_has_deleted
  upgrade --set backup.schedule=@yearly
}

# As docs/kubernetes.md gives it.
restore_drill() {
  say 'Restoring the newest backup into a second release'
  logged helm helm install drill "$chart" "${values[@]}" --set replicas=1,seeds=1,backup.enabled=false,serviceAccount.name= \
    --set restore.existingClaim=lockstep-backups,restore.path=lockstep --set 'restore.options={--replicas=1}'
  logged kubectl kubectl rollout status statefulset/drill-lockstep --timeout "${timeout_s}s"
  run_job drill drill-lockstep-restore
  kubectl logs job/drill
  contents kubectl exec drill-lockstep-0 -- lockstep | cmp - expected || fail 'The restored cluster differs.'
  logged helm helm uninstall drill
  logged kubectl kubectl delete job,pvc,secret -l app.kubernetes.io/instance=drill
  logged kubectl kubectl delete job drill --ignore-not-found
  logged kubectl kubectl get pvc lockstep-backups
}

reinstall() {
  say 'Uninstalling, and installing again over the volumes'
  logged helm helm uninstall lockstep
  await "$timeout_s" 'the pods to go' kubectl wait --for delete --timeout 5s pod/lockstep-{0,1,2}
  logged helm helm install lockstep "$chart" "${values[@]}"
  await_whole 3
  contents lockstep | cmp - expected || fail 'The reinstalled cluster differs.'
}

state() {
  kubectl get secrets,pods -l app.kubernetes.io/name=lockstep -o json | jq '.items[] | .metadata.uid, .data'
}

# As Argo CD does, with no access to the cluster while it renders.
render_twice() {
  local before hook
  before=$(state)
  say 'Rendering and applying, twice'
  for _ in 1 2; do
    KUBECONFIG=/dev/null helm template lockstep "$chart" --namespace lockstep "${values[@]}" >rendered.yaml
    logged kubectl kubectl apply -f rendered.yaml
    hook=$(kubectl get jobs -o name | grep certificates)
    await "$timeout_s" "$hook" kubectl wait --for condition=Complete --timeout 5s "$hook"
    logged kubectl kubectl delete "$hook"
  done
  [[ $(state) == "$before" ]] || fail 'A Secret or a pod has changed.'
}

grow() {
  local before
  before=$(field pod/lockstep-0 .metadata.uid)
  say 'Scaling to 4'
  upgrade --set replicas=4
  await_whole 4
  serves lockstep-3 lockstep-pods-tls lockstep-3.crt || fail 'lockstep-3 does not serve its own certificate.'
  [[ $(field pod/lockstep-0 .metadata.uid) == "$before" ]] || fail 'Scaling has restarted a pod.'
}

switch_to_cert_manager() {
  say 'Switching to cert-manager, pod by pod'
  upgrade --set security.certManager.enabled=true
  act_as_cert_manager
  await_whole 4
  serves lockstep-2 lockstep-2-tls tls.crt || fail "lockstep-2 does not serve cert-manager's certificate."
  check_own_certificates
  run_job backup lockstep-backup
}

# With one certificate for all pods, and a second CA for clients.
use_existing_secret() {
  local make=$here/../certificates.sh
  say 'Installing with a Secret that was made by hand'
  "$make" own authority
  "$make" own node own-lockstep-0 '*.own-lockstep-nodes.lockstep.svc.cluster.local'
  logged kubectl kubectl create secret generic own --from-file own/ca.crt \
    --from-file tls.crt=own/own-lockstep-0.crt --from-file tls.key=own/own-lockstep-0.key
  logged helm helm install own "$chart" --values "$here/values.yaml" --wait \
    --set replicas=1,seeds=1,security.existingSecret=own --set-file security.extraAuthorities=ca.crt
  logged lockstep kubectl exec own-lockstep-0 -- lockstep topic list
  [[ $(kubectl exec own-lockstep-0 -- grep -c BEGIN /etc/lockstep/tls/ca.crt) == 2 ]] || fail 'The second CA is missing.'
  local refusal
  refusal=$(helm upgrade own "$chart" --reuse-values --set security.existingSecret= 2>&1) || true
  [[ $refusal == *'would not trust a new CA'* ]] || fail "An upgrade without the Secret is not refused: $refusal"
}

install_crds
install_chart "${values[@]}"
fill
check_pod
check_own_certificates
check_renewal
check_backups
restore_drill
reinstall
render_twice
grow
switch_to_cert_manager
use_existing_secret
say 'Passed'
