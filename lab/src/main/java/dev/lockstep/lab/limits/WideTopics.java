package dev.lockstep.lab.limits;

import com.google.common.collect.ImmutableList;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The topics that the largest groups and transactions need, each created at its first use. They
 * have one replica, since three nodes cannot hold so many partitions three times. What is at its
 * limit lies in a coordinator, which has three.
 */
final class WideTopics {
  private static final int FULL = Limits.MAX_PARTITIONS_PER_TOPIC;
  private static final int SMALL_IN_NATIVE = Coordination.NATIVE_GROUP.topics() - 1;
  private static final int LARGE = 4;
  private static final int SMALL_IN_WIDEST = Coordination.KIP_848_GROUP.topics() - LARGE;

  /** The first four leave room for the small topics of a set. The fifth can take their place. */
  private static final ImmutableList<Integer> LARGE_SIZES =
      ImmutableList.of(
          FULL - SMALL_IN_NATIVE,
          FULL,
          FULL,
          FULL + SMALL_IN_NATIVE - SMALL_IN_WIDEST,
          SMALL_IN_WIDEST);

  private final Topics topics;
  private final Map<String, Topic> created = new ConcurrentHashMap<>();

  WideTopics(Topics topics) {
    this.topics = topics;
  }

  /** With one partition each. */
  List<Topic> small(int count) {
    return Parallel.map(count, number -> topic("t" + number, 1));
  }

  /** With the longest names. */
  private List<Topic> large(int count) {
    return Parallel.map(
        count,
        number ->
            topic(
                Sizes.name("large" + number, Limits.MAX_TOPIC_NAME_LENGTH),
                LARGE_SIZES.get(number)));
  }

  /** With two partitions, and in none of the sets. */
  Topic spare() {
    return topic("spare", 2);
  }

  private Topic topic(String name, int partitions) {
    if (!created.containsKey(name)) {
      created.put(name, topics.create(name, partitions, 1));
    }
    return Objects.requireNonNull(created.get(name));
  }

  /** 64 topics with 4,096 partitions. */
  List<Topic> ofNativeGroup() {
    return largeAndSmall(1, SMALL_IN_NATIVE);
  }

  /** 2,048 topics with 16,384 partitions. */
  List<Topic> widest() {
    return largeAndSmall(LARGE, SMALL_IN_WIDEST);
  }

  /** 16,384 partitions, all with the longest names. */
  List<Position> mostPartitions() {
    return Topics.partitionsOf(large(LARGE_SIZES.size()));
  }

  private List<Topic> largeAndSmall(int large, int small) {
    // The small ones first, since each creation looks at all partitions.
    List<Topic> last = small(small);
    return Stream.concat(large(large).stream(), last.stream()).toList();
  }

  static List<String> namesOf(List<Topic> set) {
    return set.stream().map(Topic::getName).toList();
  }

  /** The names with the spare in place of the last, and so with one partition more. */
  List<String> withOneMorePartition(List<Topic> set) {
    return withOneMoreTopic(set.subList(0, set.size() - 1));
  }

  List<String> withOneMoreTopic(List<Topic> set) {
    return Stream.concat(set.stream(), Stream.of(spare())).map(Topic::getName).toList();
  }
}
