package dev.lockstep.server.listener.kafka.api;

import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import com.google.common.collect.ImmutableSet;
import com.google.common.primitives.Shorts;
import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.internal.state.ProducerRow;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.CoordinatorViewApi.Holder;
import dev.lockstep.server.broker.FetchApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeProducersResponseData;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.ListTransactionsResponseData;
import org.apache.kafka.common.protocol.Errors;

/** ListTransactions, DescribeTransactions and DescribeProducers. */
record TransactionAdminRequests(Broker broker) {
  CompletableFuture<ListTransactionsResponseData> list(Call<ListTransactionsRequestData> call) {
    ListTransactionsRequestData request = call.request();
    Predicate<String> ids = matcherOf(Strings.nullToEmpty(request.transactionalIdPattern()));
    Set<String> states = Set.copyOf(request.stateFilters());
    Set<Long> producers = Set.copyOf(request.producerIdFilters());
    var response =
        new ListTransactionsResponseData()
            .setUnknownStateFilters(
                states.stream()
                    .filter(state -> TransactionState.parse(state) == TransactionState.UNKNOWN)
                    .toList());
    return broker
        .coordinatorViews()
        .holders(call.session())
        .thenApplyAsync(
            holders -> {
              long startedBeforeMs = System.currentTimeMillis() - request.durationFilter();
              for (Holder holder : holders) {
                Transaction current = holder.row().getCurrent();
                String state = stateOf(holder).toString();
                if ((states.isEmpty() || states.contains(state))
                    && (producers.isEmpty() || producers.contains(current.getProducerId()))
                    && (request.durationFilter() < 0
                        || holder.startedMs().orElse(Long.MAX_VALUE) <= startedBeforeMs)
                    && ids.test(current.getTransactionalId())) {
                  response
                      .transactionStates()
                      .add(
                          new ListTransactionsResponseData.TransactionState()
                              .setTransactionalId(current.getTransactionalId())
                              .setProducerId(current.getProducerId())
                              .setTransactionState(state));
                }
              }
              return response;
            },
            call.session().quota().threads());
  }

  /** RE2 matches in linear time, but counted repetitions multiply as it compiles them. */
  private static Predicate<String> matcherOf(String regex) {
    if (regex.length() > Coordination.MAX_NAME_LENGTH || CharMatcher.is('{').countIn(regex) > 1) {
      throw Errors.INVALID_REGULAR_EXPRESSION.exception(
          "A pattern has at most %s characters, and one counted repetition."
              .formatted(Coordination.MAX_NAME_LENGTH));
    }
    try {
      return regex.isEmpty() ? id -> true : Pattern.compile(regex)::matches;
    } catch (PatternSyntaxException invalid) {
      throw Errors.INVALID_REGULAR_EXPRESSION.exception(invalid.getDescription());
    }
  }

  private static TransactionState stateOf(Holder holder) {
    HolderRow row = holder.row();
    boolean committed = row.getLast().getFate() == Fate.FATE_COMMITTED;
    if (holder.startedMs().isPresent()) {
      return TransactionState.ONGOING;
    } else if (row.hasEnding()) {
      return committed ? TransactionState.PREPARE_COMMIT : TransactionState.PREPARE_ABORT;
    } else if (row.getLast().getProducerId() != row.getCurrent().getProducerId()) {
      return TransactionState.EMPTY;
    }
    return committed ? TransactionState.COMPLETE_COMMIT : TransactionState.COMPLETE_ABORT;
  }

  CompletableFuture<DescribeTransactionsResponseData> describe(
      Call<DescribeTransactionsRequestData> call) {
    var response = new DescribeTransactionsResponseData();
    var parts = new Parts(Scope.TRANSACTION);
    for (String id : ImmutableSet.copyOf(call.request().transactionalIds())) {
      var answer = new DescribeTransactionsResponseData.TransactionState().setTransactionalId(id);
      response.transactionStates().add(answer);
      parts.add(
          () ->
              broker
                  .coordinatorViews()
                  .holder(call.session(), id)
                  .thenAccept(
                      holder ->
                          describe(
                              holder.orElseThrow(Errors.TRANSACTIONAL_ID_NOT_FOUND::exception),
                              answer)),
          (code, message) -> answer.setErrorCode(code));
    }
    return parts.thenRespond(response);
  }

  private static void describe(
      Holder holder, DescribeTransactionsResponseData.TransactionState answer) {
    HolderRow row = holder.row();
    answer
        .setTransactionState(stateOf(holder).toString())
        .setTransactionTimeoutMs(row.getTimeoutMs())
        .setTransactionStartTimeMs(holder.startedMs().orElse(-1))
        .setProducerId(row.getCurrent().getProducerId())
        .setProducerEpoch(
            Shorts.saturatedCast(
                row.hasKafka() ? row.getKafka().getCurrent() : row.getCurrent().getEpoch()));
    Parts.byKey(row.getParticipantsList(), Participant::getTopic)
        .forEach(
            (topic, participants) ->
                answer
                    .topics()
                    .add(
                        new DescribeTransactionsResponseData.TopicData()
                            .setTopic(topic)
                            .setPartitions(
                                participants.stream().map(Participant::getPartition).toList())));
  }

  CompletableFuture<DescribeProducersResponseData> describeProducers(
      Call<DescribeProducersRequestData> call) {
    var response = new DescribeProducersResponseData();
    var parts = new Parts(Scope.PARTITION);
    Parts.byKey(call.request().topics(), topic -> topic.name())
        .forEach(
            (topic, same) -> {
              var results = new DescribeProducersResponseData.TopicResponse().setName(topic);
              response.topics().add(results);
              for (int number :
                  same.stream()
                      .flatMap(asked -> asked.partitionIndexes().stream())
                      .distinct()
                      .toList()) {
                var answer =
                    new DescribeProducersResponseData.PartitionResponse().setPartitionIndex(number);
                results.partitions().add(answer);
                parts.add(
                    () ->
                        broker
                            .fetch()
                            .producers(call.session(), TopicIds.partition(topic, number))
                            .thenAccept(found -> answer.setActiveProducers(statesOf(found))),
                    (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
              }
            });
    return parts.thenRespond(response);
  }

  private static List<DescribeProducersResponseData.ProducerState> statesOf(
      FetchApi.PartitionProducers found) {
    Map<Long, Long> firstOffsets =
        found.open().stream()
            .collect(
                Collectors.toMap(
                    open -> open.getTransaction().getProducerId(),
                    OpenRow::getFirstOffset,
                    Math::min));
    return found.producers().stream()
        .map(
            producer -> {
              ProducerRow.Batch last = producer.getWindow(producer.getWindowCount() - 1);
              return new DescribeProducersResponseData.ProducerState()
                  .setProducerId(producer.getProducerId())
                  .setProducerEpoch(producer.getEpoch())
                  .setLastSequence(
                      (int) ((last.getSequence() + last.getRecordCount() - 1) & Integer.MAX_VALUE))
                  .setLastTimestamp(last.getAppendTimeMs())
                  .setCoordinatorEpoch(-1)
                  .setCurrentTxnStartOffset(
                      firstOffsets.getOrDefault(producer.getProducerId(), -1L));
            })
        .toList();
  }
}
