#!/bin/bash
# The first process in the namespaces that run.sh makes. When it ends, so does everything in them.
set -euo pipefail

here=$(dirname -- "$0")
. "$here/common.sh"
. "$here/tools.sh"
. "$here/isolation.sh"
. "$here/images.sh"
. "$here/kubernetes/credentials.sh"
. "$here/kubernetes/control-plane.sh"
. "$here/kubernetes/node.sh"

isolate
use_tools
cd "$WORK"

say 'Building the image'
build_images "$here/.."

say 'Starting Kubernetes'
make_credentials
start_control_plane
start_node "$here/kubernetes"

trap 'kubectl get events,pods,pvc --all-namespaces -o wide >logs/objects.log 2>&1; keep_pod_logs' EXIT
"$1"
