# Scrapes the chart's pods from a Prometheus that has no operator. Replace NAMESPACE, and for a
# release that is not called lockstep, the names marked below. docs/kubernetes.md tells how to get
# the two files.
scrape_configs:
  - job_name: lockstep
    scheme: https
    tls_config:
      ca_file: ca.crt
      server_name: lockstep.NAMESPACE.svc # the release's Service
    authorization:
      credentials_file: prometheus.token
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [NAMESPACE]
        selectors:
          - role: pod
            label: app.kubernetes.io/name=lockstep,app.kubernetes.io/instance=lockstep # the release
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: http
        action: keep
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod
