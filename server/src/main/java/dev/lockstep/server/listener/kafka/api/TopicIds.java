package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;

import dev.lockstep.api.v1.Position;
import dev.lockstep.server.broker.TopologyApi;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * A topic's id in Kafka's form and in the broker's. Later versions of some requests name a topic by
 * it alone.
 */
final class TopicIds {
  private TopicIds() {}

  static Uuid toKafka(String id) {
    UUID parsed = UUID.fromString(id);
    return new Uuid(parsed.getMostSignificantBits(), parsed.getLeastSignificantBits());
  }

  static String fromKafka(Uuid id) {
    return new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits()).toString();
  }

  /**
   * The partition's position, without an offset. Empty if only an id is given, and it is unknown.
   */
  static Optional<Position.Builder> partition(
      TopologyApi topology, String name, Uuid id, int number) {
    Position.Builder position = Position.newBuilder().setPartition(number);
    if (id.equals(Uuid.ZERO_UUID)) {
      return Optional.of(position.setTopic(name));
    }
    String topicId = fromKafka(id);
    return topology.nameOf(topicId).map(found -> position.setTopic(found).setTopicId(topicId));
  }

  static Position partition(String name, int number) {
    return Position.newBuilder().setTopic(name).setPartition(number).build();
  }

  /** The error as it is for a topic that may have been named by its id. */
  static Errors errorFor(Uuid id, Errors error, Throwable cause) {
    boolean gone =
        Futures.cause(cause) instanceof ApiException refusal
            && refusal.reason() == REASON_UNKNOWN_TOPIC;
    return gone && !id.equals(Uuid.ZERO_UUID) ? Errors.UNKNOWN_TOPIC_ID : error;
  }

  /** Tests for the partitions that a request names. A request without a list asks for all. */
  static <T> Predicate<Position> namedOrAll(
      @Nullable Collection<T> topics,
      Function<T, String> name,
      Function<T, List<Integer>> numbers) {
    if (topics == null) {
      return any -> true;
    }
    var named = new HashSet<Position>();
    for (T topic : topics) {
      numbers.apply(topic).forEach(number -> named.add(partition(name.apply(topic), number)));
    }
    return named::contains;
  }
}
