package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Finding.FINDING_DAMAGED;
import static dev.lockstep.api.v1.Finding.FINDING_DISPUTED;
import static dev.lockstep.api.v1.Finding.FINDING_DIVERGED;
import static dev.lockstep.api.v1.Finding.FINDING_SOUND;
import static dev.lockstep.api.v1.Finding.FINDING_UNCHECKED;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.internal.state.Damage.Kind.ROWS_LOST;

import com.google.protobuf.Message;
import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.api.v1.CompactResponse;
import dev.lockstep.api.v1.Finding;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.ReplicaCheck;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.api.v1.TransferLeaderResponse;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.api.v1.TrimResponse;
import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.api.v1.VerifyResponse;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.RequestRound;
import dev.lockstep.internal.state.Trim;
import dev.lockstep.server.cluster.LeaderClient;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.membership.SuccessorCheck;
import dev.lockstep.server.replica.verification.DigestVote;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Administration of one partition: its leader, its compaction, its start and its replicas' health.
 */
public record PartitionApi(
    Dispatcher calls,
    Router router,
    Routing routing,
    LeaderClient leaderClient,
    MetadataCache metadataCache,
    ReplicaVerifier verifier,
    SuccessorCheck successors) {
  private static final Duration NEW_LEADER_WAIT = Duration.ofSeconds(1);

  public CompletableFuture<TransferLeaderResponse> transferLeader(
      Session session, TransferLeaderRequest request, Relay<TransferLeaderResponse> relay) {
    return calls.read(
        session,
        Permission.onTopic(RIGHT_ADMIN, request.getTopic()),
        session.audited(
            Change.of(request),
            () ->
                metadataCache
                    .lookUp(
                        Router.withReplicaOn(
                            request.getTo(),
                            Router.partition(request.getTopic(), "", request.getPartition())))
                    .thenCompose(
                        partition ->
                            transfer(partition, partition.memberOn(request.getTo()), relay))));
  }

  private CompletableFuture<TransferLeaderResponse> transfer(
      Partition partition, String to, Relay<TransferLeaderResponse> relay) {
    var done = TransferLeaderResponse.getDefaultInstance();
    return router
        .atLeader(partition, relay, () -> handOver(partition, to).thenApply(moved -> done))
        // Once it has confirmed that it leads, describing the topic shows it.
        .thenCompose(moved -> routing.changed().await(() -> leads(to, partition), NEW_LEADER_WAIT))
        .thenCompose(claimed -> leaderClient.readIndex(partition))
        .thenApply(
            index -> {
              if (!leads(to, partition)) {
                throw new ApiException(
                    Reason.REASON_NO_LEADER,
                    "Node %s took over %s, but lost it again at once. Retry."
                        .formatted(MemberIds.nameOf(to), partition.name()));
              }
              return done;
            });
  }

  private CompletableFuture<Void> handOver(Partition partition, String to) {
    return successors
        .require(to, routing.leading(partition))
        .thenCompose(ready -> routing.leading(partition).leadership().pinTo(to));
  }

  private boolean leads(String member, Partition partition) {
    return routing.leaderOf(partition).filter(leader -> leader.member().equals(member)).isPresent();
  }

  public CompletableFuture<CompactResponse> compact(
      Session session, CompactRequest request, Relay<CompactResponse> relay) {
    var lookUp =
        Router.partition(request.getTopic(), "", request.getPartition())
            .andThen(found -> TopicChecks.compacted(found, "compact it"));
    return calls.write(
        session,
        Permission.onTopic(RIGHT_ADMIN, request.getTopic()),
        session.audited(
            routine(request, request.getTopic(), request.getPartition()),
            () -> router.atPartition(lookUp, relay, this::requestRound)));
  }

  private CompletableFuture<CompactResponse> requestRound(Partition partition) {
    Replica replica = routing.serving(partition);
    var unused = partition.configure(replica);
    return replica
        .proposer()
        .propose(Operation.newBuilder().setRequestRound(RequestRound.getDefaultInstance()))
        .thenApply(decision -> CompactResponse.newBuilder().setTicket(decision.index()).build());
  }

  public CompletableFuture<TrimResponse> trim(
      Session session, TrimRequest request, Relay<TrimResponse> relay) {
    var lookUp =
        Router.partition(request.getTopic(), request.getTopicId(), request.getPartition())
            .andThen(TopicChecks::trimmable);
    return calls.write(
        session,
        Permission.onTopic(RIGHT_ADMIN, request.getTopic()),
        session.audited(
            routine(request, request.getTopic(), request.getPartition()),
            () -> router.atPartition(lookUp, relay, partition -> proposeTrim(partition, request))));
  }

  /** Also at a damaged leader: it is how an operator gives up on records that no one has. */
  private CompletableFuture<TrimResponse> proposeTrim(Partition partition, TrimRequest request) {
    long beforeOffset = request.getBeforeOffset();
    if (!request.hasBeforeOffset() || beforeOffset < 0) {
      throw ApiErrors.invalid("Give a before_offset that is not negative.");
    }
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

  public CompletableFuture<VerifyResponse> verify(Session session, VerifyRequest request) {
    return calls.read(
        session,
        Permission.onTopic(RIGHT_ADMIN, request.getTopic()),
        session.audited(
            routine(request, request.getTopic(), request.getPartition()),
            () ->
                metadataCache
                    .lookUp(Router.partition(request.getTopic(), "", request.getPartition()))
                    .thenCompose(this::compareReplicas)));
  }

  private static Change routine(Message request, String topic, int partition) {
    return Change.of(request).routineOn(topic + "/" + partition);
  }

  private CompletableFuture<VerifyResponse> compareReplicas(Partition partition) {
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
