# promtool test rules deploy/prometheus/alerts.test.yaml
#
# Each test lists every alert that fires at a moment, so it also shows which stay quiet.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a node that stays down is named, and later its partitions and their compaction
    interval: 1m
    input_series:
      - {series: 'up{job="lockstep",instance="n3"}', values: 1 0x70}
      - {series: 'up{job="other",instance="x"}', values: 0x70}
      - {series: 'lockstep_under_replicated_partitions{instance="n1"}', values: 0 4x70}
      - {series: 'lockstep_under_replicated_partitions{instance="n2"}', values: 0 2x70}
      - {series: 'lockstep_sync_losses_total{instance="n1"}', values: 0 4x70}
      - {series: 'lockstep_compaction_held_seconds{instance="n1"}', values: 0+60x70}
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="LockstepNodeDown",instance="n3"}', value: 1}
          - {labels: '{alertname="LockstepPartitionsUnderReplicated"}', value: 1}
      - expr: *firing
        eval_time: 62m
        exp_samples:
          - {labels: '{alertname="LockstepNodeDown",instance="n3"}', value: 1}
          - {labels: '{alertname="LockstepPartitionsUnderReplicated"}', value: 1}
          - {labels: '{alertname="LockstepCompactionHeld",instance="n1"}', value: 1}
    alert_rule_test:
      - alertname: LockstepPartitionsUnderReplicated
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Partitions with a replica out of sync: 6."
              runbook: Find the node in the console, and check its process, disk and network. Restart no other node meanwhile.

  - name: a quick restart, a failover and a client's own mistakes wake nobody
    interval: 1m
    input_series:
      - {series: 'up{job="lockstep",instance="n3"}', values: 1 1 0 1x20}
      - {series: 'lockstep_ready{instance="n3"}', values: 1 1 _ 0 1x20}
      - {series: 'lockstep_under_replicated_partitions{instance="n1"}', values: 0 0 9 9 0x20}
      - {series: 'lockstep_leaderless_partitions{instance="n1"}', values: 0 0 3 0x20}
      - {series: 'lockstep_sync_losses_total{instance="n1"}', values: 0 0 6x20}
      - {series: 'lockstep_replicas{instance="n1"}', values: 9x22}
      - {series: 'lockstep_elections_won_total{instance="n1"}', values: 3 3 12x20}
      - {series: 'lockstep_produce_failures_total{instance="n1",reason="no_leader"}', values: 0 0 50x20}
      - {series: 'lockstep_produce_failures_total{instance="n1",reason="too_large"}', values: 0+9x22}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 20m
        exp_samples: []

  - name: a group that missed a delete is named until it is reset
    interval: 1m
    input_series:
      - {series: 'lockstep_group_missed_deletes{instance="n1",group="price cache"}', values: 0 2 2 0}
      - {series: 'lockstep_group_missed_deletes{instance="n1",group="billing"}', values: 0x3}
    promql_expr_test:
      - expr: count by (alertname, group) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="LockstepGroupMissedDelete",group="price cache"}', value: 1}
      - expr: *firing
        eval_time: 3m
        exp_samples: []

  - name: a node that is cut off does not speak for the cluster
    interval: 1m
    input_series:
      - {series: 'lockstep_leaderless_partitions{instance="n1"}', values: 0x10}
      - {series: 'lockstep_leaderless_partitions{instance="n3"}', values: 9x10}
      - {series: 'lockstep_controller_known{instance="n1"}', values: 1x10}
      - {series: 'lockstep_controller_known{instance="n3"}', values: 0x10}
      - {series: 'lockstep_ready{instance="n3"}', values: 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="LockstepNodeNotReady",instance="n3"}', value: 1}

  - name: the majority is lost
    interval: 1m
    input_series:
      - {series: 'lockstep_leaderless_partitions{instance="n1"}', values: 0 9x10}
      - {series: 'lockstep_controller_known{instance="n1"}', values: 1 0x10}
      - {series: 'lockstep_produce_failures_total{instance="n1",reason="no_leader"}', values: 0+5x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="LockstepNoController"}', value: 1}
          - {labels: '{alertname="LockstepPartitionsLeaderless"}', value: 1}
          - {labels: '{alertname="LockstepWritesFailing",instance="n1"}', value: 1}

  - name: a node that comes and goes is noticed, although every scrape finds it in sync
    interval: 1m
    input_series:
      - {series: 'lockstep_under_replicated_partitions{instance="n1"}', values: 0x20}
      - {series: 'lockstep_sync_losses_total{instance="n1"}', values: 0+1x20}
      - {series: 'lockstep_replicas{instance="n1"}', values: 9x20}
      - {series: 'lockstep_elections_won_total{instance="n1"}', values: 0+3x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="LockstepReplicasFallingOutOfSync"}', value: 1}
          - {labels: '{alertname="LockstepElectionsFrequent",instance="n1"}', value: 1}

  - name: damage is reported for an hour although it is repaired, and for as long as it is not
    interval: 1m
    input_series:
      - {series: 'lockstep_damage_found_total{instance="n1",kind="bytes"}', values: 0 1x80}
      - {series: 'lockstep_damage_found_total{instance="n2",kind="disputed"}', values: 0 1x80}
      - {series: 'lockstep_blocked_repairs{instance="n1"}', values: 0 1 0x80}
      - {series: 'lockstep_blocked_repairs{instance="n2"}', values: 0 1x80}
      - {series: 'lockstep_compaction_failing_partitions{instance="n2"}', values: 0 1x80}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="LockstepDamageFound",instance="n1"}', value: 1}
          - {labels: '{alertname="LockstepDigestMismatch",instance="n2"}', value: 1}
          - {labels: '{alertname="LockstepRepairBlocked",instance="n2"}', value: 1}
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="LockstepRepairBlocked",instance="n2"}', value: 1}
          - {labels: '{alertname="LockstepCompactionFailing",instance="n2"}', value: 1}

  - name: n1 is short of everything, and n2 is just within bounds
    interval: 1m
    input_series:
      - {series: 'lockstep_certificate_expiry_timestamp_seconds{instance="n1"}', values: 1100000x20}
      - {series: 'lockstep_certificate_expiry_timestamp_seconds{instance="n2"}', values: 1300000x20}
      - {series: 'lockstep_disk_size_bytes{instance="n1"}', values: 100x20}
      - {series: 'lockstep_disk_free_bytes{instance="n1"}', values: 14x20}
      - {series: 'lockstep_disk_size_bytes{instance="n2"}', values: 100x20}
      - {series: 'lockstep_disk_free_bytes{instance="n2"}', values: 16x20}
      - {series: 'lockstep_journal_stall_seconds{instance="n1"}', values: 0+60x20}
      - {series: 'lockstep_journal_stall_seconds{instance="n2"}', values: 2x20}
      - {series: 'lockstep_journal_fsync_seconds_bucket{instance="n1",le="0.25"}', values: 0+950x20}
      - {series: 'lockstep_journal_fsync_seconds_bucket{instance="n1",le="0.5"}', values: 0+1000x20}
      - {series: 'lockstep_journal_fsync_seconds_bucket{instance="n1",le="+Inf"}', values: 0+1000x20}
      - {series: 'lockstep_journal_fsync_seconds_bucket{instance="n2",le="0.25"}', values: 0+995x20}
      - {series: 'lockstep_journal_fsync_seconds_bucket{instance="n2",le="0.5"}', values: 0+1000x20}
      - {series: 'lockstep_journal_fsync_seconds_bucket{instance="n2",le="+Inf"}', values: 0+1000x20}
      - {series: 'lockstep_produce_seconds_bucket{instance="n1",le="1.0"}', values: 0+950x20}
      - {series: 'lockstep_produce_seconds_bucket{instance="n1",le="2.5"}', values: 0+1000x20}
      - {series: 'lockstep_produce_seconds_bucket{instance="n1",le="+Inf"}', values: 0+1000x20}
      - {series: 'lockstep_produce_seconds_bucket{instance="n2",le="1.0"}', values: 0+995x20}
      - {series: 'lockstep_produce_seconds_bucket{instance="n2",le="2.5"}', values: 0+1000x20}
      - {series: 'lockstep_produce_seconds_bucket{instance="n2",le="+Inf"}', values: 0+1000x20}
      - {series: 'lockstep_ready{job="lockstep",instance="n1"}', values: 1x20}
      - {series: 'lockstep_ready{job="lockstep",instance="n2"}', values: 1x20}
      - {series: 'jvm_gc_collection_seconds_sum{job="lockstep",instance="n1",gc="young"}', values: 0+8x20}
      - {series: 'jvm_gc_collection_seconds_sum{job="lockstep",instance="n1",gc="old"}', values: 0+8x20}
      - {series: 'jvm_gc_collection_seconds_sum{job="lockstep",instance="n2",gc="young"}', values: 0+8x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="LockstepCertificateExpiring",instance="n1"}', value: 1}
          - {labels: '{alertname="LockstepDiskFilling",instance="n1"}', value: 1}
          - {labels: '{alertname="LockstepDiskStalled",instance="n1"}', value: 1}
          - {labels: '{alertname="LockstepFsyncSlow",instance="n1"}', value: 1}
          - {labels: '{alertname="LockstepProduceSlow",instance="n1"}', value: 1}
          - {labels: '{alertname="LockstepCollectingGarbage",instance="n1"}', value: 1}

  - name: partitions at risk are reported for a cluster, and not for a node that is alone
    interval: 1m
    input_series:
      - {series: 'lockstep_at_risk_partitions{cluster="pair",instance="n1"}', values: 7x20}
      - {series: 'lockstep_at_risk_partitions{cluster="pair",instance="n2"}', values: 5x20}
      - {series: 'lockstep_peer_up{cluster="pair",instance="n1",peer="n2"}', values: 1x20}
      - {series: 'lockstep_peer_up{cluster="pair",instance="n2",peer="n1"}', values: 1x20}
      - {series: 'lockstep_at_risk_partitions{cluster="alone",instance="n3"}', values: 12x20}
    alert_rule_test:
      - alertname: LockstepPartitionsAtRisk
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: pair}
            exp_annotations:
              summary: "Partitions that one more failure would stop: 12."
              runbook: Bring back the node that is down. Groups and transactions are at risk until the cluster has three nodes.

  - name: scraped by annotation, a node that is cut off speaks for no cluster, and two releases stay apart
    interval: 1m
    input_series:
      - {series: 'up{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="a",instance="a2",pod="a-2",node="m2",statefulset_kubernetes_io_pod_name="a-2",apps_kubernetes_io_pod_index="2",controller_revision_hash="r2",topology_kubernetes_io_zone="z2"}', values: 0x20}
      - {series: 'lockstep_controller_known{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="a",instance="a0",pod="a-0",node="m0",statefulset_kubernetes_io_pod_name="a-0",apps_kubernetes_io_pod_index="0",controller_revision_hash="r0",topology_kubernetes_io_zone="z0"}', values: 1x20}
      - {series: 'lockstep_controller_known{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="a",instance="a1",pod="a-1",node="m1",statefulset_kubernetes_io_pod_name="a-1",apps_kubernetes_io_pod_index="1",controller_revision_hash="r1",topology_kubernetes_io_zone="z1"}', values: 0x20}
      - {series: 'lockstep_controller_known{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="b",instance="b0",pod="b-0",node="m0",statefulset_kubernetes_io_pod_name="b-0",apps_kubernetes_io_pod_index="0",controller_revision_hash="r0",topology_kubernetes_io_zone="z0"}', values: 0x20}
      - {series: 'lockstep_leaderless_partitions{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="a",instance="a0",pod="a-0",node="m0",statefulset_kubernetes_io_pod_name="a-0",apps_kubernetes_io_pod_index="0",controller_revision_hash="r0",topology_kubernetes_io_zone="z0"}', values: 0x20}
      - {series: 'lockstep_leaderless_partitions{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="a",instance="a1",pod="a-1",node="m1",statefulset_kubernetes_io_pod_name="a-1",apps_kubernetes_io_pod_index="1",controller_revision_hash="r1",topology_kubernetes_io_zone="z1"}', values: 9x20}
      - {series: 'lockstep_under_replicated_partitions{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="a",instance="a0",pod="a-0",node="m0",statefulset_kubernetes_io_pod_name="a-0",apps_kubernetes_io_pod_index="0",controller_revision_hash="r0",topology_kubernetes_io_zone="z0"}', values: 2x20}
      - {series: 'lockstep_under_replicated_partitions{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="a",instance="a1",pod="a-1",node="m1",statefulset_kubernetes_io_pod_name="a-1",apps_kubernetes_io_pod_index="1",controller_revision_hash="r1",topology_kubernetes_io_zone="z1"}', values: 3x20}
      - {series: 'lockstep_ready{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="a",instance="a0",pod="a-0",node="m0",statefulset_kubernetes_io_pod_name="a-0",apps_kubernetes_io_pod_index="0",controller_revision_hash="r0",topology_kubernetes_io_zone="z0"}', values: 1x20}
      - {series: 'jvm_gc_collection_seconds_sum{job="kubernetes-pods",namespace="shop",app_kubernetes_io_name="lockstep",app_kubernetes_io_instance="a",instance="a0",pod="a-0",node="m0",statefulset_kubernetes_io_pod_name="a-0",apps_kubernetes_io_pod_index="0",controller_revision_hash="r0",topology_kubernetes_io_zone="z0",gc="old"}', values: 0+30x20}
      - {series: 'up{job="kubernetes-pods",app_kubernetes_io_name="other",instance="x"}', values: 0x20}
      - {series: 'jvm_gc_collection_seconds_sum{job="kubernetes-pods",instance="x",gc="old"}', values: 0+30x20}
    promql_expr_test:
      - expr: count by (alertname, app_kubernetes_io_instance, pod) (ALERTS{alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="LockstepNodeDown",app_kubernetes_io_instance="a",pod="a-2"}', value: 1}
          - {labels: '{alertname="LockstepCollectingGarbage",app_kubernetes_io_instance="a",pod="a-0"}', value: 1}
          - {labels: '{alertname="LockstepPartitionsUnderReplicated",app_kubernetes_io_instance="a"}', value: 1}
          - {labels: '{alertname="LockstepNoController",app_kubernetes_io_instance="b"}', value: 1}

  - name: scraped by the PodMonitor, a node that is cut off speaks for no cluster, and two releases stay apart
    interval: 1m
    input_series:
      - {series: 'up{job="lockstep",namespace="shop",app_kubernetes_io_instance="a",container="lockstep",endpoint="http",instance="a2",pod="a-2"}', values: 0x20}
      - {series: 'lockstep_controller_known{job="lockstep",namespace="shop",app_kubernetes_io_instance="a",container="lockstep",endpoint="http",instance="a0",pod="a-0"}', values: 1x20}
      - {series: 'lockstep_controller_known{job="lockstep",namespace="shop",app_kubernetes_io_instance="a",container="lockstep",endpoint="http",instance="a1",pod="a-1"}', values: 0x20}
      - {series: 'lockstep_controller_known{job="lockstep",namespace="shop",app_kubernetes_io_instance="b",container="lockstep",endpoint="http",instance="b0",pod="b-0"}', values: 0x20}
      - {series: 'lockstep_leaderless_partitions{job="lockstep",namespace="shop",app_kubernetes_io_instance="a",container="lockstep",endpoint="http",instance="a0",pod="a-0"}', values: 0x20}
      - {series: 'lockstep_leaderless_partitions{job="lockstep",namespace="shop",app_kubernetes_io_instance="a",container="lockstep",endpoint="http",instance="a1",pod="a-1"}', values: 9x20}
      - {series: 'lockstep_under_replicated_partitions{job="lockstep",namespace="shop",app_kubernetes_io_instance="a",container="lockstep",endpoint="http",instance="a0",pod="a-0"}', values: 2x20}
      - {series: 'lockstep_under_replicated_partitions{job="lockstep",namespace="shop",app_kubernetes_io_instance="a",container="lockstep",endpoint="http",instance="a1",pod="a-1"}', values: 3x20}
      - {series: 'lockstep_ready{job="lockstep",namespace="shop",app_kubernetes_io_instance="a",container="lockstep",endpoint="http",instance="a0",pod="a-0"}', values: 1x20}
      - {series: 'jvm_gc_collection_seconds_sum{job="lockstep",namespace="shop",app_kubernetes_io_instance="a",container="lockstep",endpoint="http",instance="a0",pod="a-0",gc="old"}', values: 0+30x20}
      - {series: 'up{job="kubernetes-pods",app_kubernetes_io_name="other",instance="x"}', values: 0x20}
      - {series: 'jvm_gc_collection_seconds_sum{job="kubernetes-pods",instance="x",gc="old"}', values: 0+30x20}
    promql_expr_test:
      - expr: count by (alertname, app_kubernetes_io_instance, pod) (ALERTS{alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="LockstepNodeDown",app_kubernetes_io_instance="a",pod="a-2"}', value: 1}
          - {labels: '{alertname="LockstepCollectingGarbage",app_kubernetes_io_instance="a",pod="a-0"}', value: 1}
          - {labels: '{alertname="LockstepPartitionsUnderReplicated",app_kubernetes_io_instance="a"}', value: 1}
          - {labels: '{alertname="LockstepNoController",app_kubernetes_io_instance="b"}', value: 1}

  - name: a group that stops is stuck, one that is slow lags, and one that is idle or keeps up is left alone
    interval: 1m
    input_series:
      - {series: 'lockstep_group_stalled_seconds{instance="n1",group="stopped"}', values: 0+60x40}
      - {series: 'lockstep_group_lag_seconds{instance="n1",group="stopped"}', values: 0+60x40}
      - {series: 'lockstep_group_stalled_seconds{instance="n1",group="slow"}', values: 0x40}
      - {series: 'lockstep_group_lag_seconds{instance="n1",group="slow"}', values: 0+60x40}
      - {series: 'lockstep_group_stalled_seconds{instance="n2",group="idle"}', values: 0x40}
      - {series: 'lockstep_group_lag_seconds{instance="n2",group="idle"}', values: 0x40}
      - {series: 'lockstep_group_stalled_seconds{instance="n2",group="redeployed"}', values: 0 60 120 180 0x36}
      - {series: 'lockstep_group_unknown_lags{instance="n2",group="redeployed"}', values: 0 1 0x38}
      - {series: 'lockstep_group_unknown_lags{instance="n3",group="recovered"}', values: 0 2x39}
    promql_expr_test:
      - expr: &firingGroups count by (alertname, group) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: *firingGroups
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="LockstepGroupStuck",group="stopped"}', value: 1}
      - expr: *firingGroups
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="LockstepGroupStuck",group="stopped"}', value: 1}
          - {labels: '{alertname="LockstepGroupLagging",group="slow"}', value: 1}
          - {labels: '{alertname="LockstepGroupLagUnknown",group="recovered"}', value: 1}

  - name: a transaction that stays open is reported until it ends, and a stream of short ones is not
    interval: 1m
    input_series:
      - {series: 'lockstep_oldest_transaction_seconds{instance="n1"}', values: 0+60x8 0x5}
      - {series: 'lockstep_oldest_transaction_seconds{instance="n2"}', values: 2x14}
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="LockstepTransactionHanging",instance="n1"}', value: 1}
      - expr: *firing
        eval_time: 10m
        exp_samples: []

  - name: a disk that fills fast and a node that keeps restarting are named
    interval: 1m
    input_series:
      - {series: 'lockstep_disk_size_bytes{instance="n1"}', values: 1000x60}
      - {series: 'lockstep_disk_free_bytes{instance="n1"}', values: 390-2x60}
      - {series: 'lockstep_disk_size_bytes{instance="n2"}', values: 1000x60}
      - {series: 'lockstep_disk_free_bytes{instance="n2"}', values: 300x60}
      - {series: 'lockstep_ready{instance="n2"}', values: 1x60}
      - {series: 'process_start_time_seconds{instance="n2"}', values: 1x20 2x40}
      - {series: 'lockstep_ready{instance="n3"}', values: 1x60}
      - {series: 'process_start_time_seconds{instance="n3"}', values: 1x30 2 2 3 3 4x25}
      - {series: 'process_start_time_seconds{instance="other"}', values: 1+1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="LockstepDiskFullSoon",instance="n1"}', value: 1}
          - {labels: '{alertname="LockstepNodeRestarting",instance="n3"}', value: 1}

  - name: one failure of the audit log is reported for an hour, and a restart after it is not
    interval: 1m
    input_series:
      - {series: 'lockstep_audit_failures_total{instance="n1"}', values: 0x4 1x70 0x10}
      - {series: 'lockstep_audit_failures_total{instance="n2"}', values: 0x85}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="LockstepAuditLogFailing",instance="n1"}', value: 1}
      - expr: *firing
        eval_time: 80m
        exp_samples: []
