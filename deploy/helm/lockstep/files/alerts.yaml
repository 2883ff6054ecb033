# Alerts for nodes that are scraped as the job "lockstep", or by the Helm chart's annotations.
# docs/monitoring.md explains the metrics.
#
# A rule about a whole cluster drops the labels in which its nodes differ, and keeps the rest. So
# with several clusters, give each one's targets a label of its own; and if your scrape gives each
# node a further label, add it to the lists after "without".
groups:
  - name: lockstep-availability
    rules:
      - alert: LockstepNodeDown
        expr: up{job="lockstep"} == 0 or up{app_kubernetes_io_name="lockstep"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is unreachable."
          runbook: Read its log, and start it. Its partitions are not compacted until it returns.

      - alert: LockstepNodeNotReady
        expr: lockstep_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs, but is not ready."
          runbook: Its log says what it waits for. Check its seeds and its peer port.

      - alert: LockstepNoController
        expr: >-
          max without (instance, pod, node, kubernetes_pod_name, kubernetes_node,
            statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, controller_revision_hash,
            topology_kubernetes_io_zone, topology_kubernetes_io_region)
          (lockstep_controller_known) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The metadata has no leader, so topics cannot change and new producers cannot start.
          runbook: Restore the metadata's quorum by starting a majority of the nodes. `lockstep cluster status` names those that are down.

      # The best-informed node counts: one that is cut off sees no leaders at all.
      - alert: LockstepPartitionsLeaderless
        expr: >-
          min without (instance, pod, node, kubernetes_pod_name, kubernetes_node,
            statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, controller_revision_hash,
            topology_kubernetes_io_zone, topology_kubernetes_io_region)
          (lockstep_leaderless_partitions) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Partitions that take no writes: {{ $value }}."
          runbook: Restore their quorum by starting the nodes that the console names. If their data is lost, see "Recover from a lost quorum" in docs/operations.md.

      - alert: LockstepWritesFailing
        expr: sum without (reason) (rate(lockstep_produce_failures_total{reason=~"no_leader|not_enough_replicas|node_unavailable|overloaded|disk_full|damaged_data|internal"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps failing writes with server-side errors."
          runbook: Graph the failures by reason. For overloaded, look at the disk and at memory-budget; otherwise at the console.

  - name: lockstep-replication
    rules:
      - alert: LockstepPartitionsUnderReplicated
        expr: >-
          sum without (instance, pod, node, kubernetes_pod_name, kubernetes_node,
            statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, controller_revision_hash,
            topology_kubernetes_io_zone, topology_kubernetes_io_region)
          (lockstep_under_replicated_partitions) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Partitions with a replica out of sync: {{ $value }}."
          runbook: Find the node in the console, and check its process, disk and network. Restart no other node meanwhile.

      # A single-node cluster has no peers, and so does not fire this.
      - alert: LockstepPartitionsAtRisk
        expr: >-
          sum without (instance, pod, node, kubernetes_pod_name, kubernetes_node,
            statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, controller_revision_hash,
            topology_kubernetes_io_zone, topology_kubernetes_io_region)
          (lockstep_at_risk_partitions and count without (peer) (lockstep_peer_up)) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Partitions that one more failure would stop: {{ $value }}."
          runbook: Bring back the node that is down. Groups and transactions are at risk until the cluster has three nodes.

      # Kafka's ISR shrink. One restart keeps this true for five minutes, and so does not fire it.
      - alert: LockstepReplicasFallingOutOfSync
        expr: >-
          sum without (instance, pod, node, kubernetes_pod_name, kubernetes_node,
            statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, controller_revision_hash,
            topology_kubernetes_io_zone, topology_kubernetes_io_region)
          (increase(lockstep_sync_losses_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Followers keep falling out of sync. Writes still need a quorum, so none is less durable.
          runbook: Look for the node with slow fsyncs, long garbage collections or a poor network link.

      # Creating a partition takes one election, and a restart at most one for each Raft group.
      - alert: LockstepElectionsFrequent
        expr: increase(lockstep_elections_won_total[15m]) > 2 * (max_over_time(lockstep_replicas[15m]) + 1)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps winning elections, so leadership is unstable."
          runbook: Look for pauses and lost connections in the nodes' logs. On a slow network, raise failure-timeout.

  - name: lockstep-data
    rules:
      - alert: LockstepCompactionHeld
        expr: lockstep_compaction_held_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: "A partition led by {{ $labels.instance }} has waited over an hour for compaction."
          runbook: Bring back the node that the console names. If disks are filling, see "Unblock held compaction" in docs/compaction.md.

      - alert: LockstepCompactionFailing
        expr: lockstep_compaction_failing_partitions > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Compaction rounds keep failing on {{ $labels.instance }}."
          runbook: The console and the node's log give the cause.

      - alert: LockstepDamageFound
        expr: sum without (kind) (increase(lockstep_damage_found_total{kind=~"bytes|rows_lost"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has found corrupt data."
          runbook: It repairs itself. Check the disk, and run `lockstep verify`.

      - alert: LockstepDigestMismatch
        expr: sum without (kind) (increase(lockstep_damage_found_total{kind=~"outvoted|disputed"}[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: "A replica on {{ $labels.instance }} diverged from the others, and may have been read."
          runbook: Run `lockstep verify`, keep the logs, and test the host's memory.

      - alert: LockstepRepairBlocked
        expr: lockstep_blocked_repairs > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Damaged replicas on {{ $labels.instance }} that cannot be repaired: {{ $value }}."
          runbook: The console says why. Bring back missing nodes, and delete no files; see docs/repair.md.

  - name: lockstep-consumers
    rules:
      # An idle group has no record waiting, and a slow one still commits, so neither fires this.
      - alert: LockstepGroupStuck
        expr: lockstep_group_stalled_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} has left records waiting in a partition for {{ $value | humanizeDuration }}."
          runbook: Run `lockstep group describe` on it for the partition and its owner, or the transaction that it waits for. Delete a group that is no longer used.

      - alert: LockstepGroupLagging
        expr: lockstep_group_lag_seconds > 900 unless lockstep_group_stalled_seconds > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} is reading, but is {{ $value | humanizeDuration }} behind."
          runbook: Run `lockstep group describe` on it. If all partitions lag, add members; if one does, look at its owner and its keys. Retention deletes unread records too.

      # Such a group has no lag to fire the other two.
      - alert: LockstepGroupLagUnknown
        expr: lockstep_group_unknown_lags > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Partitions in which the lag of group {{ $labels.group }} is unknown: {{ $value }}."
          runbook: Run `lockstep group describe` on it. If the partitions have leaders, the group's offsets are beyond their ends or older than a recovery; reset them.

      - alert: LockstepGroupMissedDelete
        expr: lockstep_group_missed_deletes > 0
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} missed a delete, so its members may hold keys that are gone."
          runbook: Run `lockstep group describe` on it, and reset the partitions that it names. Raise delete.retention.ms if the group often lags so far.

      # A transaction may ask for a timeout of up to 15 minutes.
      - alert: LockstepTransactionHanging
        expr: lockstep_oldest_transaction_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "A transaction has kept committed readers waiting for {{ $value | humanizeDuration }}."
          runbook: Find it with `lockstep transaction list`. Abort it if it is open and its producer is gone. If it is committing or aborting, one of its partitions has no leader.

  - name: lockstep-resources
    rules:
      - alert: LockstepDiskFilling
        expr: lockstep_disk_free_bytes / lockstep_disk_size_bytes < 0.15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk free. Writes are refused when it is nearly full."
          runbook: Look for held compaction, then lower retention, trim, or grow the disk.

      - alert: LockstepDiskFullSoon
        expr: >-
          predict_linear(lockstep_disk_free_bytes[1h], 6 * 3600) < 0
          and lockstep_disk_free_bytes / lockstep_disk_size_bytes < 0.4
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "At the last hour's rate, the disk of {{ $labels.instance }} is full within six hours."
          runbook: Find the topic that grows with `lockstep topic list`, then lower its retention or grow the disk.

      - alert: LockstepFsyncSlow
        expr: histogram_quantile(0.99, rate(lockstep_journal_fsync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The fsync p99 is over 250 ms on {{ $labels.instance }}."
          runbook: Check the disk's health, and what else uses it.

      # An fsync that never returns is in no histogram.
      - alert: LockstepDiskStalled
        expr: lockstep_journal_stall_seconds > 30
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} has not finished a write for over 30 s."
          runbook: The node has stepped down as leader. Read the kernel's log, and repair or replace the disk.

      - alert: LockstepProduceSlow
        expr: histogram_quantile(0.99, rate(lockstep_produce_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The produce p99 is over 1 s on {{ $labels.instance }}."
          runbook: Compare the nodes' fsync times and journal backlogs. With acks=all, writes wait for the slowest replica.

      - alert: LockstepCollectingGarbage
        expr: sum without (gc) (rate(jvm_gc_collection_seconds_sum[5m])) > 0.2 and lockstep_ready
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} spends over a fifth of its time collecting garbage."
          runbook: Raise the heap with -Xmx in LOCKSTEP_JAVA_OPTS, or lower memory-budget.

      - alert: LockstepNodeRestarting
        expr: changes(process_start_time_seconds[30m]) > 2 and lockstep_ready
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in half an hour."
          runbook: Read the end of its previous log. If that just stops, look for the kernel's out-of-memory killer or a failing liveness probe.

      - alert: LockstepCertificateExpiring
        expr: lockstep_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within two weeks."
          runbook: Replace its files. If that was done, the node's log says why it has not loaded them.

      - alert: LockstepAuditLogFailing
        expr: increase(lockstep_audit_failures_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has failed to write its audit log in the last hour."
          runbook: Changes went ahead, and the node's log has their lines, so keep it. Check the disk's free space and speed.
