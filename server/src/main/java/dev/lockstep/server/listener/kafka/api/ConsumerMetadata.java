package dev.lockstep.server.listener.kafka.api;

import dev.lockstep.internal.state.ClassicAssignment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;
import org.apache.kafka.common.message.ConsumerProtocolAssignment;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;

/**
 * Reads what consumers put in a classic group's opaque bytes. Bytes of any other layout say
 * nothing.
 */
final class ConsumerMetadata {
  static final String PROTOCOL_TYPE = "consumer";

  private ConsumerMetadata() {}

  static SortedSet<String> topicsOf(byte[] subscription) {
    return new TreeSet<>(
        read(subscription, input -> new ConsumerProtocolSubscription(input, (short) 0).topics()));
  }

  static List<ClassicAssignment.Topic> partitionsOf(byte[] assignment) {
    return read(
        assignment,
        input ->
            new ConsumerProtocolAssignment(input, (short) 0)
                .assignedPartitions().stream()
                    .map(
                        topic ->
                            ClassicAssignment.Topic.newBuilder()
                                .setName(topic.topic())
                                .addAllPartitions(topic.partitions())
                                .build())
                    .toList());
  }

  /** Every version begins as version 0 does. */
  private static <T> List<T> read(byte[] bytes, Function<BoundedInput, List<T>> parse) {
    try {
      var input = new BoundedInput(ByteBuffer.wrap(bytes));
      input.readShort();
      return parse.apply(input);
    } catch (RuntimeException otherLayout) {
      return List.of();
    }
  }
}
