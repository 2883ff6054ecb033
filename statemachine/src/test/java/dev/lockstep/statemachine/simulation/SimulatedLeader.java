package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Invariant.NOTHING_PASSES_THE_GATE_EARLY;
import static dev.lockstep.statemachine.simulation.Requests.compact;

import com.google.common.collect.Multiset;
import dev.lockstep.internal.state.Acknowledgement;
import dev.lockstep.internal.state.Cleaning;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Round;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.compaction.CompactionSchedule;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Drives rounds and changes of membership, sometimes as no real leader would. */
final class SimulatedLeader {
  private final Random random;
  private final SimulatedRaftGroup group;
  private final Multiset<CoveragePoint> covered;
  private List<Acknowledgement> lastAccepted = List.of();
  private int addedMembers;

  SimulatedLeader(Random random, SimulatedRaftGroup group, Multiset<CoveragePoint> covered) {
    this.random = random;
    this.group = group;
    this.covered = covered;
  }

  void advanceRound() {
    Cleaning cleaning = group.head().getCleaning();
    if (CompactionSchedule.isRunning(cleaning)) {
      step(cleaning.getRound().getAcknowledgementsList());
    } else if (cleaning.hasRound()) {
      step(group.acknowledge(group.nodes()));
    } else {
      group.draftRound();
    }
  }

  private void step(List<Acknowledgement> acknowledgements) {
    LogHead before = group.head();
    Round round = before.getCleaning().getRound();
    group.step(
        acknowledgements,
        random.nextBoolean() ? group.plannedStop() : random.nextLong(round.getLimit() + 1));
    lastAccepted = acknowledgements;

    LogHead after = group.head();
    noteIf(!after.getCleaning().hasRound(), CoveragePoint.ROUND_ENDED);
    noteIf(after.getSums().getBatches() > before.getSums().getBatches(), CoveragePoint.BATCH_SPLIT);
    noteIf(
        after.getCleaning().getPurgedEnd() > before.getCleaning().getPurgedEnd(),
        CoveragePoint.TOMBSTONE_PURGED);
  }

  /** Proposes a step that one member has not acknowledged. */
  void proposeUnacknowledgedStep() {
    if (!CompactionSchedule.isRunning(group.head().getCleaning()) && random.nextBoolean()) {
      group.draftRound();
    }
    Round round = group.head().getCleaning().getRound();
    var others = new ArrayList<>(group.nodes());
    String absent = pickAbsent();
    others.remove(group.node(absent));
    var claimed = new ArrayList<>(round.hasSnapshot() ? group.acknowledge(others) : lastAccepted);
    Acknowledgement.Builder forged =
        Acknowledgement.newBuilder().setMember(absent).setSnapshot(round.getSnapshot());
    switch (random.nextInt(5)) {
      case 0 -> forged.getSnapshotBuilder().setDigest(round.getSnapshot().getDigest() + 1);
      case 1 -> forged.getSnapshotBuilder().setIndex(round.getSnapshot().getIndex() - 1);
      case 2 -> forged.setMember("non-member");
      case 3 -> forged.setMember(others.get(0).name);
      default -> forged.clear();
    }
    claimed.add(forged.build());
    lastAccepted.stream()
        .filter(stale -> !stale.getSnapshot().equals(round.getSnapshot()))
        .forEach(claimed::add);

    Verdict verdict = group.commit(compact(claimed, round.getLimit()));
    NOTHING_PASSES_THE_GATE_EARLY.check(verdict.hasRefusal(), "a step ran without %s", absent);
    covered.add(CoveragePoint.STEP_REFUSED);
  }

  /** One that is on its way out is the likeliest to be overlooked. */
  private String pickAbsent() {
    Membership now = group.checker.gate.membership();
    List<String> voters = now.getVotersList();
    return now.getOldVotersList().stream()
        .filter(old -> !voters.contains(old))
        .findFirst()
        .orElse(voters.get(random.nextInt(voters.size())));
  }

  /** Begins to swap, add or remove a member, or ends the change that was begun. */
  void changeMembers() {
    noteIf(CompactionSchedule.isRunning(group.head().getCleaning()), CoveragePoint.ROUND_ABANDONED);
    Membership now = group.checker.gate.membership();
    if (now.getOldVotersCount() > 0) {
      group.changeMembers(now.toBuilder().clearOldVoters().build());
      return;
    }
    var voters = new ArrayList<>(now.getVotersList());
    boolean removes = voters.size() > 3 || (voters.size() > 2 && random.nextBoolean());
    if (removes) {
      voters.remove(random.nextInt(voters.size()));
    }
    if (!removes || random.nextBoolean()) {
      voters.add("added-" + ++addedMembers);
    }
    group.changeMembers(
        Membership.newBuilder().addAllVoters(voters).addAllOldVoters(now.getVotersList()).build());
  }

  private void noteIf(boolean happened, CoveragePoint point) {
    covered.add(point, happened ? 1 : 0);
  }
}
