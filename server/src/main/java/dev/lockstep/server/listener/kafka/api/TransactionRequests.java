package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.Right.RIGHT_WRITE;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Multimaps;
import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.RegisterProducerResponse;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.KafkaEnd;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.KafkaTransactionApi;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddOffsetsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnPartitionResult;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnTopicResult;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.Errors;

/** InitProducerId, AddPartitionsToTxn, AddOffsetsToTxn and EndTxn. */
record TransactionRequests(Broker broker) {
  /** From here on each transaction has an epoch of its own (KIP-890). */
  private static final short FIRST_END_TO_BUMP = 5;

  /** The versions from which a client knows PRODUCER_FENCED. */
  private static final short FIRST_FENCED = 2;

  private static final short FIRST_INIT_FENCED = 4;

  static Transaction transactionOf(String id, long producerId, short epoch) {
    return Transaction.newBuilder()
        .setTransactionalId(id)
        .setProducerId(producerId)
        .setEpoch(epoch)
        .build();
  }

  CompletableFuture<InitProducerIdResponseData> initProducerId(
      Call<InitProducerIdRequestData> call) {
    InitProducerIdRequestData request = call.request();
    Relay<RegisterProducerResponse> relay =
        call.relay(RegisterProducerRequest.getDefaultInstance());
    var response = new InitProducerIdResponseData();
    if ((request.producerId() < 0) != (request.producerEpoch() < 0)) {
      throw Errors.INVALID_REQUEST.exception();
    } else if (request.transactionalId() == null) {
      return broker
          .produce()
          .register(call.session(), relay)
          .thenApply(issued -> response.setProducerId(issued.getProducerId()))
          .exceptionally(
              failure -> {
                // A producer without a transactional id has no coordinator to look for.
                throw (KafkaErrors.of(failure, Scope.CLUSTER) == Errors.CLUSTER_AUTHORIZATION_FAILED
                        ? Errors.CLUSTER_AUTHORIZATION_FAILED
                        : Errors.COORDINATOR_LOAD_IN_PROGRESS)
                    .exception();
              });
    }
    KafkaErrors.check(
        Errors.INVALID_TRANSACTION_TIMEOUT,
        () -> KafkaTransactionApi.checkTimeout(request.transactionTimeoutMs()));
    var claim =
        ClaimTransactionalIdRequest.newBuilder()
            .setTransactionalId(request.transactionalId())
            .setTimeoutMs(request.transactionTimeoutMs())
            .setReplacesProducerId(Math.max(0, request.producerId()));
    return broker
        .kafkaTransactions()
        .claim(call.session(), claim.build(), relay)
        .thenApply(
            claimed ->
                response
                    .setProducerId(claimed.getProducerId())
                    .setProducerEpoch((short) claimed.getEpoch()))
        .exceptionally(
            failure -> {
              throw errorOf(failure, call.version() >= FIRST_INIT_FENCED).exception();
            });
  }

  private static Errors errorOf(Throwable failure, boolean knowsFenced) {
    Errors error = KafkaErrors.of(failure, Scope.TRANSACTION);
    return error == Errors.PRODUCER_FENCED && !knowsFenced ? Errors.INVALID_PRODUCER_EPOCH : error;
  }

  /** If any partition is refused, none is added. */
  CompletableFuture<AddPartitionsToTxnResponseData> addPartitions(
      Call<AddPartitionsToTxnRequestData> call) {
    AddPartitionsToTxnRequestData request = call.request();
    Transaction transaction =
        transactionOf(
            request.v3AndBelowTransactionalId(),
            request.v3AndBelowProducerId(),
            request.v3AndBelowProducerEpoch());
    List<Position> partitions =
        request.v3AndBelowTopics().stream()
            .flatMap(
                topic ->
                    topic.partitions().stream()
                        .map(number -> TopicIds.partition(topic.name(), number)))
            .distinct()
            .toList();
    return broker
        .topology()
        .refusals(call.session(), RIGHT_WRITE, partitions)
        .thenCompose(
            refusals -> {
              if (!refusals.isEmpty()) {
                return completedFuture(
                    encode(
                        partitions,
                        partition ->
                            Optional.ofNullable(refusals.get(partition))
                                .map(refusal -> KafkaErrors.of(refusal, Scope.PARTITION))
                                .orElse(Errors.OPERATION_NOT_ATTEMPTED)));
              }
              return broker
                  .kafkaTransactions()
                  .addPartitions(call.session(), transaction, partitions)
                  .handle(
                      (added, failure) ->
                          failure == null
                              ? Errors.NONE
                              : errorOf(failure, call.version() >= FIRST_FENCED))
                  .thenApply(error -> encode(partitions, partition -> error));
            });
  }

  private static AddPartitionsToTxnResponseData encode(
      List<Position> partitions, Function<Position, Errors> errors) {
    var response = new AddPartitionsToTxnResponseData();
    Multimaps.index(partitions, Position::getTopic)
        .asMap()
        .forEach(
            (name, ofTopic) -> {
              var topic = new AddPartitionsToTxnTopicResult().setName(name);
              ofTopic.forEach(
                  partition ->
                      topic
                          .resultsByPartition()
                          .add(
                              new AddPartitionsToTxnPartitionResult()
                                  .setPartitionIndex(partition.getPartition())
                                  .setPartitionErrorCode(errors.apply(partition).code())));
              response.resultsByTopicV3AndBelow().add(topic);
            });
    return response;
  }

  CompletableFuture<AddOffsetsToTxnResponseData> addOffsets(Call<AddOffsetsToTxnRequestData> call) {
    AddOffsetsToTxnRequestData request = call.request();
    return broker
        .kafkaTransactions()
        .addGroup(
            call.session(),
            transactionOf(request.transactionalId(), request.producerId(), request.producerEpoch()),
            request.groupId())
        .handle(
            (added, failure) ->
                failure == null
                    ? Errors.NONE
                    : KafkaErrors.inTransaction(
                        errorOf(failure, call.version() >= FIRST_FENCED),
                        call.session(),
                        request.transactionalId(),
                        Scope.GROUP))
        .thenApply(error -> new AddOffsetsToTxnResponseData().setErrorCode(error.code()));
  }

  CompletableFuture<EndTxnResponseData> end(Call<EndTxnRequestData> call) {
    EndTxnRequestData request = call.request();
    KafkaEnd end =
        KafkaEnd.newBuilder()
            .setTransaction(
                transactionOf(
                    request.transactionalId(), request.producerId(), request.producerEpoch()))
            .setCommit(request.committed())
            .setBumpsEpoch(call.version() >= FIRST_END_TO_BUMP)
            .build();
    return broker
        .kafkaTransactions()
        .end(call.session(), end, call.relay(RegisterProducerRequest.getDefaultInstance()))
        .thenApply(
            next ->
                new EndTxnResponseData()
                    .setProducerId(next.getProducerId())
                    .setProducerEpoch((short) next.getEpoch()))
        .exceptionally(
            failure ->
                new EndTxnResponseData()
                    .setErrorCode(errorOf(failure, call.version() >= FIRST_FENCED).code()));
  }
}
