package dev.lockstep.server.listener.kafka.api;

import dev.lockstep.wire.Limits;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchRequestData.ForgottenTopic;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchMetadata;

/**
 * The partitions that a connection fetches, so that requests and answers need name only what has
 * changed (KIP-227). A connection has one, and runs one fetch at a time.
 */
final class FetchSession {
  /** A topic has either its name or its id, as the request's version does. */
  record Key(String topic, Uuid topicId, int partition) {}

  private record Offsets(long highWatermark, long lastStable, long start) {}

  /** The one that had records longest ago comes first, so that none is starved. */
  private final Map<Key, FetchPartition> wanted = new LinkedHashMap<>();

  private final Map<Key, Offsets> told = new HashMap<>();
  private int id = FetchMetadata.INVALID_SESSION_ID;
  private int nextEpoch;
  private boolean incremental;

  /** Throws one of Kafka's exceptions if the client must begin again. */
  synchronized Map<Key, FetchPartition> update(FetchRequestData request) {
    int epoch = request.sessionEpoch();
    incremental = epoch != FetchMetadata.INITIAL_EPOCH && epoch != FetchMetadata.FINAL_EPOCH;
    if (!incremental) {
      wanted.clear();
      told.clear();
      id =
          epoch == FetchMetadata.INITIAL_EPOCH
              ? ThreadLocalRandom.current().nextInt(1, Integer.MAX_VALUE)
              : FetchMetadata.INVALID_SESSION_ID;
    } else if (id == FetchMetadata.INVALID_SESSION_ID || request.sessionId() != id) {
      throw Errors.FETCH_SESSION_ID_NOT_FOUND.exception();
    } else if (epoch != nextEpoch) {
      throw Errors.INVALID_FETCH_SESSION_EPOCH.exception();
    }
    nextEpoch = FetchMetadata.nextEpoch(epoch);
    for (FetchTopic topic : request.topics()) {
      topic
          .partitions()
          .forEach(
              partition ->
                  wanted.put(
                      new Key(topic.topic(), topic.topicId(), partition.partition()), partition));
    }
    for (ForgottenTopic topic : request.forgottenTopicsData()) {
      topic.partitions().stream()
          .map(number -> new Key(topic.topic(), topic.topicId(), number))
          .forEach(this::forget);
    }
    if (wanted.size() > Limits.MAX_PARTITIONS_PER_FETCH) {
      throw new ProtocolViolation(
          "A fetch can have at most " + Limits.MAX_PARTITIONS_PER_FETCH + " partitions.");
    }
    return new LinkedHashMap<>(wanted);
  }

  private void forget(Key key) {
    wanted.remove(key);
    told.remove(key);
  }

  /** Notes the answer for a partition, and returns whether the client must be sent it. */
  synchronized boolean note(Key key, PartitionData answer) {
    boolean hasRecords = answer.records().sizeInBytes() > 0;
    // No topic can have such a name, and it would stay in memory.
    if (answer.errorCode() != 0 && key.topic().length() > Limits.MAX_TOPIC_NAME_LENGTH) {
      forget(key);
      return true;
    }
    if (hasRecords) {
      wanted.put(key, wanted.remove(key));
    }
    var now =
        new Offsets(answer.highWatermark(), answer.lastStableOffset(), answer.logStartOffset());
    return !now.equals(told.put(key, now))
        || !incremental
        || hasRecords
        || answer.errorCode() != 0
        || answer.preferredReadReplica() != -1;
  }

  /** 0 if the client has asked for no session. */
  synchronized int id() {
    return id;
  }
}
