# shellcheck shell=bash
# Keys and kubeconfigs that last for one run, in $WORK/pki.

# certificate NAME SUBJECT [OPTION...]
certificate() {
  logged credentials openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2 \
    -keyout "pki/$1.key" -out "pki/$1.crt" -subj "$2" "${@:3}"
}

signed_certificate() {
  certificate "$@" -CA pki/ca.crt -CAkey pki/ca.key -addext basicConstraints=CA:FALSE
}

kubeconfig() {
  cat >"pki/$1.conf" <<END
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://10.88.0.1:6443", certificate-authority: ca.crt}}]
users: [{name: $1, user: {client-certificate: $1.crt, client-key: $1.key}}]
contexts: [{name: test, context: {cluster: test, user: $1}}]
current-context: test
END
}

make_credentials() {
  mkdir pki
  certificate ca /CN=test-ca
  certificate accounts /CN=service-accounts
  signed_certificate apiserver /CN=apiserver -addext subjectAltName=IP:10.88.0.1,IP:10.96.0.1
  signed_certificate admin /O=system:masters/CN=admin
  signed_certificate kubelet /O=system:nodes/CN=system:node:node1
  kubeconfig admin
  kubeconfig kubelet
  export KUBECONFIG=$WORK/pki/admin.conf
}
