package dev.lockstep.server.cluster;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.peer.ReportAnswer;
import dev.lockstep.internal.peer.ReportCall;
import dev.lockstep.server.peer.Peer;
import dev.lockstep.server.peer.PeerLink;
import dev.lockstep.server.raft.Replica;
import dev.lockstep.server.raft.Replicas;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.partition.PartitionLog;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Asks every node how its replicas are, and answers for this one. */
public final class Reports {
  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  private final PeerLink link;
  private final Replicas replicas;
  private final Catalog catalog;

  Reports(PeerLink link, Replicas replicas, Catalog catalog) {
    this.link = link;
    this.replicas = replicas;
    this.catalog = catalog;
    link.handle(
        Frame.BodyCase.REPORT,
        (from, frame) -> answer(frame.getReport()).thenApply(Frame.newBuilder()::setReportAnswer));
  }

  /** The state of the groups in the range, both ends included, from the nodes that answer. */
  public CompletableFuture<Survey> survey(long firstGroup, long lastGroup) {
    return askAll(ReportCall.newBuilder().setFirstGroup(firstGroup).setLastGroup(lastGroup).build())
        .thenApply(Survey::new);
  }

  /** Completes once each node has applied the metadata this far, or has failed to answer. */
  CompletableFuture<?> awaitMetadata(long index) {
    return askAll(ReportCall.newBuilder().setMetadataIndex(index).build());
  }

  private CompletableFuture<Map<String, ReportAnswer>> askAll(ReportCall call) {
    Map<String, ReportAnswer> answers = new ConcurrentHashMap<>();
    CompletableFuture<?> all =
        answer(call).thenAccept(own -> answers.put(MemberIds.of(link.self()), own));
    for (Peer peer : link.peers()) {
      CompletableFuture<?> one =
          peer.call(Frame.newBuilder().setReport(call))
              .orTimeout(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
              .thenAccept(
                  frame -> answers.put(MemberIds.of(peer.member()), frame.getReportAnswer()));
      all = CompletableFuture.allOf(all, one);
    }
    return all.handle((done, someAreDown) -> answers);
  }

  private CompletableFuture<ReportAnswer> answer(ReportCall call) {
    return catalog.awaitApplied(call.getMetadataIndex()).thenApply(applied -> report(call));
  }

  private ReportAnswer report(ReportCall call) {
    ReportAnswer.Builder answer = ReportAnswer.newBuilder();
    for (Replica replica : replicas.all()) {
      boolean asked =
          replica.group() >= call.getFirstGroup() && replica.group() <= call.getLastGroup();
      if (asked && !replica.isClosed() && replica.state() instanceof PartitionLog log) {
        LogReader reader = log.reader();
        answer.addReplicas(
            ReplicaReport.newBuilder()
                .setGroup(replica.group())
                .setTerm(replica.term())
                .setLeader(replica.leadership().isReady())
                .setStartOffset(reader.startOffset())
                .setEndOffset(reader.endOffset())
                .addAllFollowersInSync(replica.leadership().followersInSync()));
      }
    }
    return answer.build();
  }
}
