package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_KEY_REQUIRED;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Write;
import dev.lockstep.server.broker.WriteResult;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.KafkaBatch;
import dev.lockstep.wire.Limits;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.BatchIndexAndErrorMessage;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.ProduceResponseData.TopicProduceResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.jspecify.annotations.Nullable;

/** Produce. Whatever its {@code acks}, a batch is answered once a majority has fsynced it. */
record ProduceRequests(Broker broker) {
  /** From here on a write adds its partition to the transaction itself (KIP-890). */
  private static final short FIRST_TO_ENLIST = 12;

  /** The one version that has to add its partitions itself, and can abort if it has not. */
  private static final short ABORTS_IF_NOT_ADDED = 11;

  private static final int LENGTH_AT = 8;
  private static final int LENGTH_END = 12;
  private static final int MAGIC_AT = 16;
  private static final int CRC_AT = 17;

  /** Keeps the answer to a small compressed batch small. */
  private static final int MAX_RECORDS_NAMED = 1000;

  private record Part(Uuid topicId, PartitionProduceResponse answer, Write write) {}

  CompletableFuture<ProduceResponseData> produce(Call<ProduceRequestData> call) {
    short acks = call.request().acks();
    if (acks < -1 || acks > 1) {
      throw Errors.INVALID_REQUIRED_ACKS.exception();
    } else if (acks != 0) {
      return write(call);
    }
    return call.client()
        .muting()
        .afterEarlierDebt(
            call.session().quota().produceRate(), call.client().serial(), () -> write(call))
        .thenApply(ProduceRequests::unlessFailed);
  }

  private CompletableFuture<ProduceResponseData> write(Call<ProduceRequestData> call) {
    // One that awaits no answer has waited instead, and is never retried.
    boolean admitted =
        call.request().acks() == 0
            || call.client().muting().admitsWrite(call.session().quota().produceRate());
    var response = new ProduceResponseData();
    var parts = new ArrayList<Part>();
    for (TopicProduceData topic : call.request().topicData()) {
      var answers = new TopicProduceResponse().setName(topic.name()).setTopicId(topic.topicId());
      response.responses().add(answers);
      for (PartitionProduceData partition : topic.partitionData()) {
        var answer = new PartitionProduceResponse().setIndex(partition.index()).setBaseOffset(-1);
        answers.partitionResponses().add(answer);
        try {
          parts.add(new Part(topic.topicId(), answer, decode(call, topic, partition)));
        } catch (RuntimeException refusal) {
          refuse(call, topic.topicId(), answer, refusal);
        }
      }
    }
    var answered = new ArrayList<CompletableFuture<?>>();
    for (List<Part> some : Lists.partition(parts, Limits.MAX_ITEMS_PER_STREAM_MESSAGE)) {
      List<CompletableFuture<WriteResult>> results = submit(call, some, admitted);
      for (int i = 0; i < some.size(); i++) {
        Part part = some.get(i);
        answered.add(
            results
                .get(i)
                .handle(
                    (result, failure) ->
                        failure == null
                            ? acknowledge(part.answer(), result)
                            : refuse(call, part.topicId(), part.answer(), failure)
                                .setRecordErrors(recordsAtFault(part.write(), failure))));
      }
    }
    response.setThrottleTimeMs(
        call.client().muting().throttle(call.session().quota().produceRate()));
    return Futures.all(answered).thenApply(all -> response);
  }

  /** Clients take this code for success at an unknown offset. */
  private static PartitionProduceResponse acknowledge(
      PartitionProduceResponse answer, WriteResult result) {
    Errors code = result.baseOffset() < 0 ? Errors.DUPLICATE_SEQUENCE_NUMBER : Errors.NONE;
    return answer.setBaseOffset(result.baseOffset()).setErrorCode(code.code());
  }

  private static List<CompletableFuture<WriteResult>> submit(
      Call<?> call, List<Part> parts, boolean admitted) {
    try {
      if (!admitted) {
        throw new ApiException(
            REASON_OVERLOADED,
            "The caller is over its quota of bytes a second. Retry after throttle_time_ms.");
      }
      return call.client().pipeline().write(Lists.transform(parts, Part::write));
    } catch (ApiException refusal) {
      return Collections.nCopies(
          parts.size(), CompletableFuture.failedFuture(refusal.withOutcome(OUTCOME_NOT_WRITTEN)));
    }
  }

  /**
   * Lets the producer send the batch's other records again. Empty, which blames them all, if there
   * are too many to name.
   */
  private static List<BatchIndexAndErrorMessage> recordsAtFault(Write write, Throwable failure) {
    if (!(Futures.cause(failure) instanceof ApiException refusal)
        || refusal.reason() != REASON_KEY_REQUIRED) {
      return List.of();
    }
    var hasKey = new ArrayList<Boolean>();
    new KafkaBatch(write.encoded().orElseThrow().getPayload())
        .forEach((timestampMs, key, value, headers) -> hasKey.add(key != null));
    if (Collections.frequency(hasKey, false) > MAX_RECORDS_NAMED) {
      return List.of();
    }
    return IntStream.range(0, hasKey.size())
        .filter(index -> !hasKey.get(index))
        .mapToObj(index -> new BatchIndexAndErrorMessage().setBatchIndex(index))
        .toList();
  }

