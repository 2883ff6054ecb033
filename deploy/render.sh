#!/bin/sh
# Prints the plain manifests, which are the chart with a Secret of the user's making. Needs helm.
set -eu

manifests=$(helm template lockstep "$(dirname -- "$0")/helm/lockstep" --set security.existingSecret=lockstep-tls)
echo '# Rendered from the chart. Change that, and run: deploy/render.sh >deploy/kubernetes/lockstep.yaml'
# Versions of Helm differ in the blank lines that they leave.
printf '%s\n' "$manifests" | grep -v '^ *$'
