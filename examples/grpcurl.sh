#!/bin/sh
# Creates a topic, writes two records and reads them back with grpcurl, which learns the API from
# the node. Any node will do: it forwards what it does not lead.
#
# Usage: grpcurl.sh [HOST:PORT [NEW_TOPIC]]
set -eu

node=${1:-127.0.0.1:9401}
topic=${2:-grpcurl-example}

call() {
  grpcurl -plaintext -d @ "$node" "lockstep.v1.$1"
}

# In gRPC's JSON, bytes are written in Base64.
bytes() {
  printf '%s' "$1" | base64
}

call Admin/CreateTopic <<JSON
{"name": "$topic"}
JSON

call Log/Produce <<JSON
{
  "topic": "$topic",
  "partition": 0,
  "records": [
    {"key": "$(bytes greeting)", "value": "$(bytes hello)"},
    {"key": "$(bytes greeting)", "value": "$(bytes 'hello again')"}
  ]
}
JSON

call Log/Fetch <<JSON
{"position": {"topic": "$topic", "partition": 0, "offset": 0}, "maxWaitMs": 5000}
JSON
