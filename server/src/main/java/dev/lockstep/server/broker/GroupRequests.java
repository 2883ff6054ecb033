package dev.lockstep.server.broker;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.RestoreOffsetsRequest;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks the requests about groups, and puts them in a coordinator's terms. */
final class GroupRequests {
  /** More than an audit event has room for. A commit can have thousands, and printing is slow. */
  private static final int MAX_AUDITED_POSITIONS = 1024;

  private GroupRequests() {}

  /**
   * With its timeout filled in, and its topics in order.
   *
   * @param named whether every node can store a member's name. No join fails for the sake of one.
   */
  static HeartbeatRequest checked(HeartbeatRequest request, boolean named) {
    Coordination.checkName("group name", request.getGroup());
    Coordination.checkName("member id", request.getMemberId());
    if (!request.getMemberName().isEmpty()) {
      Coordination.checkName("member name", request.getMemberName());
    }
    if (request.getTopicsCount() == 0) {
      throw ApiErrors.invalid("Give at least one topic to read.");
    }
    Coordination.checkLimit(
        request.getTopicsCount(), Coordination.NATIVE_GROUP.topics(), "topics in a group");
    Coordination.checkLimit(
        request.getReleasedCount(),
        Coordination.NATIVE_GROUP.partitions(),
        "partitions in a group");
    return ReplicatedFields.of(request)
        .setMemberName(named ? request.getMemberName() : "")
        .clearTopics()
        .addAllTopics(new TreeSet<>(request.getTopicsList()))
        .setSessionTimeoutMs(
            Timeouts.checkedMs(
                "session_timeout_ms",
                request.getSessionTimeoutMs(),
                Coordination.DEFAULT_SESSION_TIMEOUT,
                Coordination.MAX_SESSION_TIMEOUT))
        .build();
  }

  static Attend attend(HeartbeatRequest checked, ClusterMetadata metadata) {
    Attend.Builder attend = Attend.newBuilder().setHeartbeat(checked);
    for (String name : checked.getTopicsList()) {
      TopicRecord topic =
          TopicChecks.notRestoring(TopicChecks.notInternal(metadata.topic(name, "")));
      attend.addShapes(shapeOf(topic));
    }
    return attend.build();
  }

  static CommitOffsetsRequest checked(CommitOffsetsRequest request) {
    Coordination.checkName("group name", request.getGroup());
    if (request.hasTransaction()) {
      TransactionApi.checked(request.getTransaction());
    }
    if (request.hasTransaction() || !request.getMemberId().isEmpty()) {
      Coordination.checkName("member id", request.getMemberId());
    }
    // A reset may be of a group of Kafka's clients.
    Coordination.checkLimit(
        request.getOffsetsCount(),
        (request.getMemberId().isEmpty() ? Coordination.KIP_848_GROUP : Coordination.NATIVE_GROUP)
            .partitions(),
        "partitions in a group");
    var named = new HashSet<List<Object>>();
    for (CommitOffsetsRequest.Offset offset : request.getOffsetsList()) {
      Position position = offset.getPosition();
      if (position.getTopicId().isEmpty() || !position.hasOffset() || position.getOffset() < 0) {
        throw ApiErrors.invalid(
            "Each position needs its topic's id, and an offset that is not negative.");
      } else if (!named.add(List.of(position.getTopic(), position.getPartition()))) {
        throw ApiErrors.invalid("A partition is named twice.");
      }
    }
    if (named.isEmpty()) {
      throw ApiErrors.invalid("Give at least one offset.");
    }
    return ReplicatedFields.of(request);
  }

  static void checkMetadata(RestoreOffsetsRequest request) {
    if (request.getMetadataCount() != 0
        && request.getMetadataCount() != request.getPositionsCount()) {
      throw ApiErrors.invalid("Give metadata for each position, or for none.");
    }
    for (ByteString metadata : request.getMetadataList().asByteStringList()) {
      ApiErrors.checkLimit(
          "The size of an offset's metadata",
          metadata.size(),
          Coordination.MAX_OFFSET_METADATA_BYTES);
    }
  }

  /** Throws unless every partition exists, in a user's topic. */
  static List<Partition> placed(CommitOffsetsRequest request, ClusterMetadata metadata) {
    List<Partition> partitions =
        request.getOffsetsList().stream()
            .map(offset -> PartitionReader.partitionOf(offset.getPosition(), metadata))
            .toList();
    partitions.forEach(partition -> TopicChecks.notInternal(partition.topic()));
    return partitions;
  }

  /**
   * Empty unless it is a reset. Offsets with cursors are copied from a group that began earlier.
   */
  static List<TopicShape> shapesOfReset(CommitOffsetsRequest request, List<Partition> partitions) {
    return request.getMemberId().isEmpty()
            && request.getOffsetsList().stream().noneMatch(each -> each.getPosition().hasCursor())
        ? partitions.stream().map(partition -> shapeOf(partition.topic())).distinct().toList()
        : List.of();
  }

  /** Of those topics that exist. Kafka's clients may subscribe to one that does not yet. */
  static List<TopicShape> shapesOf(Collection<String> topics, ClusterMetadata metadata) {
    return topics.stream()
        .filter(name -> !TopicChecks.isInternal(name))
        .flatMap(name -> Stream.ofNullable(metadata.topics().get(name)))
        .filter(topic -> !topic.getRestoring())
        .map(GroupRequests::shapeOf)
        .toList();
  }

  static TopicShape shapeOf(TopicRecord topic) {
    return TopicShape.newBuilder()
        .setName(topic.getName())
        .setId(topic.getId())
        .setSerial(topic.getSerial())
        .setPartitions(topic.getPartitionsCount())
        .build();
  }

  /** All that the audit log needs of a position. */
  static Position withoutCursor(Position position) {
    return Position.newBuilder()
        .setTopic(position.getTopic())
        .setPartition(position.getPartition())
        .setOffset(position.getOffset())
        .build();
  }

  /**
   * Offsets that are set by one who is no member. An operator does so, and so does many a program.
   */
  static Change reset(String group, List<Position> positions) {
    return Change.described(
            "ResetOffsets",
            () ->
                "group: "
                    + UserText.quote(group)
                    + positions.stream()
                        .limit(MAX_AUDITED_POSITIONS)
                        .map(at -> " positions { " + Change.textOf(withoutCursor(at)) + " }")
                        .collect(Collectors.joining()))
        .routineOn(group);
  }
}
