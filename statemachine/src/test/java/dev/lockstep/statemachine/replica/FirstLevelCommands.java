package dev.lockstep.statemachine.replica;

import com.google.protobuf.ByteString;
import com.google.protobuf.TextFormat;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.MetadataState;
import dev.lockstep.statemachine.partition.PartitionLog;
import java.time.Duration;
import java.util.List;
import java.util.Random;

/**
 * Random commands without a level, as they are written while a node runs release 0.1.0. They carry
 * the later fields that can reach such a log: from a later client or node through a leader of
 * 0.1.0, or from a later leader. Add a field without drawing from the random source.
 */
final class FirstLevelCommands {
  private static final List<String> TOPICS = List.of("a", "b", "c");

  private final Random random;
  private long timeMs = 1;
  private int step;

  FirstLevelCommands(long seed) {
    random = new Random(seed);
  }

  Command next(ReplicaState state) throws TextFormat.ParseException {
    step++;
    timeMs += below(60) == 0 ? Duration.ofDays(4).toMillis() : below(500);
    String operation;
    if (state instanceof MetadataState metadata) {
      operation = below(4) == 0 ? ofAccess() : ofMetadata(metadata);
    } else if (state instanceof PartitionLog log && log.coordinator().isPresent()) {
      operation =
          below(20) == 0 ? marker() : "coordinate { %s }".formatted(of(Coordinator.of(log)));
    } else {
      operation = ofPartition((PartitionLog) state);
    }
    return Command.newBuilder()
        .setTimeMs(timeMs)
        .addOperations(TextFormat.parse(operation, Operation.class))
        .build();
  }

  static ByteString encode(Command command) {
    byte[] payload = new byte[command.getOperations(0).getPayloadBytes()];
    return Commands.encode(command, List.of(ByteString.copyFrom(payload)));
  }

  private String ofMetadata(MetadataState state) {
    String name = pick(TOPICS);
    TopicRecord topic =
        state.current().topics().getOrDefault(name, TopicRecord.getDefaultInstance());
    Placement first =
        topic.getPartitionsCount() > 0 ? topic.getPartitions(0) : Placement.getDefaultInstance();
    String move =
        "placement { topic: '%s' topic_id: '%s' epoch: %s }"
            .formatted(name, topic.getId(), first.getEpoch());
    return switch (below(13)) {
      case 0 ->
          "put_member { name: 'n%s' incarnation: '1' level: 3 kafka_addresses: 'host:%s' }"
              .formatted(below(4), step);
      case 1 ->
          "set_standing { member: %s expected: %s standing: %s }"
              .formatted(member(), below(2), below(2));
      case 2 ->
          "create_topic { topic { name: '%s' id: '%s' partitions { replicas: %s } } }"
              .formatted(name, step, nodes());
      case 3 ->
          "alter_topic { name: '%s' set { key: 'cleanup.policy' value: '%s' } }"
              .formatted(name, pick(List.of("compact", "delete")));
      case 4 ->
          "add_partitions { name: '%s' topic_id: '%s' first_partition: %s partitions { replicas: %s } }"
              .formatted(name, topic.getId(), topic.getPartitionsCount(), nodes());
      case 5 ->
          below(4) == 0 ? "delete_topic { name: '%s' }".formatted(name) : "issue_producer_id {}";
      case 6 -> below(8) == 0 ? "recover { lost: 'n0@1' }" : "issue_producer_id { owner: 7 }";
      case 7, 8 -> "start_move { %s target: %s }".formatted(move, nodes());
      case 9, 10 -> "abandon_move { %s }".formatted(move);
      default -> "end_move { %s voters: %s }".formatted(move, nodes());
    };
  }

  private String ofAccess() {
    String rule =
        "{ right: RIGHT_READ kind: RESOURCE_KIND_TOPIC name: '%s' }".formatted(pick(TOPICS));
    String token =
        "{ id: '%s' scram_sha256 { stored_key: 'k' } scram_sha512 { server_key: 'k' } }"
            .formatted(step);
    return "change_access { caller: 'c%s' %s }"
        .formatted(
            below(3),
            pick(
                List.of(
                    "add_rule " + rule,
                    "remove_rule " + rule,
                    "add_token " + token,
                    "revoke_token: '%s'".formatted(step - below(8)),
                    "remove_caller: true")));
  }

  private String of(Coordinator state) {
    String id = "t" + below(2);
    HolderRow holder = state.holder(id).orElse(HolderRow.getDefaultInstance());
    Transaction current = holder.getCurrent().toBuilder().setTransactionalId(id).build();
    String transaction = TextFormat.printer().printToString(current);
    GroupRow group = state.rowOf("g" + below(2));
    String member = "m" + (step / 100 + below(5));
    return switch (below(20)) {
      case 0 ->
          "claim { transactional_id: '%s' producer_id: %s timeout_ms: 9000 }".formatted(id, step);
      case 1, 2, 3 ->
          "enlist { transaction { %s } participant { topic: 'a' partition: %s } }"
              .formatted(transaction, below(4));
      case 4 ->
          "end { transaction { %s } commit: %s }".formatted(transaction, random.nextBoolean());
      case 5, 6 ->
          "finish { transactional_id: '%s' producer_id: %s epoch: %s }"
              .formatted(id, holder.getLast().getProducerId(), holder.getLast().getEpoch());
      case 7, 8 -> "leave { group: '%s' member_id: '%s' }".formatted(group.getName(), member);
      case 9, 10 -> "balance: '%s'".formatted(group.getName());
      case 11 -> "delete_group: '%s'".formatted(group.getName());
      case 12 ->
          "sweep { deleted_topic_ids: '%s' expired_groups: '%s' }"
              .formatted(idOf("a"), group.getName());
      case 13, 14, 15 -> commit(group);
      default -> attend(group, member);
    };
  }

