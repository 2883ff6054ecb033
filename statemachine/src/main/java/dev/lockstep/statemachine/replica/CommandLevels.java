package dev.lockstep.statemachine.replica;

import dev.lockstep.internal.state.OperationOrBuilder;

/**
 * Which releases know a command, like Kafka's metadata version. A replica that met a later command
 * would have to stop, or worse, would ignore a field and diverge. So a new command, or a new field
 * that changes what one does, takes a new level. So does a new rule for an old command: apply
 * follows it only where {@link ReplicaState#level} has reached that level, since a journal must
 * replay as it first applied.
 */
public final class CommandLevels {
  /** What release 0.1.0 announces. It refuses a peer that announces less. */
  public static final int FIRST = 2;

  /** The first that release 0.1.0 does not know. */
  public static final int V3 = 3;

  public static final int LATEST = V3;

  private CommandLevels() {}

  /** Without a default, so that a new command does not compile until it has a level. */
  public static int of(OperationOrBuilder operation) {
    return switch (operation.getKindCase()) {
      case DELETE_TOPIC,
          PUT_MEMBER,
          REQUEST_ROUND,
          TAKE_SNAPSHOT,
          COMPACT,
          EXPIRE,
          TRIM,
          SET_STANDING,
          START_MOVE,
          ABANDON_MOVE,
          END_MOVE,
          RECOVER,
          RESTORE_BATCHES,
          ISSUE_PRODUCER_ID,
          CHANGE_ACCESS,
          KIND_NOT_SET ->
          FIRST;
      case APPEND -> operation.getAppend().getTopicRevision() > 0 ? V3 : FIRST;
      case CONFIGURE -> operation.getConfigure().getFenceRevision() > 0 ? V3 : FIRST;
      case ADD_PARTITIONS -> operation.getAddPartitions().getCheckedRevision() > 0 ? V3 : FIRST;
      case ALTER_TOPIC ->
          operation.getAlterTopic().getReplication() > 0
                  || operation.getAlterTopic().getCheckedRevision() > 0
              ? V3
              : FIRST;
      case SET_KEY_CHECK, SET_RESTORING, CHANGE_HOLD -> V3;
      case CREATE_TOPIC -> operation.getCreateTopic().getTopic().getRestoring() ? V3 : FIRST;
      case COORDINATE -> operation.getCoordinate().hasRestoreOffsets() ? V3 : FIRST;
      case MARK -> operation.getMark().getTransactionalId().isEmpty() ? FIRST : V3;
    };
  }
}
