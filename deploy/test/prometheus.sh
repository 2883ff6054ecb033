# shellcheck shell=bash
# A real Prometheus, given nothing but what the release's ServiceMonitor and PrometheusRule say.

: "${timeout_s:?Source observe.sh first.}"

# query EXPRESSION: prints the series as JSON.
query() {
  curl --silent --show-error --data-urlencode "query=$1" http://127.0.0.1:9090/api/v1/query |
    jq 'if .status == "success" then .data.result else error(.error) end'
}

has_data() {
  query "$1" | holds 'length > 0'
}

start_prometheus() {
  local secret key
  mkdir prometheus
  kubectl get servicemonitor/lockstep -o json >prometheus/monitor.json
  jq -r '.spec | .. | objects | select(.name and .key) | "\(.name) \(.key)"' prometheus/monitor.json |
    while read -r secret key; do
      mkdir -p "prometheus/$secret"
      secret_file "$secret" "$key" >"prometheus/$secret/$key"
    done
  jq --arg kubeconfig "$KUBECONFIG" -f "$(dirname -- "${BASH_SOURCE[0]}")/scrape-config.jq" \
    prometheus/monitor.json >prometheus/config.json
  kubectl get prometheusrule/lockstep -o json | jq .spec >prometheus/rules.json
  daemon prometheus prometheus --config.file prometheus/config.json --storage.tsdb.path prometheus/data \
    --web.listen-address 127.0.0.1:9090
  await "$timeout_s" 'Prometheus to scrape each pod once' has_data 'sum(up{job="lockstep"}) == 3 and count(up) == 3'
}

# Each variable but the job has the value that Grafana gives it for "All".
dashboard_queries() {
  field configmap/lockstep-dashboard '.data.lockstep\.json' | jq -r '.. | .expr? // empty
    | gsub("\\s+"; " ") | gsub("\\$__rate_interval"; "1m") | gsub("\\$job"; "lockstep") | gsub("\\$[a-z]+"; ".*")'
}

dashboard_has_data() {
  local expression status=0
  while read -r expression; do
    query "$expression" | holds 'any(.value[1] != "NaN")' >/dev/null || { echo "No data: $expression" && status=1; }
  done <prometheus/queries
  return "$status"
}

check_dashboard() {
  dashboard_queries >prometheus/queries
  [[ -s prometheus/queries ]] || fail 'The dashboard has no queries.'
  await 120 "the dashboard's queries" dashboard_has_data
  say "All $(wc -l <prometheus/queries) queries of the dashboard return data"
}
