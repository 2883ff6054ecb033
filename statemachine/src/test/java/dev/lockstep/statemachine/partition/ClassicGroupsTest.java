package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_GROUP_ACTIVE;
import static dev.lockstep.api.v1.Reason.REASON_GROUP_PROTOCOL;
import static dev.lockstep.api.v1.Reason.REASON_INSTANCE_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_REBALANCING;
import static dev.lockstep.api.v1.Reason.REASON_STALE_GENERATION;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_MEMBER;
import static dev.lockstep.internal.state.ClassicGroup.State.COMPLETING_REBALANCE;
import static dev.lockstep.internal.state.ClassicGroup.State.EMPTY;
import static dev.lockstep.internal.state.ClassicGroup.State.PREPARING_REBALANCE;
import static dev.lockstep.internal.state.ClassicGroup.State.STABLE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.ClassicGroup;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.MemberRef;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The replicated steps of Kafka's classic rebalances. */
class ClassicGroupsTest {
  private static final String GROUP = "night shift";
  private static final String DYNAMIC = "";

  @AutoClose private final StoredCoordinator coordinator = new StoredCoordinator();

  @Test
  void theFirstRebalanceWaitsForMoreMembersAndALaterOneOnlyForThoseItHas() {
    coordinator.accept(firstJoin("a", DYNAMIC, "range"));
    coordinator.accept(firstJoin("b", DYNAMIC, "range"));
    assertIn(PREPARING_REBALANCE, 0);
    coordinator.accept(completeJoin());
    assertIn(COMPLETING_REBALANCE, 1);
    coordinator.accept(sync("b", 1, "b"));
    assertIn(COMPLETING_REBALANCE, 1);
    coordinator.accept(sync("a", 1, "a", "b"));
    assertIn(STABLE, 1);

    coordinator.accept(firstJoin("c", DYNAMIC, "range"));
    coordinator.accept(join("b", DYNAMIC, "range"));
    coordinator.reload();
    assertIn(PREPARING_REBALANCE, 1);
    coordinator.accept(join("a", DYNAMIC, "range"));
    assertIn(COMPLETING_REBALANCE, 2);
    coordinator.assertRefuses(sync("a", 1, "a"), REASON_STALE_GENERATION);
    coordinator.accept(sync("a", 2, "a", "c"));

    assertThat(assignments()).containsExactly("a: a in 2", "b: ", "c: c in 2");
  }

  @Test
  void aMemberThatMissesARebalanceIsOutAndALateTimeoutEndsNoOtherOne() {
    stabilize(firstJoin("a", DYNAMIC, "range"), firstJoin("b", DYNAMIC, "range"));
    coordinator.accept(join("b", DYNAMIC, "range", "sticky"));
    Coordinate.Builder timeout = completeJoin();
    coordinator.accept(timeout);

    assertThat(group().getLeader()).isEqualTo("b");
    coordinator.assertRefuses(join("a", DYNAMIC, "range"), REASON_UNKNOWN_MEMBER);
    coordinator.accept(firstJoin("c", DYNAMIC, "range"));
    coordinator.accept(timeout);
    assertIn(PREPARING_REBALANCE, 2);
    assertThat(members()).map(ClassicMember::getId).containsExactly("b", "c");
  }

  @Test
  void aRepeatedJoinCausesARebalanceOnlyFromTheLeaderOfAStableGroup() {
    coordinator.accept(firstJoin("a", DYNAMIC, "range"));
    coordinator.accept(firstJoin("b", DYNAMIC, "range"));
    coordinator.accept(completeJoin());
    coordinator.accept(join("a", DYNAMIC, "range"));
    assertIn(COMPLETING_REBALANCE, 1);
    coordinator.accept(sync("a", 1, "a", "b"));
    coordinator.accept(join("b", DYNAMIC, "range"));
    assertIn(STABLE, 1);

    coordinator.accept(join("a", DYNAMIC, "range"));

    assertIn(PREPARING_REBALANCE, 1);
  }

