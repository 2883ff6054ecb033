package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.RenewCutRequest;
import dev.lockstep.api.v1.TakeCutRequest;
import io.grpc.ManagedChannel;
import java.util.ArrayList;
import java.util.List;

/** The backups that may read a partition at once. */
final class LeaseLimit implements Limit {
  private static final int LEASES = 64;
  private static final int PER_CALLER = 16;

  private final LimitCluster cluster;
  private final TakeCutRequest request =
      TakeCutRequest.newBuilder().addTopics("leased").setLeaseMs(300_000).build();
  private final List<String> cuts = new ArrayList<>();
  private Position partition = Position.getDefaultInstance();

  LeaseLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create(request.getTopics(0)), 0);
    append();
    for (int caller = 1; cuts.size() < LEASES; caller++) {
      int own = caller;
      for (int cut = 0; cut < PER_CALLER; cut++) {
        cuts.add(cluster.grpc.retried(() -> takeAs(own)));
      }
      cluster.grpc.expectRefusal(() -> takeAs(own), REASON_OVERLOADED, PER_CALLER);
    }
  }

  private String takeAs(int caller) {
    ManagedChannel channel = cluster.grpc.connect(cluster.grpc.liveNode(), caller);
    try {
      return GrpcCalls.once(channel, BackupGrpc.getTakeCutMethod(), request).getCutId();
    } finally {
      channel.shutdownNow();
    }
  }

  private void append() {
    cluster.topics.produce(Topics.writeTo(partition).addRecords(Sizes.recordWith(1)));
  }

  @Override
  public void write(int round) {
    append();
    Parallel.forEach(
        cuts,
        cut ->
            cluster.grpc.call(
                BackupGrpc.getRenewCutMethod(),
                RenewCutRequest.newBuilder().setCutId(cut).build()));
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(() -> takeAs(LEASES / PER_CALLER + 1), REASON_OVERLOADED, LEASES);
  }

  @Override
  public void verify() {
    long end = cluster.topics.endOf(partition);
    for (String cut : cuts) {
      var read = FetchRequest.newBuilder().setPosition(partition).setEncoded(true).setCutId(cut);
      FetchResponse page = cluster.grpc.call(LogGrpc.getFetchMethod(), read.build());
      Checks.expect(
          page.getBatchesCount() > 0 && page.getEndOffset() <= end - ROUNDS,
          "each cut to have only what came before it");
    }
  }
}
