package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.support.Labels;
import java.util.List;
import java.util.function.Supplier;

/** The operations that have several steps. */
public enum Operation {
  MOVE("n4 joins, and a replica moves to it", ReplicaMove::new),
  MORE_REPLICAS("A topic goes from one replica to three", () -> new ReplicationChange(1, 3)),
  FEWER_REPLICAS("A topic goes from three replicas to one", () -> new ReplicationChange(3, 1)),
  REASSIGNMENT(
      "A Kafka client moves the leader's replica to n4, cancels that, and moves it again",
      Reassignment::new),
  NAMED_MOVE(
      "The leader's replica is moved to n4, and pinned",
      () -> new NamedMove(List.of("n3", "n4", "n1"))),
  CANCELLED_MOVE(
      "The leader's replica is moved to n4, unless that is cancelled",
      () -> new NamedMove(List.of("n3", "n4", "n1"))),
  CANCELLED_SOLE_MOVE(
      "A partition's only replica is moved to n4, unless that is cancelled",
      () -> new NamedMove(List.of("n4"))),
  REPAIR_DURING_MOVE(
      "n3 is evicted while the leader's replica moves to n4, and n4 replaces n3 instead",
      RepairDuringMove::new),
  DISK_REPLACEMENT("n3 starts with an empty disk, and is refilled", DiskReplacement::new),
  ROLLBACK(
      "n3 starts on an older copy of its directory, while only n2 has the last record",
      Rollback::new),
  DECOMMISSION(
      "n3 is down and is decommissioned, and n4 takes its place",
      () -> new Decommission(RunContext.FOLLOWER, /* down= */ true)),
  DECOMMISSION_LEADER(
      "The leader n2 is decommissioned, and n4 takes its place",
      () -> new Decommission(RunContext.LEADER, /* down= */ false)),
  EVICTION("n3 is down and is evicted, and later returns", Eviction::new),
  RECOVERY(
      "n1 and n2 have lost their disks, n3 goes on alone, and they join again",
      UncleanRecovery::new),
  LEADER_TRANSFER(
      "n2 transfers leadership to n3",
      () -> context -> context.transferLeader(RunContext.FOLLOWER)),
  IDLE_PARTITION(
      "n3 returns to a partition that gets no more writes, and takes its lead", IdlePartition::new),
  CATCH_UP("n3 returns after the others have purged what it lacks", CatchUp::new),
  REPAIR("n3 starts with a damaged record, and is repaired", Repair::new),
  COMPACTION_ROUND("Compaction rounds run on every replica", CompactionRound::new),
  JOURNAL_RECLAIM(
      "Each node copies live batches out of a segment, and deletes it", JournalReclaim::new),
  TRANSACTION_COMMIT(
      "A transaction writes to two partitions, and commits",
      () -> new TransactionEnd(new TransferClient(), /* commit= */ true)),
  TRANSACTION_ABORT(
      "A transaction writes to two partitions, and aborts",
      () -> new TransactionEnd(new TransferClient(), /* commit= */ false)),
  KAFKA_TRANSACTION(
      "A Kafka producer takes its id, writes to two partitions, and commits",
      KafkaTransaction::new),
  CLASSIC_REBALANCE(
      "A second member joins a classic Kafka group, and both commit", ClassicRebalance::new),
  BACKUP("A backup is taken while transactions commit", Backup::new),
  ADD_PARTITIONS("A compacted topic grows as its first keys arrive", AddPartitions::new),
  TOPIC_DELETION("A topic is deleted, and its name is used again", TopicDeletion::new);

  private final String description;

  @SuppressWarnings("ImmutableEnumChecker") // Only a constructor.
  private final Supplier<Procedure> procedure;

  Operation(String description, Supplier<Procedure> procedure) {
    this.description = description;
    this.procedure = procedure;
  }

  public String description() {
    return description;
  }

  /** Whether the first fault of each schedule is its cancellation. */
  public boolean isCancelled() {
    return this == CANCELLED_MOVE || this == CANCELLED_SOLE_MOVE;
  }

  public Procedure newProcedure() {
    return procedure.get();
  }

  @Override
  public String toString() {
    return Labels.of(this);
  }
}
