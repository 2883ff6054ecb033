package dev.lockstep.client.errors;

/** Why a call failed. Branch on this, never on a message. Later versions may add reasons. */
public enum Reason {
  /** A field is missing, malformed or contradicts another. */
  INVALID_REQUEST,
  /** A record, a batch or a count is beyond its limit. */
  TOO_LARGE,
  /** A batch reached the node unlike it was sent. */
  MALFORMED_BATCH,
  /** A topic setting is unknown or has a value that it cannot take. */
  INVALID_SETTING,
  /** No topic has this name, or the topic was deleted while in use. */
  UNKNOWN_TOPIC,
  /** The topic has no partition with this number. */
  UNKNOWN_PARTITION,
  /** The node named is not in the cluster or holds no replica of the partition. */
  UNKNOWN_REPLICA,
  /** A topic has this name already. */
  TOPIC_EXISTS,
  /** The cluster has fewer nodes than the replication factor. */
  NOT_ENOUGH_NODES,
  /** See {@link OffsetOutOfRangeException}. */
  OFFSET_OUT_OF_RANGE,
  /** No leader was found in time: an election is under way or the quorum is lost. */
  NO_LEADER,
  /** Too few replicas answered in time. */
  NOT_ENOUGH_REPLICAS,
  /** The node needed, or every node, could not be reached or did not answer in time. */
  NODE_UNAVAILABLE,
  /** The node had more work than its limits or the caller's quota allow, until the timeout. */
  OVERLOADED,
  /** The partition expected another batch from this producer. */
  OUT_OF_ORDER_SEQUENCE,
  /** The partition no longer remembers whether it took the batch. */
  SEQUENCE_TOO_OLD,
  /** The producer has a later epoch, or its transactional id a later owner. */
  PRODUCER_FENCED,
  /** The partition forgot this producer while a write was in doubt. */
  PRODUCER_EXPIRED,
  /** Received bytes do not match their checksum, or a damaged replica cannot be repaired. */
  DAMAGED_DATA,
  /** A record for a compacted topic has no key. */
  KEY_REQUIRED,
  /** See {@link ConditionFailedException}. */
  CONDITION_FAILED,
  /** See {@link ResyncRequiredException}. */
  RESYNC_REQUIRED,
  /** The topic's {@code cleanup.policy} does not allow the call. */
  WRONG_CLEANUP_POLICY,
  /** A node with a replica of the partition is short of disk space. */
  DISK_FULL,
  /** A restore has begun to fill the partition, and has not finished. */
  RESTORE_UNFINISHED,
  /** A topic to restore exists with other records, or in another shape. */
  RESTORE_CONFLICT,
  /** See {@link BadBackupException}. */
  BAD_BACKUP,
  /** The call does not fit the state of the transaction: none has begun, or it has ended. */
  TRANSACTION_OUT_OF_ORDER,
  /** The transaction was open for longer than its timeout, and nothing of it counts. */
  TRANSACTION_EXPIRED,
  /** A transaction is decided, but some partition did not show it in time. */
  TRANSACTION_PENDING,
  /** No consumer group has this name. */
  UNKNOWN_GROUP,
  /** The member has left its group or its session has expired. */
  UNKNOWN_MEMBER,
  /** A commit is for a partition that the member no longer owns. */
  NOT_OWNER,
  /** The group has members, or offsets in an open transaction. */
  GROUP_ACTIVE,
  /** The client has neither a certificate nor a token, or its token is wrong or revoked. */
  UNAUTHENTICATED,
  /** No access rule (ACL) allows this caller the call. */
  PERMISSION_DENIED,
  /** There is no such caller, or no such rule or token. */
  UNKNOWN_CALLER,
  /** A node runs a release that does not know the command. */
  UPGRADE_NEEDED,

  /** The members of the group are Kafka clients. A group admits one protocol at a time. */
  GROUP_PROTOCOL,
  /** What the caller waited for had not happened in time. It may yet. */
  TIMED_OUT,
  /** The producer's buffer stayed full for as long as a send may block. */
  BUFFER_FULL,
  /** The client was closed before the work was done. */
  CLOSED,
  /** The calling thread was interrupted. Its interrupt flag is set again. */
  INTERRUPTED,
  /** A fault in a node or in the client, or a reason that this version has no name for. */
  INTERNAL
}
