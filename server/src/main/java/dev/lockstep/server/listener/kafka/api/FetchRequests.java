package dev.lockstep.server.listener.kafka.api;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.MultiFetch;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.security.ByteRate;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.Errors;

/**
 * Fetch. The node leaves aborted batches out itself, so the list of aborted transactions is always
 * empty.
 */
record FetchRequests(Broker broker) {
  /** Beyond it, no further native batch is converted for an answer. */
  private static final int MAX_CONVERTED_BYTES = 8 << 20;

  CompletableFuture<FetchResponseData> fetch(Call<FetchRequestData> call) {
    ByteRate rate = call.session().quota().fetchRate();
    Muting muting = call.client().muting();
    if (muting.owes(rate)) {
      // Clients take an answer without partitions and without a session for a throttled one.
      return CompletableFuture.completedFuture(
          new FetchResponseData().setThrottleTimeMs(muting.throttle(rate)));
    }
    FetchRequestData request = call.request();
    Map<FetchSession.Key, FetchPartition> wanted = call.client().fetchSession().update(request);
    var known = new LinkedHashMap<FetchSession.Key, MultiFetch.Part>();
    wanted.forEach(
        (key, partition) ->
            TopicIds.partition(broker.topology(), key.topic(), key.topicId(), key.partition())
                .ifPresent(
                    position ->
                        known.put(
                            key,
                            new MultiFetch.Part(
                                position.setOffset(partition.fetchOffset()).build(),
                                partition.partitionMaxBytes()))));
    var fetch =
        new MultiFetch(
            List.copyOf(known.values()),
            isolationOf(request.isolationLevel()),
            request.minBytes(),
            request.maxBytes(),
            known.size() < wanted.size() ? 0 : request.maxWaitMs(),
            request.rackId());
    return broker
        .fetch()
        .readMany(call.session(), fetch, call.client().backlog())
        .thenApply(
            read -> {
              call.charges().onAnswerRelease(read.release());
              Iterator<MultiFetch.Result> results = read.value().iterator();
              var response =
                  new FetchResponseData().setSessionId(call.client().fetchSession().id());
              response.setThrottleTimeMs(muting.throttle(rate));
              int room = Math.min(Math.max(1, request.maxBytes()), MAX_CONVERTED_BYTES);
              for (var entry : wanted.entrySet()) {
                FetchSession.Key key = entry.getKey();
                PartitionData answer =
                    known.containsKey(key)
                        ? encode(results.next(), key, entry.getValue(), room)
                        : refusal(Errors.UNKNOWN_TOPIC_ID);
                room -= answer.records().sizeInBytes();
                if (call.client().fetchSession().note(key, answer)) {
                  topicOf(response, key)
                      .partitions()
                      .add(
                          answer
                              .setPartitionIndex(key.partition())
                              .setAbortedTransactions(
                                  fetch.isolation() == Isolation.ISOLATION_COMMITTED
                                      ? List.of()
                                      : null));
                }
              }
              return response;
            });
  }

  static Isolation isolationOf(byte level) {
    return level == IsolationLevel.READ_COMMITTED.id()
        ? Isolation.ISOLATION_COMMITTED
        : Isolation.ISOLATION_UNCOMMITTED;
  }

  private PartitionData encode(
      MultiFetch.Result result, FetchSession.Key key, FetchPartition asked, int room) {
    if (result instanceof MultiFetch.Refused refused) {
      return refusal(
          TopicIds.errorFor(
              key.topicId(), KafkaErrors.of(refused.error(), Scope.PARTITION), refused.error()));
    }
    var read = (MultiFetch.Read) result;
    Errors ofEpoch = checkEpoch(asked.currentLeaderEpoch(), read.term());
    if (ofEpoch != Errors.NONE) {
      return refusal(ofEpoch);
    }
    return new PartitionData()
        .setHighWatermark(read.highWatermark())
        .setLastStableOffset(read.lastStableOffset())
        .setLogStartOffset(read.page().startOffset())
        .setPreferredReadReplica(
            read.preferredReplica()
                .map(name -> broker.topology().nodes().numberOf(name))
                .orElse(-1))
        .setRecords(
            room <= 0
                ? FetchedRecords.NONE
                : FetchedRecords.of(
                    read.page(),
                    asked.fetchOffset(),
                    Ints.saturatedCast(read.term()),
                    Math.min(room, asked.partitionMaxBytes())));
  }

  /**
   * The Raft term is the leader epoch. A client that knows another one looks again, and checks its
   * position.
   */
  static Errors checkEpoch(int clientsEpoch, long term) {
    return clientsEpoch < 0 || clientsEpoch == term
        ? Errors.NONE
        : clientsEpoch < term ? Errors.FENCED_LEADER_EPOCH : Errors.UNKNOWN_LEADER_EPOCH;
  }

  private static PartitionData refusal(Errors error) {
    return new PartitionData()
        .setErrorCode(error.code())
        .setHighWatermark(-1)
        .setRecords(FetchedRecords.NONE);
  }

  private static FetchableTopicResponse topicOf(FetchResponseData response, FetchSession.Key key) {
    FetchableTopicResponse last = Iterables.getLast(response.responses(), null);
    if (last == null
        || !last.topic().equals(key.topic())
        || !last.topicId().equals(key.topicId())) {
      last = new FetchableTopicResponse().setTopic(key.topic()).setTopicId(key.topicId());
      response.responses().add(last);
    }
    return last;
  }
}