  @Test
  void theMembersVoteAmongTheProtocolsThatAllHave() {
    stabilize(
        firstJoin("a", DYNAMIC, "range", "sticky"),
        firstJoin("b", DYNAMIC, "own", "sticky", "range"),
        firstJoin("c", DYNAMIC, "sticky", "range"));

    assertThat(group().getProtocol()).isEqualTo("sticky");
    coordinator.assertRefuses(firstJoin("d", DYNAMIC, "own"), REASON_GROUP_PROTOCOL);
    coordinator.assertRefuses(firstJoin("d", DYNAMIC), REASON_GROUP_PROTOCOL);
  }

  @Test
  void aStaticMemberReturnsToItsAssignmentAndFencesItsEarlierSelf() {
    stabilize(firstJoin("a", "host-1", "range"), firstJoin("b", "host-2", "range"));
    coordinator.reload();

    coordinator.accept(firstJoin("a2", "host-1", "range"));

    assertIn(STABLE, 1);
    assertThat(group().getLeader()).isEqualTo("a2");
    assertThat(assignments()).containsExactly("a2: a in 1", "b: b in 1");
    coordinator.assertRefuses(join("a", "host-1", "range"), REASON_INSTANCE_FENCED);
    coordinator.assertRefuses(commit(ref("a", 1).setInstanceId("host-1")), REASON_INSTANCE_FENCED);
    coordinator.assertRefuses(firstJoin("b", "host-1", "range"), REASON_INSTANCE_FENCED);
  }

  @Test
  void anAbsentStaticMemberOutlastsARebalanceButDoesNotLeadIt() {
    stabilize(firstJoin("a", "host-1", "range"));
    coordinator.accept(firstJoin("b", DYNAMIC, "range"));
    coordinator.accept(completeJoin());

    assertThat(members()).map(ClassicMember::getId).containsExactly("a", "b");
    assertThat(group().getLeader()).isEqualTo("b");
    coordinator.accept(leave(ref("b", 2)));
    coordinator.accept(completeJoin());
    assertIn(PREPARING_REBALANCE, 2);
    coordinator.accept(leave(ref("", 2).setInstanceId("host-1")));
    assertIn(EMPTY, 3);
  }

  @Test
  void onlyAMemberOfTheCurrentGenerationCommits() {
    stabilize(firstJoin("a", DYNAMIC, "range"));
    coordinator.assertRefuses(commit(ref("", -1)), REASON_UNKNOWN_MEMBER);
    coordinator.accept(firstJoin("b", DYNAMIC, "range"));
    coordinator.accept(commit(ref("a", 1)));
    coordinator.accept(join("a", DYNAMIC, "range"));

    coordinator.assertRefuses(commit(ref("a", 1)), REASON_STALE_GENERATION);
    coordinator.assertRefuses(commit(ref("a", 2)), REASON_REBALANCING);
    coordinator.accept(leave(ref("a", 2)));
    coordinator.assertRefuses(commit(ref("a", 2)), REASON_UNKNOWN_MEMBER);
  }

  @Test
  void aGroupHasOneProtocolForAsLongAsItHasMembers() {
    Coordinate.Builder nativeJoin = Coordinate.newBuilder();
    nativeJoin
        .getAttendBuilder()
        .getHeartbeatBuilder()
        .setGroup(GROUP)
        .setMemberId("n")
        .setJoin(true);
    stabilize(firstJoin("a", DYNAMIC, "range"));

    coordinator.assertRefuses(nativeJoin, REASON_GROUP_PROTOCOL);
    coordinator.assertRefuses(Coordinate.newBuilder().setDeleteGroup(GROUP), REASON_GROUP_ACTIVE);
    coordinator.accept(leave(ref("a", 1)));
    coordinator.accept(nativeJoin);
    coordinator.assertRefuses(firstJoin("b", DYNAMIC, "range"), REASON_GROUP_PROTOCOL);
  }

