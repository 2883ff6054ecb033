# shellcheck shell=bash
# Unpacks the programs that the test needs into $TOOLS. Nothing is installed on the machine.

# Before raising Kubernetes, check that it still takes containerd 1.6 and cgroup v1, and that its
# kubelet asks no cloud's metadata service.
conda_packages=(
  kubernetes-{server,node,client}'=1.34.3' 'etcd=3.4.16' 'coredns=1.8.4' 'kubernetes-helm=4.2.0' 'prometheus=2.34.0'
)

runtime_packages=(
  buildah containerd containernetworking-plugins iptables runc
  libassuan0 libdevmapper1.02.1 libgpg-error0 libgpgme11 libip4tc2 libip6tc2 libnetfilter-conntrack3
  libnfnetlink0 libseccomp2 libsubid4 libxtables12
)

# All of these are in Debian's slim image, so what runs on them runs on that.
base_packages=(
  bash coreutils dash grep sed libc-bin
  libacl1 libattr1 libc6 libgcc-s1 libgmp10 libpcre2-8-0 libselinux1 libstdc++6 libtinfo6 zlib1g
)

# Kafka's client, and what it needs beyond the base.
kcat_packages=(kcat liblz4-1 librdkafka1 libsasl2-2 libssl3 libyajl2 libzstd1)

# unpack_debian DIRECTORY PACKAGE...
unpack_debian() {
  local directory=$1 downloads package
  shift
  downloads=$(mktemp -d -p "$WORK")
  logged tools env -C "$downloads" apt-get download "$@"
  for package in "$downloads"/*.deb; do
    dpkg -x "$package" "$directory"
  done
}

install_tools() {
  local wanted="${conda_packages[*]} ${runtime_packages[*]} ${base_packages[*]} ${kcat_packages[*]}"
  if grep -qsxF "$wanted" "$TOOLS/installed"; then
    return
  fi
  say "Fetching Kubernetes and its container runtime into $TOOLS"
  rm -rf "$TOOLS"
  mkdir -p "$TOOLS"
  logged tools micromamba create -y -q -p "$TOOLS/conda" --override-channels -c conda-forge "${conda_packages[@]}"
  unpack_debian "$TOOLS/debian" "${runtime_packages[@]}"
  unpack_debian "$TOOLS/base" "${base_packages[@]}"
  unpack_debian "$TOOLS/kcat" "${base_packages[@]}" "${kcat_packages[@]}"
  for name in {iptables,ip6tables}{,-save,-restore}; do
    ln -s xtables-legacy-multi "$TOOLS/debian/usr/sbin/$name"
  done
  echo "$wanted" >"$TOOLS/installed"
}

# Only for the sandbox, whose mounts are its own.
use_tools() {
  local libraries
  libraries=$(uname -m)-linux-gnu
  export PATH=$TOOLS/conda/bin:$TOOLS/debian/usr/bin:$TOOLS/debian/usr/sbin:$PATH
  # LD_LIBRARY_PATH would not do: buildah starts itself again with an empty environment.
  ldconfig -X -C /run/ld.so.cache "$TOOLS"/debian/{usr/lib,lib}/"$libraries"
  mount --bind /run/ld.so.cache /etc/ld.so.cache
  export XTABLES_LIBDIR=$TOOLS/debian/usr/lib/$libraries/xtables
}
