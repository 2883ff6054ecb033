package dev.lockstep.server.coordinator;

import com.google.common.primitives.Ints;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.statemachine.groups.GroupRows;

/** Spaces heartbeats so that a large group at rest costs little more than a small one. */
public final class HeartbeatInterval {
  private static final int MIN_MILLIS = 500;

  /** A member learns of a rebalance at its next heartbeat, so this is what one may take longer. */
  private static final int MAX_MILLIS = 3000;

  private static final int MILLIS_PER_MEMBER = 20;

  private static final int MIN_KAFKA_MILLIS = 1000;
  private static final int MAX_KAFKA_MILLIS = 5000;
  private static final int KAFKA_MILLIS_PER_MEMBER = 4;

  private HeartbeatInterval() {}

  /** Under KIP-848 it holds in a rebalance too: a group may be eight times as large. */
  public static int millisForKafka(GroupRow group) {
    return Ints.constrainToRange(
        KAFKA_MILLIS_PER_MEMBER * group.getMembersCount(), MIN_KAFKA_MILLIS, MAX_KAFKA_MILLIS);
  }

  static int millisFor(GroupRow group, String memberId) {
    int atRest =
        Ints.constrainToRange(MILLIS_PER_MEMBER * group.getMembersCount(), MIN_MILLIS, MAX_MILLIS);
    return atRest > MIN_MILLIS && expectsChange(group, memberId) ? MIN_MILLIS : atRest;
  }

  private static boolean expectsChange(GroupRow group, String memberId) {
    long member = GroupRows.member(group, memberId).orElseThrow().getNumber();
    return group.getUnbalancedAt() != 0
        || group.getTopicsList().stream()
            .flatMap(topic -> topic.getSeatsList().stream())
            .anyMatch(seat -> seat.getHeir() == member);
  }
}