  @Test
  void noOrderOfRequestsLeavesAGroupThatCannotGoOn() {
    long seed = Long.getLong("seed", System.nanoTime());
    var random = new Random(seed);
    for (int step = 1; step <= 3000; step++) {
      coordinator.apply(anyRequest(random));
      ClassicGroup group = group();
      List<ClassicMember> members = members();
      String where = "step %s of -Dseed=%s".formatted(step, seed);
      assertThat(members).as(where).hasSize(group.getMembers());
      assertThat(group.getState() == EMPTY).as(where).isEqualTo(members.isEmpty());
      assertThat(members.stream().map(member -> member.getClient().getInstanceId()))
          .as(where)
          .filteredOn(instance -> !instance.isEmpty())
          .doesNotHaveDuplicates();
      if (group.getState() == COMPLETING_REBALANCE || group.getState() == STABLE) {
        assertThat(members).as(where).map(ClassicMember::getId).contains(group.getLeader());
        assertThat(members)
            .as(where)
            .allMatch(
                member ->
                    member.getProtocolsList().stream()
                        .anyMatch(protocol -> protocol.getName().equals(group.getProtocol())));
      }
      if (step % 1000 == 0) {
        coordinator.reload();
      }
    }
  }

  private Coordinate.Builder anyRequest(Random random) {
    String id = "member-" + random.nextInt(5);
    String instance = random.nextBoolean() ? DYNAMIC : "host-" + random.nextInt(3);
    String[] protocols = {"p" + random.nextInt(3), "p" + random.nextInt(3)};
    return switch (random.nextInt(6)) {
      case 0 -> firstJoin(id, instance, protocols);
      case 1, 2 -> join(id, instance, protocols);
      case 3 -> completeJoin();
      case 4 -> sync(group().getLeader(), group().getGeneration(), id);
      default -> leave(ref(id, 0).setInstanceId(instance));
    };
  }

  private void stabilize(Coordinate.Builder... joins) {
    List.of(joins).forEach(coordinator::accept);
    coordinator.accept(completeJoin());
    coordinator.accept(
        sync(
            group().getLeader(),
            1,
            members().stream().map(ClassicMember::getId).toArray(String[]::new)));
  }

  private void assertIn(ClassicGroup.State state, int generation) {
    assertThat(group().getState()).isEqualTo(state);
    assertThat(group().getGeneration()).isEqualTo(generation);
  }

  private ClassicGroup group() {
    return coordinator.state().rowOf(GROUP).getClassic();
  }

  private List<ClassicMember> members() {
    return coordinator.state().readClassic(table -> table.membersOf(GROUP));
  }

  private List<String> assignments() {
    return members().stream()
        .map(member -> member.getId() + ": " + member.getAssignment().getOpaque().toStringUtf8())
        .toList();
  }

  private static Coordinate.Builder firstJoin(String id, String instance, String... protocols) {
    Coordinate.Builder operation = join(id, instance, protocols);
    operation.getClassicJoinBuilder().setIsNew(true);
    return operation;
  }

  private static Coordinate.Builder join(String id, String instance, String... protocols) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    ClassicMember.Builder member =
        operation.getClassicJoinBuilder().setProtocolType("consumer").getMemberBuilder();
    member.setGroup(GROUP).setId(id).getClientBuilder().setInstanceId(instance);
    List.of(protocols).forEach(name -> member.addProtocolsBuilder().setName(name));
    return operation;
  }

  private Coordinate.Builder completeJoin() {
    Coordinate.Builder operation = Coordinate.newBuilder();
    operation
        .getClassicCompleteJoinBuilder()
        .setGroup(GROUP)
        .setRebalanceIndex(group().getRebalanceIndex());
    return operation;
  }

  private static Coordinate.Builder sync(String from, int generation, String... assigned) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    var sync = operation.getClassicSyncBuilder().setMember(ref(from, generation));
    for (String id : assigned) {
      sync.addAssignmentsBuilder()
          .setMemberId(id)
          .setOpaque(ByteString.copyFromUtf8(id + " in " + generation));
    }
    return operation;
  }

  private static Coordinate.Builder leave(MemberRef.Builder member) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    operation.getClassicLeaveBuilder().setMember(member);
    return operation;
  }

  private static Coordinate.Builder commit(MemberRef.Builder member) {
    return KafkaOffsetsTest.commit(member, 7);
  }

  private static MemberRef.Builder ref(String id, int generation) {
    return MemberRef.newBuilder().setGroup(GROUP).setMemberId(id).setGeneration(generation);
  }
}
