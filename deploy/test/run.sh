#!/bin/bash
# Builds the image, starts a one-node Kubernetes that nothing else can see, and runs a scenario on it.
# docs/kubernetes.md says what it checks.
#
# Needs root, Debian 12 with cgroup v1, a JDK with jmods, Maven, micromamba, curl, ip, jq and openssl.
# It unpacks the rest from Debian and conda-forge into target/kubernetes, and leaves its logs there.
# The cluster runs in its own namespaces with no route out, and is removed at the end or on Ctrl-C.
#
#   --archive FILE     use this release archive instead of building one
#   --scenario SCRIPT  run this script, with kubectl and helm set up, instead of scenario.sh
#   --previous FILE    the archive of the last release, for upgrade-scenario.sh
#   --crds DIRECTORY   the CRDs of the Prometheus Operator and cert-manager, instead of ones that check nothing
set -euo pipefail

here=$(cd "$(dirname -- "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
. "$here/common.sh"
. "$here/tools.sh"
. "$here/cgroups.sh"

archive=
previous=
export CRDS=
scenario=$here/scenario.sh
while (($#)); do
  case $1:$# in
    --archive:1 | --scenario:1 | --previous:1 | --crds:1) fail "$1 needs a path." ;;
    --archive:*) archive=$(realpath -e -- "$2") ;;
    --scenario:*) scenario=$(realpath -e -- "$2") ;;
    --previous:*) previous=$(realpath -e -- "$2") ;;
    --crds:*) CRDS=$(realpath -e -- "$2") ;;
    *) fail "Usage: $0 [--archive RELEASE.tar.gz] [--scenario SCRIPT] [--previous RELEASE.tar.gz] [--crds DIRECTORY]" ;;
  esac
  shift 2
done

((EUID == 0)) || fail 'Run this as root: it makes namespaces and cgroups.'
[[ -d /sys/fs/cgroup/memory ]] || fail 'This needs a machine with cgroup v1.'
for program in apt-get curl ip java jq micromamba openssl unshare; do
  command -v "$program" >/dev/null || fail "Install $program first."
done

export TOOLS=$root/target/kubernetes/tools
logs=$root/target/kubernetes/logs
sandbox=

clean_up() {
  trap '' INT TERM HUP
  if [[ -n $sandbox ]]; then
    # Every process, mount and interface in its namespaces goes with it.
    kill -KILL "$sandbox" 2>/dev/null || true
    wait "$sandbox" 2>/dev/null || true
  fi
  await 120 'the cgroups to empty' remove_cgroups "${WORK##*/}"
  rm -rf "$logs"
  mkdir -p "$logs"
  cp -R "$WORK/logs/." "$logs"
  rm -rf --one-file-system "$WORK"
  say "Cleaned up. The logs are in $logs"
}

WORK=$(mktemp -d /tmp/lockstep-kubernetes.XXXXXX)
export WORK
mkdir "$WORK/logs" "$WORK/context"
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

install_tools
if [[ -z $archive ]]; then
  say 'Building the release archive'
  (cd "$root" && mvn -B -q -Dquick -DskipTests -pl cli -am package)
  archive=$root/cli/target/lockstep-$(sed -n 's/^appVersion: //p' "$root/deploy/helm/lockstep/Chart.yaml").tar.gz
fi
cp "$archive" "$WORK/context/lockstep-release.tar.gz"
if [[ -n $previous ]]; then
  mkdir "$WORK/previous" "$WORK/previous-context"
  tar -xf "$previous" -C "$WORK/previous" --strip-components 1
  cp "$previous" "$WORK/previous-context/lockstep-release.tar.gz"
fi

# In the background, because bash runs no trap while it waits for a command in the foreground.
(
  enter_cgroups "${WORK##*/}"
  exec unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc \
    "$here/sandbox.sh" "$scenario"
) &
sandbox=$!
status=0
wait "$sandbox" || status=$?
sandbox=
((status == 0)) || fail "The test ended with code $status."
