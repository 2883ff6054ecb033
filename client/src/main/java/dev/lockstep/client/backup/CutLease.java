package dev.lockstep.client.backup;

import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.FetchCutOffsetsRequest;
import dev.lockstep.api.v1.FetchCutOffsetsResponse;
import dev.lockstep.api.v1.ReleaseCutRequest;
import dev.lockstep.api.v1.RenewCutRequest;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.api.v1.TakeCutResponse;
import dev.lockstep.client.routing.ClusterClient;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** A consistent cut that the cluster holds until it is closed, or is no longer renewed. */
final class CutLease implements AutoCloseable {
  private static final Duration LEASE = Duration.ofMinutes(1);
  private static final Duration RENEWAL_INTERVAL = Duration.ofSeconds(10);

  /** Each repeat of the call would pause the writers again. */
  private static final Duration TAKE_HEDGE_DELAY = Duration.ofSeconds(15);

  private static final Duration HEDGE_DELAY = Duration.ofSeconds(2);

  private final ClusterClient cluster;
  private final TakeCutResponse taken;
  private long renewedNanos = System.nanoTime();

  /** Of every topic if none is named. */
  CutLease(ClusterClient cluster, Set<String> topics) {
    this.cluster = cluster;
    var request =
        TakeCutRequest.newBuilder().addAllTopics(topics).setLeaseMs((int) LEASE.toMillis());
    taken =
        cluster
            .askLiveNode(BackupGrpc.getTakeCutMethod(), request.build(), TAKE_HEDGE_DELAY)
            .await();
  }

  String id() {
    return taken.getCutId();
  }

  List<TakeCutResponse.Topic> topics() {
    return taken.getTopicsList();
  }

  List<FetchCutOffsetsResponse> offsets() {
    var pages = new ArrayList<FetchCutOffsetsResponse>();
    var request = FetchCutOffsetsRequest.newBuilder().setCutId(id());
    for (boolean more = taken.getHasOffsets(); more; more = !request.getPageToken().isEmpty()) {
      FetchCutOffsetsResponse page =
          cluster
              .ask(BackupGrpc.getFetchCutOffsetsMethod(), request.build(), null, HEDGE_DELAY)
              .await();
      pages.add(page);
      request.setPageToken(page.getNextPageToken());
    }
    return pages;
  }

  /** Called as the work goes on, so that a backup which is stuck holds nothing for long. */
  void renewIfDue() {
    if (System.nanoTime() - renewedNanos > RENEWAL_INTERVAL.toNanos()) {
      renewedNanos = System.nanoTime();
      tryCall(BackupGrpc.getRenewCutMethod(), RenewCutRequest.newBuilder().setCutId(id()).build());
    }
  }

  void release(String topicId) {
    tryCall(
        BackupGrpc.getReleaseCutMethod(),
        ReleaseCutRequest.newBuilder().setCutId(id()).setTopicId(topicId).build());
  }

  /** Also on a thread that was interrupted, which is how a backup is stopped. */
  @Override
  public void close() {
    boolean interrupted = Thread.interrupted();
    release("");
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** A failure harms nothing: a lease runs out by itself, and a read notices if it has. */
  private <Q> void tryCall(MethodDescriptor<Q, ?> method, Q request) {
    cluster.ask(method, request, null, HEDGE_DELAY).tryFor(HEDGE_DELAY.multipliedBy(2));
  }
}
