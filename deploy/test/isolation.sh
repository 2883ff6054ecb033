# shellcheck shell=bash
# Furnishes the sandbox's namespaces, so that Kubernetes changes nothing on the machine.

# cover FILE TEXT: puts a private file in its place.
cover() {
  local copy
  copy=$(mktemp -p /run)
  echo "$2" >"$copy"
  chmod 644 "$copy"
  mount --bind "$copy" "$1"
}

# Mounted afresh, each hierarchy has the sandbox's own cgroup as its root.
mount_sysfs() {
  local hierarchies directory type options
  hierarchies=$(awk '$3 ~ /^cgroup2?$/ && $2 ~ "^/sys/fs/cgroup/" { print $2, $3, $4 }' /proc/mounts)
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while read -r directory type options; do
    mkdir "$directory"
    mount -t "$type" -o "$options" "$type" "$directory"
  done <<<"$hierarchies"
}

# Only the settings under net belong to a namespace. The kubelet insists on values for six others,
# and is shown those.
protect_kernel_settings() {
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  cover /proc/sys/vm/overcommit_memory 1
  cover /proc/sys/vm/panic_on_oom 0
  cover /proc/sys/kernel/panic 10
  cover /proc/sys/kernel/panic_on_oops 1
  cover /proc/sys/kernel/keys/root_maxkeys 1000000
  cover /proc/sys/kernel/keys/root_maxbytes 25000000
}

# There is no default route and no interface to the outside.
make_network() {
  ip link set lo up
  # Without an address of its own, a bridge takes that of a pod, and changes it when the pod goes.
  ip link add cni0 address 02:00:0a:58:00:01 type bridge
  ip address add 10.88.0.1/24 dev cni0
  ip link set cni0 up
  # Services and load balancers
  ip route add 10.96.0.0/23 dev cni0
}

isolate() {
  local directory
  (($$ == 1)) || fail 'This must run in namespaces of its own. Use run.sh.'
  hostname node1
  for directory in /run /var/cache /var/lib /var/log; do
    mount -t tmpfs -o mode=755 tmpfs "$directory"
  done
  mount_sysfs
  cover /etc/hosts $'127.0.0.1 localhost\n10.88.0.1 node1'
  cover /etc/resolv.conf 'nameserver 10.88.0.1'
  protect_kernel_settings
  mount --make-rshared /
  make_network

  export HOME=$WORK/home TMPDIR=$WORK/tmp
  mkdir "$HOME" "$TMPDIR"
  unset "${!XDG_@}" "${!HELM_@}" "${!LOCKSTEP_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
}
