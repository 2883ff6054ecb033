package dev.lockstep.server.coordinator;

import com.google.common.base.Suppliers;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.DescribeGroupResponse.Partition;
import dev.lockstep.api.v1.GroupSummary;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * What alerts judge a group by. A description also has lag that the group will never work off: in a
 * topic that it has dropped, or before the end at which a Kafka consumer chose to begin.
 *
 * @param summary its lag is that of {@code due}
 * @param due the partitions in which the group is to commit all that it lags by
 * @param uncommitted those that a Kafka member reads from an offset that only it knows. It is to
 *     commit once further records arrive.
 * @param mayNeverCommit whether it is of Kafka's consumers, which need not commit, and has no
 *     offset
 */
public record GroupProgress(
    GroupSummary summary,
    List<Partition> due,
    List<Partition> uncommitted,
    boolean mayNeverCommit) {
  private record Place(String topic, int partition) {}

  static GroupProgress of(GroupTopics topics, DescribeGroupResponse description) {
    var due = new ArrayList<Partition>();
    var uncommitted = new ArrayList<Partition>();
    boolean ofKafka = topics.isOfKafka();
    boolean mayNeverCommit = ofKafka && topics.committed().findAny().isEmpty();
    Set<String> subscribed = topics.subscriptions();
    if (!mayNeverCommit || !subscribed.isEmpty()) {
      Supplier<Set<Place>> readFromStart = Suppliers.memoize(() -> added(topics));
      for (Partition each : description.getPartitionsList()) {
        if (!subscribed.isEmpty() && !subscribed.contains(each.getTopic())) {
          continue;
        }
        boolean startIsKnown =
            !ofKafka
                || each.hasOffset()
                || readFromStart.get().contains(new Place(each.getTopic(), each.getPartition()));
        (startIsKnown && !mayNeverCommit ? due : uncommitted).add(each);
      }
    }
    String name = topics.group().row().getName();
    DescribeGroupResponse ofDue =
        description.toBuilder().clearPartitions().addAllPartitions(due).build();
    GroupSummary.Builder summary = GroupDescription.summarize(name, ofDue, any -> true).toBuilder();
    // What the group has built from a topic stays wrong after it has dropped the topic.
    summary.setMissedDeletes(
        (int) description.getPartitionsList().stream().filter(Partition::getMissedDelete).count());
    return new GroupProgress(summary.build(), due, uncommitted, mayNeverCommit);
  }

  private static Set<Place> added(GroupTopics topics) {
    return topics.addedWithoutOffset().stream()
        .map(partition -> new Place(partition.topic().getName(), partition.number()))
        .collect(Collectors.toSet());
  }
}