  /** Closing the connection is the only way to tell a producer that waits for no answer. */
  private static ProduceResponseData unlessFailed(ProduceResponseData response) {
    response.responses().stream()
        .flatMap(topic -> topic.partitionResponses().stream())
        .filter(answer -> answer.errorCode() != 0)
        .findAny()
        .ifPresent(
            failed -> {
              throw new ProtocolViolation(
                  "A write with acks=0 has failed. " + failed.errorMessage());
            });
    return response;
  }

  private Write decode(
      Call<ProduceRequestData> call, TopicProduceData topic, PartitionProduceData data) {
    Position.Builder partition =
        TopicIds.partition(broker.topology(), topic.name(), topic.topicId(), data.index())
            .orElseThrow(Errors.UNKNOWN_TOPIC_ID::exception);
    ByteBuffer bytes = onlyBatchOf(data.records());
    // It shares the request's array, which is not pooled.
    ByteString stored = UnsafeByteOperations.unsafeWrap(bytes).substring(KafkaBatch.PREFIX_BYTES);
    var batch = new KafkaBatch(stored);
    String transactionalId =
        batch.isTransactional() ? Strings.nullToEmpty(call.request().transactionalId()) : "";
    if (batch.isTransactional() && transactionalId.isEmpty()) {
      throw Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED.exception(
          "A transactional batch needs a transactional id.");
    }
    var encoded =
        EncodedBatch.newBuilder()
            .setEncoding(Encoding.ENCODING_KAFKA)
            .setRecordCount(batch.recordCount())
            .setCrc32C(bytes.getInt(CRC_AT))
            .setPayload(stored);
    return new Write(
        partition.getTopic(),
        partition.getTopicId(),
        OptionalInt.of(data.index()),
        List.of(),
        Optional.of(encoded.build()),
        producerOf(batch),
        Optional.empty(),
        transactionalId,
        Acks.ACKS_MAJORITY,
        call.version() >= FIRST_TO_ENLIST ? EnlistMode.KAFKA_ADD : EnlistMode.KAFKA_VERIFY,
        bytes.remaining());
  }

  private static ByteBuffer onlyBatchOf(@Nullable BaseRecords records) {
    ByteBuffer bytes =
        records == null ? ByteBuffer.allocate(0) : ((MemoryRecords) records).buffer().slice();
    if (bytes.remaining() < KafkaBatch.PREFIX_BYTES
        || bytes.getInt(LENGTH_AT) != bytes.remaining() - LENGTH_END) {
      throw Errors.INVALID_RECORD.exception("Send exactly one whole batch for each partition.");
    } else if (bytes.get(MAGIC_AT) != RecordBatch.MAGIC_VALUE_V2) {
      throw Errors.INVALID_RECORD.exception(
          "Only batches of format 2 are taken, as clients since Kafka 0.11 write them.");
    } else if (bytes.getLong(0) != 0) {
      throw Errors.INVALID_RECORD.exception("A producer's batch must have the base offset 0.");
    }
    return bytes;
  }

  private static Optional<ProducerSequence> producerOf(KafkaBatch batch) {
    return batch.producerId() < 0
        ? Optional.empty()
        : Optional.of(
            ProducerSequence.newBuilder()
                .setProducerId(batch.producerId())
                .setEpoch(batch.producerEpoch())
                .setSequence(batch.baseSequence())
                .build());
  }

  private static PartitionProduceResponse refuse(
      Call<ProduceRequestData> call,
      Uuid topicId,
      PartitionProduceResponse answer,
      Throwable failure) {
    Errors error =
        KafkaErrors.inTransaction(
            TopicIds.errorFor(topicId, KafkaErrors.of(failure, Scope.PRODUCE), failure),
            call.session(),
            Strings.nullToEmpty(call.request().transactionalId()),
            Scope.PRODUCE);
    if (error == Errors.INVALID_TXN_STATE && call.version() == ABORTS_IF_NOT_ADDED) {
      error = Errors.TRANSACTION_ABORTABLE;
    }
    // The message has the topic's name, which a caller that has only its id may not learn.
    boolean hidesName =
        !topicId.equals(Uuid.ZERO_UUID)
            && (error == Errors.TOPIC_AUTHORIZATION_FAILED
                || error == Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED);
    return answer
        .setErrorCode(error.code())
        .setErrorMessage(hidesName ? null : KafkaErrors.messageOf(failure));
  }
}