  private String attend(GroupRow group, String member) {
    var heartbeat = new StringBuilder();
    var shapes = new StringBuilder();
    for (String topic : TOPICS) {
      if (below(4) > 0 || (topic.equals("c") && shapes.isEmpty())) {
        heartbeat.append(" topics: '%s'".formatted(topic));
        shapes.append(" shapes " + shapeOf(topic));
      }
    }
    for (GroupRow.Topic topic : group.getTopicsList()) {
      for (int number = 0; number < topic.getSeatsCount(); number++) {
        if (below(topic.getSeats(number).getHeir() == 0 ? 8 : 2) == 0) {
          heartbeat.append(
              " released { topic: '%s' topic_id: '%s' partition: %s number: %s }"
                  .formatted(
                      topic.getShape().getName(),
                      topic.getShape().getId(),
                      number,
                      topic.getSeats(number).getGrant()));
        }
      }
    }
    return "attend { heartbeat { group: '%s' member_id: '%s' member_name: 'worker' join: true %s } %s }"
        .formatted(group.getName(), member, heartbeat, shapes);
  }

  /** By the owner of a partition, or else a reset of a group that never has members. */
  private String commit(GroupRow group) {
    boolean reset = group.getTopicsCount() == 0 || below(3) == 0;
    String topic = pick(TOPICS);
    String author = "group: 'idle%s'".formatted(below(4));
    long grant = 0;
    if (!reset) {
      GroupRow.Topic read = pick(group.getTopicsList());
      GroupRow.Seat seat = read.getSeats(0);
      topic = read.getShape().getName();
      grant = seat.getGrant();
      String owner =
          group.getMembersList().stream()
              .filter(each -> each.getNumber() == seat.getOwner())
              .map(GroupRow.Member::getId)
              .findAny()
              .orElse("nobody");
      author =
          "group: '%s' member_id: '%s' sequence: %s".formatted(group.getName(), owner, below(9));
    }
    String offsets =
        "offsets { position { topic: '%s' topic_id: '%s' offset: %s } grant: %s }"
            .formatted(topic, idOf(topic), step, grant);
    boolean inTransaction = !reset && below(3) == 0;
    return "commit_offsets { request { %s %s %s } %s shapes %s }"
        .formatted(
            author,
            offsets,
            inTransaction ? "transaction { transactional_id: 't' %s }".formatted(producer()) : "",
            enlistment(),
            shapeOf(topic));
  }

  private String ofPartition(PartitionLog log) {
    String append =
        "payload_bytes: 9 append { batch { record_count: 1 uncompressed_bytes: 9 } producer_expiry_ms: 9000 %s }";
    return switch (below(12)) {
      case 0 -> marker();
      case 1 -> "trim { before_offset: %s }".formatted(log.head().getStartOffset() + below(3));
      case 2 -> "configure { revision: %s retention_ms: %s }".formatted(step, below(90_000));
      case 3 -> pick(List.of("expire {}", "recover {}", "take_snapshot {}"));
      case 4 ->
          append.formatted(
              "condition { end_offset: %s }".formatted(log.head().getEndOffset() + below(2)));
      case 5, 6, 7 ->
          append.formatted("producer { %s sequence: %s }".formatted(producer(), below(3)));
      default ->
          append.formatted(
              "producer { %s sequence: %s } transactional_id: 't' %s"
                  .formatted(producer(), below(3), enlistment()));
    };
  }

  private String marker() {
    return "mark { %s fate: %s }".formatted(producer(), 1 + below(2));
  }

  private String producer() {
    return "producer_id: %s epoch: %s".formatted(step / 50 + 1 + below(2), step % 50 / 20);
  }

  private String enlistment() {
    return "enlistment { deadline_ms: %s asked_at_index: %s }".formatted(timeMs + 9000, step - 1);
  }

  /** Topics grow, and are then created anew. */
  private String shapeOf(String topic) {
    return "{ name: '%s' id: '%s' serial: %s partitions: %s }"
        .formatted(topic, idOf(topic), 1 + step / 300, 2 + step % 300 / 50);
  }

  private String idOf(String topic) {
    return topic + step / 300;
  }

  private String member() {
    return "'n%s@1'".formatted(below(4));
  }

  private String nodes() {
    int first = below(4);
    return "['n%s@1', 'n%s@1']".formatted(first, (first + 1 + below(3)) % 4);
  }

  private <T> T pick(List<T> among) {
    return among.get(below(among.size()));
  }

  private int below(int bound) {
    return random.nextInt(bound);
  }
}
