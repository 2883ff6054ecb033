package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Finding.FINDING_DAMAGED;
import static dev.lockstep.api.v1.Finding.FINDING_DISPUTED;
import static dev.lockstep.api.v1.Finding.FINDING_DIVERGED;
import static dev.lockstep.api.v1.Finding.FINDING_SOUND;
import static dev.lockstep.api.v1.Finding.FINDING_UNCHECKED;
import static dev.lockstep.api.v1.Reason.REASON_WRONG_CLEANUP_POLICY;

import dev.lockstep.api.v1.CompactResponse;
import dev.lockstep.api.v1.Finding;
import dev.lockstep.api.v1.ReplicaCheck;
import dev.lockstep.api.v1.TrimResponse;
import dev.lockstep.api.v1.VerifyResponse;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.RequestRound;
import dev.lockstep.internal.state.Trim;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.replica.verification.DigestVote;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The admin calls that act on one partition's records. */
record Maintenance(Routing routing, ReplicaVerifier verifier) {
  /** Throws {@link ApiException} unless the topic is compacted. */
  static Partition compacted(Partition partition, String toDo) {
    return require(TopicSetting.compacts(partition.topic()), partition, toDo, "compact");
  }

  /** A compacted topic promises each key's latest record, unless its policy says otherwise. */
  static Partition trimmable(Partition partition) {
    return require(TopicSetting.deletes(partition.topic()), partition, "trim it", "delete");
  }

  private static Partition require(boolean has, Partition partition, String toDo, String policy) {
    if (!has) {
      throw new ApiException(
          REASON_WRONG_CLEANUP_POLICY,
          "The cleanup.policy of topic %s does not include %s. Add that to %s."
              .formatted(UserText.quote(partition.topic().getName()), policy, toDo));
    }
    return partition;
  }

  CompletableFuture<CompactResponse> compact(Partition partition) {
    Replica replica = routing.serving(partition);
    var unused = partition.configure(replica);
    return replica
        .proposer()
        .propose(Operation.newBuilder().setRequestRound(RequestRound.getDefaultInstance()))
        .thenApply(decision -> CompactResponse.newBuilder().setTicket(decision.index()).build());
  }

  /** Also at a damaged leader: it is how an operator gives up on records that no one has. */
  CompletableFuture<TrimResponse> trim(Partition partition, long beforeOffset) {
    Replica replica = routing.leading(partition);
    return replica
        .proposer()
        .propose(Operation.newBuilder().setTrim(Trim.newBuilder().setBeforeOffset(beforeOffset)))
        .thenApply(Decision::accepted)
        .thenApply(
            trimmed ->
                TrimResponse.newBuilder()
                    .setStartOffset(replica.partitionLog().orElseThrow().head().getStartOffset())
                    .build());
  }

  CompletableFuture<VerifyResponse> verify(Partition partition) {
    List<String> members = partition.members();
    return verifier
        .compare(partition.id(), members, members, InspectCall.Depth.ALL)
        .thenApply(
            vote ->
                VerifyResponse.newBuilder()
                    .addAllReplicas(members.stream().map(member -> check(member, vote)).toList())
                    .build());
  }

  private ReplicaCheck check(String member, DigestVote vote) {
    ReplicaCheck.Builder check = ReplicaCheck.newBuilder().setNode(MemberIds.nameOf(member));
    vote.lastRepairOf(member).ifPresent(check::setLastRepair);
    Optional<Damage> found = vote.damageOf(member);
    if (found.isPresent()) {
      Damage damage = found.get();
      if (damage.hasFirstOffset()) {
        check.setFirstOffset(damage.getFirstOffset()).setLastOffset(damage.getLastOffset());
      }
      return check.setFinding(findingOf(damage)).setDetail(damage.getDetail()).build();
    }
    if (vote.voteOf(member).isPresent()) {
      return check.setFinding(FINDING_SOUND).build();
    }
    String why =
        vote.hasAnswered(member)
            ? "It is too far behind to be compared."
            : routing.isUp(member) ? "It did not answer." : "It is down.";
    return check.setFinding(FINDING_UNCHECKED).setDetail(why).build();
  }

  private static Finding findingOf(Damage damage) {
    return switch (damage.getKind()) {
      case DIVERGED, OUTVOTED -> FINDING_DIVERGED;
      case DISPUTED -> FINDING_DISPUTED;
      case BYTES, ROWS_LOST, UNRECOGNIZED -> FINDING_DAMAGED;
    };
  }
}
