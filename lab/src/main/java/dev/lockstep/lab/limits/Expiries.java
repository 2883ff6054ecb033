package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.ListCallersRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.RenewCutRequest;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** What expires after a day or more. */
final class Expiries {

  private static final Duration DAY = Duration.ofDays(1);
  private static final int LEASES_PER_CALLER = 16;

  private Expiries() {}

  /** Beside it is a group whose next record is still there, and which therefore stays. */
  static Limit ofGroup(LimitCluster cluster) {
    return new ExpiryLimit(
        cluster,
        Coordination.IDLE_EXPIRY,
        partition -> {
          String passed = cluster.nameAt(0, "passed");
          String current = cluster.nameAt(0, "current");
          KafkaOffsets.commit(cluster, KafkaOffsets.commitOf(passed, List.of(partition), 0, ""));
          KafkaOffsets.commit(cluster, KafkaOffsets.commitOf(current, List.of(partition), 1, ""));
          cluster.admin().trim(new TopicPartition(partition.getTopic(), 0), 1);
          return () -> {
            promptReview(cluster);
            List<String> groups =
                cluster.admin().groups().list().stream().map(GroupOverview::name).toList();
            Checks.expect(groups.contains(current), "a group to stay as long as its records");
            return groups.contains(passed);
          };
        });
  }

  /** Coordinators look for expired groups after a topic's deletion, and otherwise once a minute. */
  static void promptReview(LimitCluster cluster) {
    cluster.admin().deleteTopic(cluster.topics.create("deleted-" + UUID.randomUUID()).getName());
    Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
  }

  static Limit ofTransactionalId(LimitCluster cluster) {
    return new ExpiryLimit(
        cluster,
        Coordination.IDLE_EXPIRY,
        partition -> {
          Transaction claimed = Transactions.claim(cluster, cluster.nameAt(0, "idle"));
          return () ->
              cluster.admin().transactions().describe(claimed.getTransactionalId()).isPresent();
        });
  }

  /** Expired tokens are dropped when another is created. */
  static Limit ofToken(LimitCluster cluster) {
    var create = AccessGrpc.getCreateTokenMethod();
    var brief = CreateTokenRequest.newBuilder().setCaller("brief").setExpiresInMs(1000).build();
    var other = CreateTokenRequest.newBuilder().setCaller("other").build();
    return new ExpiryLimit(
        cluster,
        Duration.ofDays(7),
        partition -> {
          cluster.grpc.call(create, brief);
          return () -> {
            cluster.grpc.call(create, other);
            return cluster
                .grpc
                .call(AccessGrpc.getListCallersMethod(), ListCallersRequest.getDefaultInstance())
                .getCallersList()
                .stream()
                .anyMatch(
                    caller ->
                        caller.getName().equals(brief.getCaller()) && caller.getTokensCount() > 0);
          };
        });
  }

  /** A retry is either recognized or refused, and never stored. */
  static ExpiryLimit.Subject producerAt(LimitCluster cluster, Position partition) {
    ProduceRequest write = Topics.writeTo(partition, cluster.grpc.registerProducer(), 0).build();
    cluster.grpc.call(LogGrpc.getProduceMethod(), write);
    return () -> {
      long end = cluster.topics.endOf(partition);
      boolean known =
          cluster.grpc.succeedsUnless(REASON_PRODUCER_EXPIRED, LogGrpc.getProduceMethod(), write);
      Checks.expectCount(cluster.topics.endOf(partition), end, "records after a retry");
      return known;
    };
  }

  static Limit ofProducer(LimitCluster cluster) {
    return new ExpiryLimit(cluster, DAY, partition -> producerAt(cluster, partition));
  }

  /**
   * While a caller's leases last, it gets no further one. A lapsed lease is dropped only when it is
   * in the way, so one renewal stands for those of the time that was skipped.
   */
  static Limit ofLease(LimitCluster cluster) {
    return new ExpiryLimit(
        cluster,
        DAY,
        partition -> {
          TakeCutRequest take =
              TakeCutRequest.newBuilder()
                  .addTopics(partition.getTopic())
                  .setLeaseMs(300_000)
                  .build();
          List<RenewCutRequest> renewals =
              IntStream.range(0, LEASES_PER_CALLER)
                  .mapToObj(
                      number -> cluster.grpc.call(BackupGrpc.getTakeCutMethod(), take).getCutId())
                  .map(cut -> RenewCutRequest.newBuilder().setCutId(cut).build())
                  .toList();
          return () -> {
            Parallel.forEach(
                renewals, renewal -> cluster.grpc.call(BackupGrpc.getRenewCutMethod(), renewal));
            return cluster
                .grpc
                .outcomeOf(
                    BackupGrpc.getTakeCutMethod(), take, LEASES_PER_CALLER + " of one caller")
                .contains(REASON_OVERLOADED.name());
          };
        });
  }
}
