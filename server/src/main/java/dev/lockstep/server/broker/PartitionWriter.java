package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;

import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.Appended;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.KeyPlacement;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.coordinator.CutParticipant;
import dev.lockstep.server.coordinator.TransactionEnlister;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.statemachine.transactions.PartitionTransactions;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** At the leader: validates a batch, proposes it, and waits for the replicas. */
record PartitionWriter(
    Routing routing, TransactionEnlister enlister, CutParticipant cuts, Duration producerExpiry) {

  /** Batches passed by one thread are judged in that order. */
  CompletableFuture<WriteResult> append(Partition partition, Write write) {
    TopicChecks.notRestoring(partition.topic());
    Replica replica = routing.replica(partition).orElseThrow(() -> routing.notLeader(partition));
    if (replica.leadership().isReady()) {
      routing.checkSound(partition, REASON_NO_LEADER);
    }
    routing.checkRoom(partition);
    EncodedBatch batch = write.encoded().orElseGet(() -> encode(write.records()));
    long maxBytes = TopicSetting.MAX_MESSAGE_BYTES.numberIn(partition.topic().getSettingsMap());
    Append.Builder append =
        Append.newBuilder()
            .setBatch(BatchValidator.validate(batch, maxBytes))
            .setTransactionalId(write.transactionalId())
            .setProducerExpiryMs(producerExpiry.toMillis());
    append.setKafkaProducer(
        write.producer().isPresent() && write.enlistMode() != EnlistMode.NATIVE);
    write.producer().map(ReplicatedFields::of).ifPresent(append::setProducer);
    write.condition().map(ReplicatedFields::of).ifPresent(append::setCondition);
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
                        write.enlistMode(),
                        partition,
                        replica,
                        enlistment -> {
                          append.setEnlistment(enlistment);
                          return propose.get();
                        }))
            .orElseGet(propose)
            .thenApply(Decision::accepted);
    if (write.acks() == Acks.ACKS_ALL) {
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
            throw withLeaderHint(ApiErrors.ofWrite(failure), partition);
          }
          return resultOf(partition, decision.verdict().getAppended());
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

  private static WriteResult resultOf(Partition partition, Appended appended) {
    return new WriteResult(
        partition.number(),
        appended.getBaseOffset(),
        appended.getAppendTimeMs(),
        appended.getDuplicate());
  }
}
