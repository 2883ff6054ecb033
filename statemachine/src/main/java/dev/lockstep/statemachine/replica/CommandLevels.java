package dev.lockstep.statemachine.replica;

import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.Right;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.EnlistMode;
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
          END_MOVE,
          RECOVER,
          RESTORE_BATCHES,
          ISSUE_PRODUCER_ID,
          KIND_NOT_SET ->
          FIRST;
      case CHANGE_ACCESS -> of(operation.getChangeAccess());
      case APPEND ->
          operation.getAppend().getTopicRevision() > 0
                  || operation.getAppend().getBatch().getEncoding() == Encoding.ENCODING_KAFKA
              ? V3
              : FIRST;
      case CONFIGURE -> operation.getConfigure().getFenceRevision() > 0 ? V3 : FIRST;
      case ADD_PARTITIONS -> operation.getAddPartitions().getCheckedRevision() > 0 ? V3 : FIRST;
      case ALTER_TOPIC ->
          operation.getAlterTopic().getReplication() > 0
                  || operation.getAlterTopic().getCheckedRevision() > 0
              ? V3
              : FIRST;
      case START_MOVE -> operation.getStartMove().getRequested() ? V3 : FIRST;
      case ABANDON_MOVE -> operation.getAbandonMove().getCancelled() ? V3 : FIRST;
      case PIN, UNPIN, CHANGE_MOVE_SETTINGS -> V3;
      case SET_KEY_CHECK, SET_RESTORING, CHANGE_HOLD -> V3;
      case CREATE_TOPIC -> operation.getCreateTopic().getTopic().getRestoring() ? V3 : FIRST;
      case COORDINATE -> of(operation.getCoordinate());
      case MARK -> operation.getMark().getTransactionalId().isEmpty() ? FIRST : V3;
    };
  }

  private static int of(ChangeAccess change) {
    return switch (change.getKindCase()) {
      case REMOVE_RULE, REVOKE_TOKEN, REMOVE_CALLER, KIND_NOT_SET -> FIRST;
      case ADD_RULE -> change.getAddRule().getRight() == Right.RIGHT_CREATE ? V3 : FIRST;
      case ADD_TOKEN -> change.getAddToken().getLifetimeMs() > 0 ? V3 : FIRST;
      case ROTATE_TOKEN, SET_QUOTA, REMOVE_QUOTA -> V3;
    };
  }

  private static int of(Coordinate operation) {
    return switch (operation.getKindCase()) {
      case CLAIM, END, FINISH, BALANCE, SWEEP, KIND_NOT_SET -> FIRST;
      case ENLIST -> operation.getEnlist().getMode() == EnlistMode.NATIVE ? FIRST : V3;
      case ATTEND ->
          operation.getAttend().hasKafkaClient()
                  || !operation.getAttend().getHeartbeat().getMemberName().isEmpty()
              ? V3
              : ofGroup(operation.getAttend().getHeartbeat().getGroup());
      case LEAVE -> ofGroup(operation.getLeave().getGroup());
      case COMMIT_OFFSETS -> ofGroup(operation.getCommitOffsets().getRequest().getGroup());
      case DELETE_GROUP -> ofGroup(operation.getDeleteGroup());
      case RESTORE_OFFSETS,
          CLASSIC_JOIN,
          CLASSIC_COMPLETE_JOIN,
          CLASSIC_SYNC,
          CLASSIC_LEAVE,
          KAFKA_COMMIT,
          DELETE_OFFSETS,
          NOTE_PURGES,
          KAFKA_END,
          STATIC_LEAVE,
          CHANGE_MEMBERS,
          KAFKA_CLAIM ->
          V3;
    };
  }

  /** Release 0.1.0 ends a group's name at a space. */
  private static int ofGroup(String name) {
    return name.contains(" ") ? V3 : FIRST;
  }
}
