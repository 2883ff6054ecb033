package dev.lockstep.server.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Holdings.Holding;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.Collections;
import org.junit.jupiter.api.Test;

/** A peer hangs up on a frame that is too large, so no limit may be raised beyond one. */
class FrameSizeTest {
  @Test
  void theRaftStateOfTheMostReplicasFitsAFrame() {
    String longestMember = "n".repeat(63) + "@" + "f".repeat(16);
    Holding.Builder holding =
        Holding.newBuilder()
            .setGroup(Long.MAX_VALUE)
            .setTerm(Long.MAX_VALUE)
            .setLastTerm(Long.MAX_VALUE)
            .setLastIndex(Long.MAX_VALUE)
            .setEndOffset(Long.MAX_VALUE)
            .setAbstains(true);
    holding
        .getMembershipBuilder()
        .addAllVoters(Collections.nCopies(Limits.MAX_REPLICAS, longestMember));
    Frame.Builder frame = Frame.newBuilder();
    frame
        .getHoldingsAnswerBuilder()
        .addAllClosed(Collections.nCopies(Limits.MAX_REPLICAS_PER_NODE, holding.build()));

    assertThat(frame.build().getSerializedSize()).isLessThan(FrameCodec.MAX_FRAME_BYTES);
  }

  @Test
  void theSummariesOfTheMostGroupsFitAFrame() {
    GroupSummary group =
        GroupSummary.newBuilder()
            .setName("g".repeat(Coordination.MAX_NAME_LENGTH))
            .setMembers(Integer.MAX_VALUE)
            .setPartitions(Integer.MAX_VALUE)
            .setLag(Long.MAX_VALUE)
            .setUnknownLags(Integer.MAX_VALUE)
            .setMissedDeletes(Integer.MAX_VALUE)
            .build();
    Frame.Builder frame = Frame.newBuilder();
    for (int coordinator = 0; coordinator < Coordination.COORDINATORS; coordinator++) {
      frame
          .getGroupsAnswerBuilder()
          .addCoordinatorsBuilder()
          .addAllGroups(Collections.nCopies(Coordination.MAX_GROUPS_PER_COORDINATOR, group));
    }

    assertThat(frame.build().getSerializedSize()).isLessThan(FrameCodec.MAX_FRAME_BYTES);
  }
}
