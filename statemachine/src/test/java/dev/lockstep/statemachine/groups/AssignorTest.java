package dev.lockstep.statemachine.groups;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.TopicShape;
import java.util.Collections;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Members come and go at random, and sooner or later release what is revoked. */
class AssignorTest {
  private static final int PARTITIONS = 12;

  private final GroupRow.Builder group = GroupRow.newBuilder();
  private long index;

  @BeforeEach
  void addTopic() {
    group
        .addTopicsBuilder()
        .setShape(TopicShape.newBuilder().setName("t").setId("id").setPartitions(PARTITIONS))
        .addAllSeats(Collections.nCopies(PARTITIONS, GroupRow.Seat.getDefaultInstance()));
    join();
  }

  @Test
  void aPartitionLeavesALiveOwnerOnlyByItsReleaseAndLoadsEvenOut() {
    long seed = Long.getLong("seed", System.nanoTime());
    System.out.println("Seed " + seed);
    var random = new Random(seed);
    for (int step = 0; step < 5000; step++) {
      List<GroupRow.Seat> before = group.getTopics(0).getSeatsList();
      long someone = members().get(random.nextInt(members().size()));
      int choice = random.nextInt(4);
      if (choice == 0 && members().size() < 15) {
        join();
      } else if (choice == 1 && members().size() > 1) {
        leave(someone);
      } else if (choice == 2) {
        release(someone);
      } else {
        new Assignor(group, ++index).balance();
      }
      for (int partition = 0; partition < PARTITIONS; partition++) {
        GroupRow.Seat was = before.get(partition);
        GroupRow.Seat is = group.getTopics(0).getSeats(partition);
        assertThat(members()).contains(is.getOwner());
        if (is.getOwner() != was.getOwner()) {
          assertThat(was.getOwner()).isEqualTo(someone);
          assertThat(choice).isIn(1, 2);
          assertThat(is.getGrant()).isGreaterThan(was.getGrant());
        }
      }
      if (step % 50 == 0) {
        rebalanceFully();
        IntSummaryStatistics loads =
            members().stream().mapToInt(member -> assigned(member).size()).summaryStatistics();
        assertThat(loads.getSum()).isEqualTo(PARTITIONS);
        assertThat(loads.getMax() - loads.getMin()).isLessThanOrEqualTo(1);
      }
    }
  }

  @Test
  void aMemberThatKeepsComingBackNeverTouchesWhatTheOthersHadAllAlong() {
    IntStream.range(0, 3).forEach(any -> join());
    rebalanceFully();
    Map<Long, List<Grant>> own = Maps.toMap(members().subList(0, 3), this::assigned);

    for (int restart = 0; restart < 10; restart++) {
      leave(members().get(3));
      rebalanceFully();
      join();
      rebalanceFully();
      own.forEach((member, grants) -> assertThat(assigned(member)).hasSize(3).isEqualTo(grants));
    }
  }

  @Test
  void aTopicThatNobodyReadsStaysWithItsOwnersUntilTheyReleaseItOrLeave() {
    join();
    rebalanceFully();
    List<Long> owners = members();
    group.getMembersBuilderList().forEach(GroupRow.Member.Builder::clearTopics);
    var assignor = new Assignor(group, ++index);
    assignor.assignUnowned();
    assignor.balance();
    assertThat(assigned(owners.get(0))).isEmpty();

    release(owners.get(0));
    assignor.dropEmptyTopics();
    assertThat(GroupRows.grantsOf(group.build(), "m" + owners.get(1)).getRevokedList())
        .hasSize(PARTITIONS / 2);

    leave(owners.get(1));
    assignor.dropEmptyTopics();
    assertThat(group.getTopicsList()).isEmpty();
  }

  private List<Long> members() {
    return group.getMembersList().stream().map(GroupRow.Member::getNumber).toList();
  }

  private List<Grant> assigned(long member) {
    return GroupRows.grantsOf(group.build(), "m" + member).getAssignedList();
  }

  private void join() {
    index++;
    group.addMembersBuilder().setId("m" + index).setNumber(index).addTopics("t");
    new Assignor(group, index).assignUnowned();
  }

  private void leave(long member) {
    group.removeMembers(members().indexOf(member));
    new Assignor(group, ++index).assignUnowned();
  }

  private void release(long member) {
    var assignor = new Assignor(group, ++index);
    GroupRows.grantsOf(group.build(), "m" + member)
        .getRevokedList()
        .forEach(grant -> assignor.release(member, grant));
  }

  private void rebalanceFully() {
    new Assignor(group, ++index).balance();
    members().forEach(this::release);
  }
}
