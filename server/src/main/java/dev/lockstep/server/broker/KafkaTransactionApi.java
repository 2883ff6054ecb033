package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import com.google.common.collect.Lists;
import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.RegisterProducerResponse;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.KafkaEnd;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.coordinator.TransactionEnlister;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Transactions as Kafka's producers name them: by their own epoch. Each call must be made at the
 * id's coordinator.
 */
public record KafkaTransactionApi(
    Dispatcher calls,
    Router router,
    MetadataCache metadataCache,
    CoordinatorService coordinators,
    ProduceApi produce) {
  /** An epoch has 16 bits, and a timeout may yet raise it. */
  private static final int LAST_EPOCH = Short.MAX_VALUE - 1;

  /** Of one request, which has been admitted: it may overdraw its quota by so many. */
  private static final int MAX_ENLISTS_AT_ONCE = 256;

  /**
   * Gives the id to a new producer, whose epoch is 0, once an open transaction is aborted.
   *
   * @param claim without a producer id
   */
  public CompletableFuture<Transaction> claim(
      Session session, ClaimTransactionalIdRequest claim, Relay<RegisterProducerResponse> relay) {
    String id = claim.getTransactionalId();
    return at(
        session,
        Permission.onTransactionalId(id),
        id,
        claim,
        coordinator -> {
          checkTimeout(claim.getTimeoutMs());
          return claimAt(coordinator, session, claim, relay);
        });
  }

  /** Throws {@link ApiException} unless a transaction may have it. */
  public static void checkTimeout(int timeoutMs) {
    if (timeoutMs <= 0 || timeoutMs > Coordination.MAX_TRANSACTION_TIMEOUT.toMillis()) {
      throw ApiErrors.invalid(
          "transaction.timeout.ms must be from 1 to %s, but is %s."
              .formatted(Coordination.MAX_TRANSACTION_TIMEOUT.toMillis(), timeoutMs));
    }
  }

  private CompletableFuture<Transaction> claimAt(
      ActiveCoordinator coordinator,
      Session session,
      ClaimTransactionalIdRequest claim,
      Relay<RegisterProducerResponse> relay) {
    String id = claim.getTransactionalId();
    return produce
        .register(session, relay)
        .thenComposeAsync(
            issued ->
                coordinator
                    .decide(
                        id,
                        Coordinate.newBuilder()
                            .setKafkaClaim(
                                ReplicatedFields.of(claim).setProducerId(issued.getProducerId())))
                    .thenApply(claimed -> claimed.verdict().getNextEpoch()),
            session.quota().threads());
  }

  public CompletableFuture<Void> addPartitions(
      Session session, Transaction transaction, List<Position> partitions) {
    Permission permission =
        TransactionApi.permissionFor(transaction)
            .and(Permission.onTopics(RIGHT_WRITE, Lists.transform(partitions, Position::getTopic)));
    return at(
        session,
        permission,
        transaction.getTransactionalId(),
        transaction,
        coordinator -> {
          Coordination.checkLimit(
              partitions.size(),
              Coordination.MAX_PARTITIONS_PER_TRANSACTION,
              "partitions in a transaction");
          return metadataCache
              .lookUp(
                  metadata ->
                      partitions.stream()
                          .map(each -> PartitionReader.partitionOf(each, metadata))
                          .toList())
              .thenCompose(
                  found -> {
                    found.forEach(partition -> TopicChecks.notInternal(partition.topic()));
                    return enlist(session, coordinator, transaction, found);
                  });
        });
  }

  /** Lets the transaction commit offsets of the group. */
  public CompletableFuture<Void> addGroup(Session session, Transaction transaction, String group) {
    return at(
        session,
        TransactionApi.permissionFor(transaction).and(Permission.onGroup(RIGHT_WRITE, group)),
        transaction.getTransactionalId(),
        transaction,
        coordinator ->
            coordinators
                .locator()
                .findOrCreate(group)
                .thenCompose(
                    ofGroup -> enlist(session, coordinator, transaction, List.of(ofGroup))));
  }

  private static CompletableFuture<Void> enlist(
      Session session,
      ActiveCoordinator coordinator,
      Transaction transaction,
      List<Partition> partitions) {
    Transaction checked = TransactionApi.checked(transaction);
    CompletableFuture<Void> done = CompletableFuture.completedFuture(null);
    for (List<Partition> some : Lists.partition(partitions, MAX_ENLISTS_AT_ONCE)) {
      done = done.thenCompose(earlier -> enlistAtOnce(session, coordinator, checked, some));
    }
    return done;
  }

  /** Each operation repeats the id and the topic, and so they far outweigh the request. */
  private static CompletableFuture<Void> enlistAtOnce(
      Session session,
      ActiveCoordinator coordinator,
      Transaction transaction,
      List<Partition> partitions) {
    List<Coordinate.Builder> operations =
        partitions.stream()
            .map(each -> TransactionEnlister.operationFor(transaction, EnlistMode.KAFKA_ADD, each))
            .toList();
    long bytes = operations.stream().mapToLong(each -> each.build().getSerializedSize()).sum();
    ByteBudget budget = session.quota().memory().coordinated();
    budget.charge(bytes);
    return Futures.attempt(() -> Futures.all(operations.stream().map(coordinator::commit).toList()))
        .whenComplete((done, failure) -> budget.release(bytes))
        .thenAccept(done -> {});
  }

  /**
   * Completes, once every partition shows the decision, with the producer id and the epoch to go on
   * with.
   */
  public CompletableFuture<Transaction> end(
      Session session, KafkaEnd end, Relay<RegisterProducerResponse> relay) {
    String id = end.getTransaction().getTransactionalId();
    return at(
        session,
        TransactionApi.permissionFor(end.getTransaction()),
        id,
        end,
        coordinator -> {
          var checked =
              end.toBuilder().setTransaction(TransactionApi.checked(end.getTransaction()));
          return coordinator
              .decide(id, Coordinate.newBuilder().setKafkaEnd(checked))
              .thenCompose(
                  decision -> {
                    Transaction next = decision.verdict().getNextEpoch();
                    if (!end.getBumpsEpoch() || next.getEpoch() < LAST_EPOCH) {
                      return CompletableFuture.completedFuture(next);
                    }
                    int timeoutMs = coordinator.state().holder(id).orElseThrow().getTimeoutMs();
                    return claimAt(
                        coordinator,
                        session,
                        ClaimTransactionalIdRequest.newBuilder()
                            .setTransactionalId(id)
                            .setTimeoutMs(timeoutMs)
                            .setReplacesProducerId(next.getProducerId())
                            .build(),
                        relay);
                  });
        });
  }

  private <R> CompletableFuture<R> at(
      Session session,
      Permission permission,
      String id,
      MessageLite request,
      Function<ActiveCoordinator, CompletableFuture<R>> work) {
    return calls.coordinatorWrite(
        session,
        permission,
        request,
        () ->
            router.atOwnCoordinator(
                "transactional id", id, (at, coordinator) -> work.apply(coordinator)));
  }
}
