package dev.lockstep.server.replica.verification;

import static java.util.Comparator.comparingLong;

import dev.lockstep.internal.peer.Accusation;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.peer.RangesCall;
import dev.lockstep.internal.peer.SnapshotCall;
import dev.lockstep.internal.peer.Testimony;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.internal.state.Range;
import dev.lockstep.server.consensus.LeaderTable;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Pacer;
import dev.lockstep.server.transport.Answers;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.StateStore;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Compares the digests of a group's replicas, and marks those that differ as damaged. */
public final class ReplicaVerifier implements AutoCloseable {
  /** Without a quorum no snapshot commits, and the caller may be what that quorum lacks. */
  private static final Duration SNAPSHOT_TIMEOUT = Duration.ofSeconds(2);

  private static final Duration DIGEST_TIMEOUT = Duration.ofSeconds(10);

  /** For a node whose disk hangs while it goes on answering pings. */
  private static final Duration READ_BACK_TIMEOUT = Duration.ofDays(1);

  private final PeerTransport transport;
  private final Replicas replicas;
  private final Pacer pacer;
  private final DigestResponder responder;

  public ReplicaVerifier(
      PeerTransport transport, Replicas replicas, StateStore store, EntryStore entries) {
    this.transport = transport;
    this.replicas = replicas;
    pacer = new Pacer(store.appends());
    responder = new DigestResponder(transport.rpc(), replicas, store, entries, pacer);
  }

  /** Paces the checks before a round, and is meant for the rest of compaction too. */
  public Pacer pacer() {
    return pacer;
  }

  /**
   * Compares the asked replicas at a new snapshot. If none can be committed, nothing else can, so
   * their states as they are serve as well. It completes once those that differ have stopped
   * serving.
   *
   * @param members all of the group, out of which a majority is counted
   */
  public CompletableFuture<DigestVote> compare(
      long group, List<String> members, List<String> asked, InspectCall.Depth depth) {
    InspectCall.Builder call = InspectCall.newBuilder().setGroup(group).setDepth(depth);
    CompletableFuture<?> snapshot = CompletableFuture.completedFuture(null);
    Optional<LeaderTable.Leader> leader = replicas.leaders().of(group);
    if (leader.isPresent() && asked.stream().filter(transport::isUp).count() >= 2) {
      var take = Frame.newBuilder().setSnapshot(SnapshotCall.newBuilder().setGroup(group));
      snapshot =
          transport
              .rpc()
              .call(leader.get().member(), take, SNAPSHOT_TIMEOUT)
              .thenAccept(taken -> call.setSnapshotIndex(taken.getSnapshotAnswer().getIndex()))
              .exceptionally(failure -> null);
    }
    return snapshot.thenCompose(taken -> vote(group, members, inspect(asked, call)));
  }

  /** A call that reads bytes may take long; it fails at once if the node goes down. */
  public Answers<String, Testimony> inspect(List<String> members, InspectCall.Builder call) {
    Duration timeout =
        call.getDepth() == InspectCall.Depth.DIGEST ? DIGEST_TIMEOUT : READ_BACK_TIMEOUT;
    return transport
        .rpc()
        .askAll(members, Frame.newBuilder().setInspect(call), timeout, Frame::getTestimony);
  }

  /** Waits for the answers, and notifies the replicas that differ. */
  public CompletableFuture<DigestVote> vote(
      long group, List<String> members, Answers<String, Testimony> answers) {
    return answers
        .successful()
        .thenApply(given -> new DigestVote(members, given, transport::isGivenUp))
        .thenCompose(vote -> notifyMismatched(group, vote));
  }

  private CompletableFuture<DigestVote> notifyMismatched(long group, DigestVote vote) {
    CompletableFuture<DigestVote> amended = CompletableFuture.completedFuture(vote);
    for (String member : vote.mismatched()) {
      amended =
          amended.thenCombine(
              notifyMismatch(group, member, vote),
              (earlier, damage) -> earlier.with(member, damage));
    }
    return amended;
  }

  /** If the call is lost, the next comparison repeats it. */
  private CompletableFuture<Damage> notifyMismatch(long group, String member, DigestVote vote) {
    String other = vote.differingFrom(member);
    boolean outvoted = vote.hasMajority();
    Damage.Builder damage =
        Damage.newBuilder()
            .setKind(outvoted ? Damage.Kind.OUTVOTED : Damage.Kind.DISPUTED)
            .setDetail(
                outvoted
                    ? "Its digest differs from that of a majority."
                    : "Its digest differs from that of %s, and no majority says which is right."
                        .formatted(MemberIds.nameOf(other)));
    return firstDifference(group, member, other, 0)
        .exceptionally(failure -> Optional.empty())
        .thenCompose(
            range -> {
              range.ifPresent(
                  r -> damage.setFirstOffset(r.getFirstOffset()).setLastOffset(r.getLastOffset()));
              var mismatch = Accusation.newBuilder().setGroup(group).setDamage(damage);
              return call(member, Frame.newBuilder().setAccusation(mismatch));
            })
        .handle((answer, failure) -> damage.build());
  }

  /** For people only: both go on applying, so the ends of their logs may differ by that alone. */
  private CompletableFuture<Optional<Range>> firstDifference(
      long group, String one, String other, long from) {
    return ranges(one, group, from)
        .thenCombine(ranges(other, group, from), List::of)
        .thenCompose(
            pages -> {
              List<Range> own = pages.get(0);
              List<Range> others = pages.get(1);
              int same = 0;
              while (same < Math.min(own.size(), others.size())
                  && own.get(same).equals(others.get(same))) {
                same++;
              }
              if (same > 0) {
                return firstDifference(group, one, other, own.get(same - 1).getLastOffset() + 1);
              }
              return CompletableFuture.completedFuture(
                  pages.stream().flatMap(List::stream).min(comparingLong(Range::getFirstOffset)));
            });
  }

  private CompletableFuture<List<Range>> ranges(String member, long group, long from) {
    var call = RangesCall.newBuilder().setGroup(group).setFromOffset(from);
    return call(member, Frame.newBuilder().setRanges(call))
        .thenApply(answer -> answer.getRangesAnswer().getRangesList());
  }

  private CompletableFuture<Frame> call(String member, Frame.Builder call) {
    return transport.rpc().call(member, call, DIGEST_TIMEOUT);
  }

  @Override
  public void close() {
    responder.close();
  }
}
