# Turns a ServiceMonitor into the configuration that the Prometheus Operator would give Prometheus.
# Each Secret's key is expected in the file SECRET/KEY.
def label_name: gsub("[^a-zA-Z0-9_]"; "_");
def file: "\(.name)/\(.key)";
def copy($from; $to): {source_labels: ["__meta_kubernetes_\($from)"], regex: "(.+)", target_label: $to};
def keep($from; $value): {source_labels: ["__meta_kubernetes_\($from)"], regex: $value, action: "keep"};

.metadata as $metadata | .spec as $spec | {
  global: {evaluation_interval: "5s"},
  rule_files: ["rules.json"],
  scrape_configs: [$spec.endpoints[] | {
    job_name: "serviceMonitor/\($metadata.namespace)/\($metadata.name)/\(.port)",
    scrape_interval: .interval,
    metrics_path: .path,
    scheme,
    tls_config: (.tlsConfig | {
      server_name: .serverName,
      ca_file: (.ca.secret | file),
      cert_file: (.cert.secret | file),
      key_file: (.keySecret | file)
    }),
    kubernetes_sd_configs: [{role: "endpoints", kubeconfig_file: $kubeconfig, namespaces: {names: [$metadata.namespace]}}],
    relabel_configs: [
      ($spec.selector.matchLabels | to_entries[] | keep("service_label_\(.key | label_name)"; .value)),
      keep("endpoint_port_name"; .port),
      copy("namespace"; "namespace"),
      copy("service_name"; "service"),
      copy("pod_name"; "pod"),
      copy("pod_container_name"; "container"),
      ($spec.podTargetLabels[] | label_name | copy("pod_label_\(.)"; .)),
      copy("service_name"; "job"),
      copy("service_label_\($spec.jobLabel | label_name)"; "job"),
      {target_label: "endpoint", replacement: .port}
    ]
  }]
}
