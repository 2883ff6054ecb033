# shellcheck shell=bash
# Kubernetes' control plane, as plain processes.

start_control_plane() {
  daemon etcd etcd --data-dir /var/lib/etcd \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  # The gate copies a machine's zone to the labels of its pods.
  daemon apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --advertise-address 10.88.0.1 --service-cluster-ip-range 10.96.0.0/24 \
    --authorization-mode Node,RBAC --client-ca-file pki/ca.crt \
    --tls-cert-file pki/apiserver.crt --tls-private-key-file pki/apiserver.key \
    --kubelet-client-certificate pki/admin.crt --kubelet-client-key pki/admin.key \
    --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://10.88.0.1:6443 --service-account-key-file pki/accounts.crt \
    --service-account-signing-key-file pki/accounts.key \
    --feature-gates PodTopologyLabelsAdmission=true
  await 300 'the API server' kubectl get --raw /readyz

  daemon controller-manager kube-controller-manager --kubeconfig "$KUBECONFIG" \
    --leader-elect=false --secure-port 0 --root-ca-file pki/ca.crt \
    --service-account-private-key-file pki/accounts.key --flex-volume-plugin-dir /var/lib/volume-plugins
  daemon scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
}
