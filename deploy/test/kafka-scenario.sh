#!/bin/bash
# Only the step with Kafka's clients. Give this to run.sh as --scenario.
set -euo pipefail

: "${WORK:?Use run.sh, which gives this a Kubernetes of its own.}"
here=$(dirname -- "$0")
. "$here/common.sh"
. "$here/observe.sh"
. "$here/chart.sh"
. "$here/kafka.sh"

install_chart --values "$here/values.yaml"
open_to_outside
check_kafka
say 'Passed'
