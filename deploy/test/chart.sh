# shellcheck shell=bash
# Installs the chart, and changes what runs.

: "${timeout_s:?Source observe.sh first.}"
fixtures=$(dirname -- "${BASH_SOURCE[0]}")
chart=$fixtures/../helm/lockstep

upgrade() {
  logged helm helm upgrade lockstep "$chart" --reuse-values "$@"
}

# replace_pod NAME: the StatefulSet's counts lag, so this waits for the new pod itself.
replace_pod() {
  logged kubectl kubectl delete pod "$1" --timeout "${timeout_s}s"
  await "$timeout_s" "a new $1" kubectl wait --for condition=Ready --timeout 5s "pod/$1"
  await_whole 3
}

# The first administrator, made as the manual says.
admit_operator() {
  kubectl exec lockstep-0 -- cat /etc/lockstep/tls/ca.crt >ca.crt
  logged lockstep kubectl exec lockstep-0 -- lockstep access grant operator admin --cluster
  kubectl exec lockstep-0 -- lockstep token create operator >operator.token
  logged kubectl kubectl create secret generic operator --from-file ca.crt --from-file token=operator.token
}

# install_chart HELM-OPTION...: first_chart and client_tag choose another release for the start.
install_chart() {
  say 'Installing the chart in a namespace that enforces restricted pod security'
  logged kubectl kubectl create namespace lockstep
  logged kubectl kubectl label namespace lockstep pod-security.kubernetes.io/enforce=restricted
  logged kubectl kubectl config set-context --current --namespace lockstep
  await "$timeout_s" 'the service account' kubectl get serviceaccount default
  logged helm helm install lockstep "${first_chart:-$chart}" "$@"
  await "$timeout_s" '3 ready pods' pods_are_ready 3
  admit_operator
  sed "s|lockstep:1$|lockstep:${client_tag:-1}|" "$fixtures/client.yaml" | logged kubectl kubectl apply -f -
  await_whole 3
}

# The operators themselves do not run. Their own CRDs have the API server check what the chart makes.
install_crds() {
  local kind group
  if [[ -n $CRDS ]]; then
    logged kubectl kubectl apply --server-side -f "$CRDS"
  else
    for kind in {ServiceMonitor,PodMonitor,PrometheusRule}.monitoring.coreos.com {Certificate,Issuer}.cert-manager.io; do
      group=${kind#*.} kind=${kind%%.*}
      sed "s/@GROUP@/$group/; s/@KIND@/$kind/; s/@PLURAL@/${kind,,}s/" "$fixtures/crd.yaml"
    done | logged kubectl kubectl apply -f -
  fi
  await "$timeout_s" 'the CRDs' kubectl wait --for condition=Established --timeout 5s --all crd
}

# The test stands in for a cloud's load balancers and DNS.
open_to_outside() {
  local i
  say 'Opening the cluster to clients outside it'
  for i in 0 1 2; do echo "10.96.1.1$i lockstep-$i.outside.test"; done | tee outside.hosts >client.hosts
  upgrade --set external.domain=outside.test
  for i in 0 1 2; do
    logged kubectl kubectl patch "service/lockstep-$i" --subresource status \
      --patch "{\"status\": {\"loadBalancer\": {\"ingress\": [{\"ip\": \"10.96.1.1$i\"}]}}}"
  done
  await_whole 3
}
