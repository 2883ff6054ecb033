package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;

import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.Appended;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.KeyPlacement;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.coordinator.CutParticipant;
import dev.lockstep.server.coordinator.TransactionEnlister;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.statemachine.transactions.PartitionTransactions;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.KeyPartitioner;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;

/** The way of a batch through its leader: check it, propose it, and wait for the replicas. */
final class Appends {
  private final Routing routing;
  private final TransactionEnlister enlister;
  private final CutParticipant cuts;
  private final Duration producerExpiry;

  Appends(Routing routing, CoordinatorService coordinators, Duration producerExpiry) {
    enlister = coordinators.enlister();
    cuts = coordinators.cutParticipant();
    this.routing = routing;
    this.producerExpiry = producerExpiry;
  }

  /** Checks what needs no metadata. */
  static void checkShape(ProduceRequest request) {
    if (request.hasEncoded() == (request.getRecordsCount() > 0)) {
      throw Errors.invalid("Give either records or an encoded batch, with at least one record.");
    }
    if (request.getAcks() == Acks.UNRECOGNIZED) {
      throw Errors.invalid("acks must be ACKS_MAJORITY or ACKS_ALL.");
    }
    if (!request.hasPartition() && (request.hasEncoded() || request.hasProducer())) {
      throw Errors.invalid("An encoded batch, or one with a producer, must name its partition.");
    }
    if (request.hasCondition()) {
      checkCondition(request);
    }
    if (!request.getTransactionalId().isEmpty()) {
      Coordination.checkName("transactional id", request.getTransactionalId());
      if (!request.hasProducer() || request.hasCondition()) {
        throw Errors.invalid(
            "A batch in a transaction needs a producer, and can have no condition.");
      }
    }
    ProducerSequence producer = request.getProducer();
    if (request.hasProducer()
        && (producer.getProducerId() <= 0
            || producer.getEpoch() < 0
            || producer.getSequence() < 0)) {
      throw Errors.invalid(
          "The producer id must come from RegisterProducer, and its epoch and sequence count from 0.");
    }
  }

  private static void checkCondition(ProduceRequest request) {
    Condition condition = request.getCondition();
    boolean valid =
        switch (condition.getKindCase()) {
          case END_OFFSET -> condition.getEndOffset() >= 0;
          case KEY_OFFSET -> condition.getKeyOffset() >= 0;
          case KEY_ABSENT -> condition.getKeyAbsent();
          case KIND_NOT_SET -> false;
        };
    if (!valid) {
      throw Errors.invalid(
          "A condition is an end_offset or a key_offset that is not negative, or key_absent: true.");
    }
    int records = request.getRecordsCount() + request.getEncoded().getRecordCount();
    if (!condition.hasEndOffset() && records != 1) {
      throw Errors.invalid(
          "A condition on a key takes a batch of one record, not " + records + ".");
    }
  }

  static boolean isProducerKnown(ProduceRequest request, MetadataCache metadataCache) {
    return !request.hasProducer()
        || metadataCache.knowsProducer(request.getProducer().getProducerId());
  }

  /**
   * A partition that forgets a producer refuses every unknown one with a lower id, so one made-up
   * id could shut out all producers to come. The catalog must have caught up.
   */
  static void checkProducerIssued(ProduceRequest request, MetadataCache metadataCache) {
    if (!isProducerKnown(request, metadataCache)) {
      throw notIssued(request.getProducer().getProducerId());
    }
  }

  static ApiException notIssued(long producerId) {
    return Errors.invalid(
        "This cluster has not issued the producer id %s. Get one from RegisterProducer."
            .formatted(producerId));
  }

