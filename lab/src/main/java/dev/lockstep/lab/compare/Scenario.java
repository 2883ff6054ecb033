package dev.lockstep.lab.compare;

import com.google.common.collect.ImmutableMap;
import dev.lockstep.lab.history.CleanupPolicy;
import dev.lockstep.lab.host.Capability;
import dev.lockstep.lab.support.Labels;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A {@link Script}, with the question that it answers and the systems that it is put to. */
public enum Scenario {
  STALE_FOLLOWER(
      "A follower lags but is still in the ISR, and the leader dies. Can an acknowledged record be lost?",
      Script::staleFollower),
  UNCOMMITTED_TAIL(
      "The new leader lacks records that another replica has. What is truncated?",
      Script::uncommittedTail),
  SLOW_FOLLOWER("How long do writes stall when a follower freezes?", Script::slowFollower),
  LEADER_CRASH(
      "How long is failover, and does leadership return to the preferred replica?",
      Script::leaderCrash),
  WEAK_ACKS("What do acks=0 and acks=1 lose?", Script::weakAcks),
  UNCLEAN_ELECTION(
      "What does electing a stale replica lose, and what does refusing it cost?",
      Script::uncleanElection),
  POWER_CUT_ALL("All nodes lose power at once. What is left?", Script::powerCutAll),
  LAST_REPLICA_STANDING(
      "Both followers crash, then the leader loses power. What is left?",
      Script::lastReplicaStanding),
  ISOLATED_LEADER(
      "The leader is cut off from its peers, but clients still reach it. What happens to their writes?",
      Script::isolatedLeader),
  TWO_NODES_DOWN("Who stays writable on one node, and at what risk?", Script::twoNodesDown),
  TWO_DISKS_LOST(
      "Two disks vanish just after an acknowledgement. What is left?", Script::twoDisksLost),
  TOMBSTONE_RACE("Does a deleted key return?", on -> on.compaction().tombstoneRace()),
  ABORT_MARKER_RACE(
      "Is an aborted record served as committed?", on -> on.compaction().abortMarkerRace()),
  COMMIT_MARKER_RACE(
      "Is a committed record hidden as aborted?", on -> on.compaction().commitMarkerRace()),
  FROZEN_READER(
      "Does a committed transaction stay open, and stop readers?",
      on -> on.compaction().frozenReader());

  private final String question;

  @SuppressWarnings("ImmutableEnumChecker") // A reference to a method.
  private final Consumer<Script> script;

  Scenario(String question, Consumer<Script> script) {
    this.question = question;
    this.script = script;
  }

  public String question() {
    return question;
  }

  void execute(Script on) {
    script.accept(on);
  }

  /**
   * Both systems as they are usually run, and then with each setting that bears on the question.
   */
  public List<SystemConfig> systems() {
    return Stream.concat(
            Stream.of(SystemConfig.LOCKSTEP, SystemConfig.LOCKSTEP_KAFKA, SystemConfig.KAFKA),
            variants().stream())
        .toList();
  }

  private List<SystemConfig> variants() {
    return switch (this) {
      case SLOW_FOLLOWER, TWO_DISKS_LOST -> List.of(SystemConfig.LOCKSTEP_ACKS_ALL);
      case WEAK_ACKS -> List.of(SystemConfig.KAFKA_ACKS_1, SystemConfig.KAFKA_ACKS_0);
      case UNCLEAN_ELECTION -> List.of(SystemConfig.KAFKA_UNCLEAN);
      case POWER_CUT_ALL, LAST_REPLICA_STANDING -> List.of(SystemConfig.KAFKA_FSYNC);
      case ISOLATED_LEADER -> List.of(SystemConfig.KAFKA_ACKS_1);
      case TWO_NODES_DOWN -> List.of(SystemConfig.KAFKA_MIN_ISR_1);
      default -> List.of();
    };
  }

  public Set<Capability> capabilities() {
    return switch (this) {
      case POWER_CUT_ALL, LAST_REPLICA_STANDING -> Set.of(Capability.DISKS);
      case ISOLATED_LEADER -> Set.of(Capability.NETWORK);
      default -> Set.of();
    };
  }

  public CleanupPolicy policy() {
    return switch (this) {
      case TOMBSTONE_RACE, ABORT_MARKER_RACE, COMMIT_MARKER_RACE, FROZEN_READER ->
          CleanupPolicy.COMPACT;
      default -> CleanupPolicy.KEEP_ALL;
    };
  }

  /** Kafka's timers, where the default would make the scenario take minutes. */
  public Map<String, String> brokerSettings() {
    return switch (this) {
      case LEADER_CRASH -> Map.of("leader.imbalance.check.interval.seconds", "5");
      case TOMBSTONE_RACE -> Map.of("log.cleaner.backoff.ms", "200");
      case ABORT_MARKER_RACE, COMMIT_MARKER_RACE, FROZEN_READER ->
          ImmutableMap.of(
              "log.cleaner.backoff.ms", "200", "transaction.state.log.num.partitions", "1");
      default -> Map.of();
    };
  }

  @Override
  public String toString() {
    return Labels.of(this);
  }
}
