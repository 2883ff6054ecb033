# shellcheck shell=bash
# The pods' certificates: whose they are, and how they are renewed.

: "${timeout_s:?Source observe.sh first.}"

# served POD: the certificate that it presents. The CA that clients got at the install must vouch for it.
served() {
  openssl s_client -connect "$(field "pod/$1" .status.podIP):9421" -CAfile ca.crt -verify_return_error \
    -verify_hostname "$1.lockstep-nodes.lockstep.svc.cluster.local" </dev/null 2>/dev/null | openssl x509
}

# serves POD SECRET KEY
serves() {
  served "$1" | cmp - <(secret_file "$2" "$3")
}

check_own_certificates() {
  local pod
  for pod in lockstep-{0,1,2}; do
    [[ $(served "$pod" | openssl x509 -noout -text | grep -o '[a-z0-9-]*\.node\.lockstep\.internal') == "$pod".node.lockstep.internal ]] ||
      fail "The certificate of $pod is not for it alone."
    [[ $(kubectl exec "$pod" -- grep -rl 'PRIVATE KEY' /etc /run /tmp /issued /tls 2>/dev/null) == /etc/lockstep/tls/tls.key ]] ||
      fail "The node $pod sees another key than its own."
  done
  [[ $(for pod in lockstep-{0,1,2}; do kubectl exec "$pod" -- md5sum /etc/lockstep/tls/tls.key; done | sort -u | wc -l) == 3 ]] ||
    fail 'Pods share a key.'
  say 'Each node has a certificate of its own, and sees no other key'
}

# run_job NAME CRONJOB
run_job() {
  logged kubectl kubectl create job "$1" --from "cronjob/$2"
  await "$timeout_s" "the job $1" kubectl wait --for condition=Complete --timeout 5s "job/$1"
}

# Time cannot be advanced here, so a certificate is made due by taking it away.
check_renewal() {
  local first second
  first=$(served lockstep-0) second=$(served lockstep-1)
  logged kubectl kubectl patch secret/lockstep-pods-tls --type json --patch '[{"op": "remove", "path": "/data/lockstep-1.crt"}]'
  run_job renewal lockstep-renewal
  await "$timeout_s" 'lockstep-1 to serve its new certificate' serves lockstep-1 lockstep-pods-tls lockstep-1.crt
  [[ $(served lockstep-0) == "$first" && $(served lockstep-1) != "$second" ]] || fail 'The wrong certificate was renewed.'
  if kubectl auth can-i --quiet patch secret/lockstep-authority --as system:serviceaccount:lockstep:lockstep-renewal ||
    kubectl auth can-i --quiet get secret/operator --as system:serviceaccount:lockstep:lockstep-renewal; then
    fail 'The renewal has rights that it does not need.'
  fi
  say 'The CronJob has renewed one certificate, and the node has loaded it'
}

# Does what cert-manager does for each Certificate of a CA Issuer.
act_as_cert_manager() {
  local certificate authority secret
  local -a names
  mkdir issued
  kubectl get certificates -o json | jq -c '.items[].spec' | while read -r certificate; do
    authority=$(field "issuer/$(jq -r .issuerRef.name <<<"$certificate")" .spec.ca.secretName)
    secret_file "$authority" tls.crt >issued/ca.crt
    secret_file "$authority" tls.key >issued/ca.key
    secret=$(jq -r .secretName <<<"$certificate")
    mapfile -t names < <(jq -r '["DNS:" + .dnsNames[]?, "IP:" + .ipAddresses[]?]
      | select(length > 0) | "-addext", "subjectAltName=" + join(",")' <<<"$certificate")
    logged openssl openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 \
      -CA issued/ca.crt -CAkey issued/ca.key -keyout issued/tls.key -out issued/tls.crt \
      -subj "/CN=$(jq -r .commonName <<<"$certificate")" -addext basicConstraints=CA:FALSE "${names[@]}" \
      -addext "extendedKeyUsage=$(jq -r '[.usages[] | select(endswith(" auth")) | sub(" auth"; "Auth")] | join(",")' <<<"$certificate")"
    kubectl create secret generic "$secret" --type kubernetes.io/tls --dry-run=client -o json \
      --from-file issued/ca.crt --from-file issued/tls.crt --from-file issued/tls.key |
      logged kubectl kubectl apply --server-side --force-conflicts -f -
  done
}