  static Partition partitionOf(ProduceRequest request, ClusterMetadata metadata) {
    TopicRecord topic =
        AdminService.ofUsers(metadata.topic(request.getTopic(), request.getTopicId()));
    if (request.hasPartition()) {
      return new Partition(topic, request.getPartition());
    }
    int count = topic.getPartitionsCount();
    List<Integer> chosen =
        request.getRecordsList().stream()
            .filter(Record::hasKey)
            .map(
                record -> KeyPartitioner.partitionOf(record.getKey().asReadOnlyByteBuffer(), count))
            .distinct()
            .limit(2)
            .toList();
    if (chosen.size() > 1) {
      throw Errors.invalid(
          "The keys choose partitions %s and %s, but a batch goes to one. Send them apart, or name the partition."
              .formatted(chosen.get(0), chosen.get(1)));
    }
    return new Partition(
        topic, chosen.isEmpty() ? ThreadLocalRandom.current().nextInt(count) : chosen.get(0));
  }

  /** Batches passed by one thread are judged in that order. */
  CompletableFuture<ProduceResponse> append(Partition partition, ProduceRequest request) {
    RestoreGuard.check(partition.topic());
    Replica replica = routing.replica(partition).orElseThrow(() -> routing.notLeader(partition));
    if (replica.leadership().isReady()) {
      routing.checkSound(partition, REASON_NO_LEADER);
    }
    routing.checkRoom(partition);
    EncodedBatch batch =
        request.hasEncoded() ? request.getEncoded() : encode(request.getRecordsList());
    long maxBytes = TopicSetting.MAX_MESSAGE_BYTES.numberIn(partition.topic().getSettingsMap());
    Append.Builder append =
        Append.newBuilder()
            .setBatch(BatchValidator.validate(batch, maxBytes))
            .setTransactionalId(request.getTransactionalId())
            .setProducerExpiryMs(producerExpiry.toMillis());
    if (request.hasProducer()) {
      append.setProducer(request.getProducer());
    }
    if (request.hasCondition()) {
      append.setCondition(request.getCondition());
    }
    append.setTopicRevision(KeyPlacement.admit(partition, append.getBatch(), batch.getPayload()));
    var unused = partition.configure(replica);
    Supplier<CompletableFuture<Decision>> propose =
        () ->
            cuts.append(
                partition,
                () ->
                    replica
                        .proposer()
                        .propose(Operation.newBuilder().setAppend(append), batch.getPayload()));
    CompletableFuture<Decision> committed =
        PartitionTransactions.transactionOf(append)
            .map(
                transaction ->
                    enlister.enlisted(
                        transaction,
                        partition,
                        replica,
                        enlistment -> {
                          append.setEnlistment(enlistment);
                          return propose.get();
                        }))
            .orElseGet(propose)
            .thenApply(Decision::accepted);
    if (request.getAcks() == Acks.ACKS_ALL) {
      committed =
          committed.thenCompose(
              decision ->
                  replica
                      .leadership()
                      .awaitEveryVoter(decision.index())
                      .thenApply(all -> decision));
    }
    return committed.handle(
        (decision, failure) -> {
          if (failure != null) {
            throw withLeaderHint(Errors.ofWrite(failure), partition);
          }
          return response(partition, decision.verdict().getAppended());
        });
  }

  private ApiException withLeaderHint(ApiException error, Partition partition) {
    return error.reason() == REASON_NOT_LEADER
        ? routing.notLeader(partition).withOutcome(error.detail().getOutcome())
        : error;
  }

  private static EncodedBatch encode(List<Record> records) {
    RecordList.Builder list = RecordList.newBuilder();
    for (Record record : records) {
      list.addRecords(record.hasOffset() ? record.toBuilder().clearOffset().build() : record);
    }
    return Batches.encode(
        list.build().toByteString(), records.size(), Compression.COMPRESSION_NONE);
  }

  private static ProduceResponse response(Partition partition, Appended appended) {
    return ProduceResponse.newBuilder()
        .setPartition(partition.number())
        .setBaseOffset(appended.getBaseOffset())
        .setAppendTimeMs(appended.getAppendTimeMs())
        .setDuplicate(appended.getDuplicate())
        .build();
  }
}
