package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.DescribeGroupResponse.Partition;
import dev.lockstep.api.v1.GroupSummary;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What alerts judge a group by. A description also has lag that the group will never work off: in a
 * topic that it has dropped, or before the end at which a Kafka consumer chose to begin.
 *
 * @param summary its lag is that of {@code due}
 * @param due the partitions in which the group is to commit all that it lags by
 * @param uncommitted those that a Kafka member reads from an offset that only it knows. It is to
 *     commit once further records arrive.
 */
public record GroupProgress(
    GroupSummary summary, List<Partition> due, List<Partition> uncommitted) {
  private record Place(String topic, int partition) {}

  static GroupProgress of(GroupTopics topics, DescribeGroupResponse description) {
    var due = new ArrayList<Partition>();
    var uncommitted = new ArrayList<Partition>();
    boolean ofKafka = topics.isOfKafka();
    // Kafka's consumers need not commit at all.
    if (!ofKafka || topics.committed().findAny().isPresent()) {
      Set<String> subscribed = topics.subscriptions();
      Set<Place> readFromStart = ofKafka ? added(topics) : Set.of();
      for (Partition each : description.getPartitionsList()) {
        if (!subscribed.isEmpty() && !subscribed.contains(each.getTopic())) {
          continue;
        }
        boolean startIsKnown =
            !ofKafka
                || each.hasOffset()
                || readFromStart.contains(new Place(each.getTopic(), each.getPartition()));
        (startIsKnown ? due : uncommitted).add(each);
      }
    }
    String name = topics.group().row().getName();
    DescribeGroupResponse ofDue =
        description.toBuilder().clearPartitions().addAllPartitions(due).build();
    GroupSummary.Builder summary = GroupDescription.summarize(name, ofDue, any -> true).toBuilder();
    // What the group has built from a topic stays wrong after it has dropped the topic.
    summary.setMissedDeletes(
        (int) description.getPartitionsList().stream().filter(Partition::getMissedDelete).count());
    return new GroupProgress(summary.build(), due, uncommitted);
  }

  private static Set<Place> added(GroupTopics topics) {
    return topics.addedWithoutOffset().stream()
        .map(partition -> new Place(partition.topic().getName(), partition.number()))
        .collect(Collectors.toSet());
  }
}
