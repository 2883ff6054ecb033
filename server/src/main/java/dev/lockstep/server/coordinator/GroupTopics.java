package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Which topics and partitions are a group's, as far as they still exist. */
public record GroupTopics(Coordinator.GroupState group, ClusterMetadata metadata) {
  static List<Coordinator.GroupState> groupsOf(Coordinator state) {
    return state.groups().stream().flatMap(row -> state.group(row.getName()).stream()).toList();
  }

  /** Whether the metadata has every topic and partition that the group knows of. */
  public boolean areAllKnown() {
    return group.offsets().stream()
            .map(OffsetRow::getPosition)
            .allMatch(at -> has(at.getTopic(), at.getTopicId(), at.getPartition() + 1))
        && Stream.concat(subscribed(), initialShapes())
            .allMatch(shape -> has(shape.getName(), shape.getId(), shape.getPartitions()));
  }

  private boolean has(String name, String id, int partitions) {
    return find(name, id).filter(topic -> topic.getPartitionsCount() >= partitions).isPresent();
  }

  /** Those that it has offsets in or reads; without members, also those that it has read. */
  List<TopicRecord> all() {
    var read = new HashSet<String>();
    group.classicMembers().forEach(member -> read.addAll(member.getTopicsList()));
    Stream<TopicShape> ofClassic =
        initialShapes()
            .filter(shape -> group.classicMembers().isEmpty() || read.contains(shape.getName()));
    return topicsOf(group.row().getMembersCount() > 0 ? subscribed() : ofClassic);
  }

  /**
   * The partitions without an offset that were added after the group began with their topic. Where
   * that moment is not recorded, any may have been.
   */
  public List<Partition> addedWithoutOffset() {
    Map<String, Integer> initial = initialPartitions();
    Set<List<Object>> committed =
        committed()
            .map(at -> List.<Object>of(at.getTopicId(), at.getPartition()))
            .collect(Collectors.toSet());
    return topicsOf(initialShapes()).stream()
        .flatMap(topic -> Partition.of(topic).stream().skip(initial.getOrDefault(topic.getId(), 0)))
        .filter(each -> !committed.contains(List.<Object>of(each.topic().getId(), each.number())))
        .toList();
  }

  /**
   * Tells whether the group is to read a partition of {@link #all} in which it has no offset.
   * Kafka's consumers may assign themselves part of a topic, and choose where they begin. So once
   * none subscribes, only a partition that was added under a subscription is sure to be read.
   */
  Predicate<Partition> toReadWithoutOffset() {
    GroupRow row = group.row();
    if (row.getMembersCount() > 0 || !group.classicMembers().isEmpty()) {
      Set<String> read = subscriptions();
      return partition -> read.contains(partition.topic().getName());
    }
    boolean ofKafka = isOfKafka();
    if (!row.hasClassic() && row.getLastMemberNumber() == 0) {
      // Nobody has ever joined it.
      return any -> !ofKafka && !group.offsets().isEmpty();
    }
    Map<String, Integer> initial = initialPartitions();
    return partition ->
        !ofKafka || partition.number() >= initial.getOrDefault(partition.topic().getId(), 0);
  }

  /** The names of the topics that its members subscribe to. */
  Set<String> subscriptions() {
    var names = new HashSet<String>();
    subscribed().forEach(shape -> names.add(shape.getName()));
    group.classicMembers().forEach(member -> names.addAll(member.getTopicsList()));
    return names;
  }

  /** Whether Kafka's clients use it, or last did. */
  boolean isOfKafka() {
    GroupRow row = group.row();
    return row.getMembersCount() > 0
        ? row.getMembers(0).hasKafkaClient()
        : row.hasClassic()
            || row.getKafkaConsumers()
            || group.offsets().stream().anyMatch(OffsetRow::hasKafka);
  }

  /** By topic id. */
  private Map<String, Integer> initialPartitions() {
    var initial = new HashMap<String, Integer>();
    initialShapes().forEach(shape -> initial.put(shape.getId(), shape.getPartitions()));
    return initial;
  }

  /** Whether the group had offsets in the topic, which went because retention had passed them. */
  public boolean haveExpiredIn(TopicRecord topic) {
    return initialShapes()
        .anyMatch(shape -> shape.getOffsetsExpired() && shape.getId().equals(topic.getId()));
  }

  /** The offsets that count. */
  Stream<Position> committed() {
    return group.offsets().stream()
        .filter(row -> row.getProducerId() == 0)
        .map(OffsetRow::getPosition)
        .filter(position -> ConsumerLag.isLive(position, metadata));
  }

  private Stream<TopicShape> initialShapes() {
    return group.row().getInitialShapesList().stream();
  }

  private Stream<TopicShape> subscribed() {
    return group.row().getTopicsList().stream().map(GroupRow.Topic::getShape);
  }

  /** With the topics that it has offsets in, ordered by name. */
  private List<TopicRecord> topicsOf(Stream<TopicShape> shapes) {
    var existing = shapes.filter(shape -> find(shape.getName(), shape.getId()).isPresent());
    return Stream.concat(existing.map(TopicShape::getName), committed().map(Position::getTopic))
        .distinct()
        .sorted()
        .map(name -> metadata.topic(name, ""))
        .toList();
  }

  private Optional<TopicRecord> find(String name, String id) {
    return Optional.ofNullable(metadata.topics().get(name))
        .filter(topic -> topic.getId().equals(id));
  }
}
