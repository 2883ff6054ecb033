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
import dev.lockstep.internal.state.Snapshot;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.StateStore;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Asks the replicas of a group what they hold, and tells those that differ. */
public final class ReplicaVerifier implements AutoCloseable {
  /** Without a majority no snapshot commits, and the one asking may be what that majority lacks. */
  private static final Duration SNAPSHOT_WAIT = Duration.ofSeconds(2);

  private static final Duration BRIEF_CALL_WAIT = Duration.ofSeconds(10);

  /** For a node whose disk hangs while it goes on answering pings. */
  private static final Duration READING_CALL_WAIT = Duration.ofDays(1);

  private final PeerTransport transport;
  private final Replicas replicas;
  private final DigestResponder inspector;
  private final String self;

  public ReplicaVerifier(
      PeerTransport transport, Replicas replicas, StateStore store, EntryStore entries) {
    this.transport = transport;
    this.replicas = replicas;
    inspector = new DigestResponder(replicas, store, entries);
    self = MemberIds.of(transport.self());
    for (Frame.BodyCase kind :
        List.of(
            Frame.BodyCase.SNAPSHOT,
            Frame.BodyCase.INSPECT,
            Frame.BodyCase.ACCUSATION,
            Frame.BodyCase.RANGES)) {
      transport.handle(kind, (from, call) -> inspector.answer(call));
    }
  }

  /**
   * Compares the witnesses at a new snapshot. If none can be committed, nothing else can, so their
   * states as they are serve as well. It completes once those that differ have stopped serving.
   *
   * @param members all of the group, of whom a majority is reckoned
   */
  public CompletableFuture<DigestVote> compare(
      long group, List<String> members, List<String> verifier, InspectCall.Depth depth) {
    InspectCall.Builder call = InspectCall.newBuilder().setGroup(group).setDepth(depth);
    CompletableFuture<?> snapshot =
        verifier.stream().filter(transport::isUp).count() < 2
            ? CompletableFuture.completedFuture(null)
            : takeSnapshot(group)
                .handle(
                    (taken, none) -> none == null ? call.setSnapshotIndex(taken.getIndex()) : call);
    return snapshot.thenCompose(taken -> judge(group, members, askAll(verifier, call.build())));
  }

  private CompletableFuture<Snapshot> takeSnapshot(long group) {
    var call = Frame.newBuilder().setSnapshot(SnapshotCall.newBuilder().setGroup(group));
    return Futures.attempt(() -> call(replicas.leaders().of(group).orElseThrow().member(), call))
        .orTimeout(SNAPSHOT_WAIT.toMillis(), TimeUnit.MILLISECONDS)
        .thenApply(Frame::getSnapshotAnswer);
  }

  /** A call that reads bytes may take long; it fails at once if the node goes down. */
  public Map<String, CompletableFuture<Testimony>> askAll(
      Collection<String> verifier, InspectCall question) {
    var answers = new HashMap<String, CompletableFuture<Testimony>>();
    for (String witness : verifier) {
      Frame.Builder call = Frame.newBuilder().setInspect(question);
      answers.put(
          witness,
          (question.getDepth() == InspectCall.Depth.DIGEST
                  ? callBriefly(witness, call)
                  : call(witness, call)
                      .orTimeout(READING_CALL_WAIT.toMillis(), TimeUnit.MILLISECONDS))
              .thenApply(Frame::getTestimony));
    }
    return answers;
  }

  /** Waits for the answers, and tells those that differ. */
  public CompletableFuture<DigestVote> judge(
      long group, List<String> members, Map<String, CompletableFuture<Testimony>> answers) {
    return CompletableFuture.allOf(answers.values().toArray(CompletableFuture[]::new))
        .handle(
            (all, someFailed) -> {
              var given = new HashMap<String, Testimony>();
              answers.forEach(
                  (member, answer) -> {
                    if (!answer.isCompletedExceptionally()) {
                      given.put(member, answer.join());
                    }
                  });
              return new DigestVote(members, given, transport::isWrittenOff);
            })
        .thenCompose(vote -> accuseDissenters(group, vote));
  }

  private CompletableFuture<DigestVote> accuseDissenters(long group, DigestVote vote) {
    CompletableFuture<DigestVote> amended = CompletableFuture.completedFuture(vote);
    for (String dissenter : vote.dissenters()) {
      amended =
          amended.thenCombine(
              accuse(group, dissenter, vote), (sofar, damage) -> sofar.with(dissenter, damage));
    }
    return amended;
  }

  /** If the accusation is lost, the next comparison makes it again. */
  private CompletableFuture<Damage> accuse(long group, String dissenter, DigestVote vote) {
    String opponent = vote.opponentOf(dissenter);
    boolean outvoted = !vote.majority().isEmpty();
    Damage.Builder damage =
        Damage.newBuilder()
            .setKind(outvoted ? Damage.Kind.OUTVOTED : Damage.Kind.DISPUTED)
            .setDetail(
                outvoted
                    ? "Its digest differs from that of a majority."
                    : "Its digest differs from that of %s, and no majority says which is right."
                        .formatted(MemberIds.nameOf(opponent)));
    return firstDifference(group, dissenter, opponent, 0)
        .exceptionally(failure -> Optional.empty())
        .thenCompose(
            range -> {
              range.ifPresent(
                  r -> damage.setFirstOffset(r.getFirstOffset()).setLastOffset(r.getLastOffset()));
              var accusation = Accusation.newBuilder().setGroup(group).setDamage(damage);
              return callBriefly(dissenter, Frame.newBuilder().setAccusation(accusation));
            })
        .handle((told, lost) -> damage.build());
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
    return callBriefly(member, Frame.newBuilder().setRanges(call))
        .thenApply(answer -> answer.getRangesAnswer().getRangesList());
  }

  private CompletableFuture<Frame> callBriefly(String member, Frame.Builder call) {
    return call(member, call).orTimeout(BRIEF_CALL_WAIT.toMillis(), TimeUnit.MILLISECONDS);
  }

  private CompletableFuture<Frame> call(String member, Frame.Builder call) {
    return Futures.attempt(
        () ->
            member.equals(self)
                ? inspector.answer(call.build()).thenApply(Frame.Builder::build)
                : transport.peer(member).orElseThrow().call(call));
  }

  @Override
  public void close() {
    inspector.close();
  }
}
