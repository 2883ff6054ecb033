package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.KafkaOffset;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.KafkaOffsetApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponsePartition;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponseTopic;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData.TxnOffsetCommitResponsePartition;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData.TxnOffsetCommitResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** OffsetCommit and TxnOffsetCommit. The partitions that can be committed are, all or none. */
record OffsetCommitRequests(Broker broker) {
  /** From here on a commit adds the group to the transaction itself (KIP-890). */
  private static final short FIRST_TO_ENLIST = 5;

  /** The one version that has to add the group itself, and can abort if it has not. */
  private static final short ABORTS_IF_NOT_ADDED = 4;

  private static final short FIRST_TO_KNOW_UNKNOWN_GROUP = 9;

  /** One partition's offset, and where its error code goes. */
  private record Part(Uuid topicId, KafkaCommit.Offset offset, Consumer<Short> answer) {}

  CompletableFuture<OffsetCommitResponseData> commit(Call<OffsetCommitRequestData> call) {
    OffsetCommitRequestData request = call.request();
    var response = new OffsetCommitResponseData();
    var parts = new ArrayList<Part>();
    for (var topic : request.topics()) {
      var answers =
          new OffsetCommitResponseTopic().setName(topic.name()).setTopicId(topic.topicId());
      response.topics().add(answers);
      for (var partition : topic.partitions()) {
        var answer =
            new OffsetCommitResponsePartition().setPartitionIndex(partition.partitionIndex());
        answers.partitions().add(answer);
        partOf(
                topic.name(),
                topic.topicId(),
                partition.partitionIndex(),
                partition.committedOffset(),
                extrasOf(partition.committedLeaderEpoch(), partition.committedMetadata()),
                answer::setErrorCode)
            .ifPresent(parts::add);
      }
    }
    var commit =
        KafkaCommit.newBuilder()
            .setMember(
                ClassicGroupRequests.memberOf(
                    request.groupId(),
                    request.memberId(),
                    request.groupInstanceId(),
                    request.generationIdOrMemberEpoch()));
    return store(call, commit, EnlistMode.KAFKA_ADD, parts).thenApply(stored -> response);
  }

  CompletableFuture<TxnOffsetCommitResponseData> commitInTransaction(
      Call<TxnOffsetCommitRequestData> call) {
    TxnOffsetCommitRequestData request = call.request();
    var response = new TxnOffsetCommitResponseData();
    var parts = new ArrayList<Part>();
    for (var topic : request.topics()) {
      var answers =
          new TxnOffsetCommitResponseTopic().setName(topic.name()).setTopicId(topic.topicId());
      response.topics().add(answers);
      for (var partition : topic.partitions()) {
        var answer =
            new TxnOffsetCommitResponsePartition().setPartitionIndex(partition.partitionIndex());
        answers.partitions().add(answer);
        partOf(
                topic.name(),
                topic.topicId(),
                partition.partitionIndex(),
                partition.committedOffset(),
                extrasOf(partition.committedLeaderEpoch(), partition.committedMetadata()),
                answer::setErrorCode)
            .ifPresent(parts::add);
      }
    }
    var commit =
        KafkaCommit.newBuilder()
            .setMember(
                ClassicGroupRequests.memberOf(
                    request.groupId(),
                    request.memberId(),
                    request.groupInstanceId(),
                    request.generationIdOrMemberEpoch()))
            .setTransaction(
                TransactionRequests.transactionOf(
                    request.transactionalId(), request.producerId(), request.producerEpoch()));
    return store(
            call,
            commit,
            call.version() >= FIRST_TO_ENLIST ? EnlistMode.KAFKA_ADD : EnlistMode.KAFKA_VERIFY,
            parts)
        .thenApply(stored -> response);
  }

  private static KafkaOffset extrasOf(int leaderEpoch, @Nullable String metadata) {
    return KafkaOffset.newBuilder()
        .setLeaderEpoch(leaderEpoch)
        .setMetadata(Strings.nullToEmpty(metadata))
        .build();
  }

  /** Empty if it is answered here. */
  private Optional<Part> partOf(
      String topic,
      Uuid topicId,
      int number,
      long offset,
      KafkaOffset extras,
      Consumer<Short> answer) {
    Optional<Part> part =
        TopicIds.partition(broker.topology(), topic, topicId, number)
            .map(
                position ->
                    new Part(
                        topicId,
                        KafkaCommit.Offset.newBuilder()
                            .setPosition(position.setOffset(offset))
                            .setKafka(extras)
                            .build(),
                        answer));
    try {
      part.ifPresentOrElse(
          known -> KafkaOffsetApi.check(known.offset()),
          () -> answer.accept(Errors.UNKNOWN_TOPIC_ID.code()));
      return part;
    } catch (ApiException tooLarge) {
      answer.accept(Errors.OFFSET_METADATA_TOO_LARGE.code());
      return Optional.empty();
    }
  }

  private CompletableFuture<?> store(
      Call<?> call, KafkaCommit.Builder commit, EnlistMode mode, List<Part> parts) {
    Session session = call.session();
    return broker
        .topology()
        .refusals(session, RIGHT_READ, Lists.transform(parts, part -> part.offset().getPosition()))
        .thenCompose(
            refusals -> {
              var accepted = new ArrayList<Part>();
              for (Part part : parts) {
                ApiException refusal = refusals.get(part.offset().getPosition());
                if (refusal == null) {
                  accepted.add(part);
                  commit.addOffsets(part.offset());
                } else {
                  part.answer()
                      .accept(
                          TopicIds.errorFor(
                                  part.topicId(), KafkaErrors.of(refusal, Scope.PARTITION), refusal)
                              .code());
                }
              }
              return accepted.isEmpty()
                  ? completedFuture(null)
                  : broker
                      .kafkaOffsets()
                      .commit(session, commit.build(), mode)
                      .exceptionally(
                          failure -> {
                            short code = errorOf(failure, call, commit).code();
                            accepted.forEach(part -> part.answer().accept(code));
                            return null;
                          });
            });
  }

  private static Errors errorOf(Throwable failure, Call<?> call, KafkaCommit.Builder commit) {
    Errors error = KafkaErrors.of(failure, Scope.GROUP);
    if (error == Errors.POLICY_VIOLATION) {
      return Errors.INVALID_COMMIT_OFFSET_SIZE;
    } else if (error == Errors.INVALID_TXN_STATE && call.version() == ABORTS_IF_NOT_ADDED) {
      return Errors.TRANSACTION_ABORTABLE;
    } else if ((error == Errors.STALE_MEMBER_EPOCH && commit.hasTransaction())
        || (error == Errors.GROUP_ID_NOT_FOUND
            && (commit.hasTransaction() || call.version() < FIRST_TO_KNOW_UNKNOWN_GROUP))) {
      return Errors.ILLEGAL_GENERATION;
    }
    return KafkaErrors.inTransaction(
        error, call.session(), commit.getTransaction().getTransactionalId(), Scope.GROUP);
  }
}
