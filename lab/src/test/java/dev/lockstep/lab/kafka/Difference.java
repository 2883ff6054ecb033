package dev.lockstep.lab.kafka;

import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The ways in which Lockstep answers otherwise than Kafka on purpose. Each has a pattern for the
 * ends of the lines "request, step: field: Kafka's value | Lockstep's value" that it excuses.
 */
enum Difference {
  /** In a transactional log, Kafka's offsets run ahead by one for each marker. */
  MARKERS_TAKE_NO_OFFSET("Produce .*after a marker.*baseOffset: \\d+ \\| \\d+"),

  /** A known transactional id gets a new producer id with epoch 0, not a higher epoch. */
  NEW_PRODUCER_ID_FENCES("(successor|timed out).*producerEpoch: \\d+ \\| \\d+"),

  /** As in the older protocol. Streams recovers from it, and not from Kafka's code. */
  TIMEOUT_FENCES("EndTxn v5, timed out: .errorCode: INVALID_TXN_STATE \\| PRODUCER_FENCED"),

  /** Now and then, with concurrent producers, Kafka gives the code that is for another version. */
  ABORTABLE_GOES_BY_VERSION(
      "(Produce v(\\d|10)|TxnOffsetCommit v[0-3]),.*: TRANSACTION_ABORTABLE \\| INVALID_TXN_STATE|(Produce v11|TxnOffsetCommit v4),.*: INVALID_TXN_STATE \\| TRANSACTION_ABORTABLE"),

  /** Otherwise a producer's second batch could overtake a first one that was refused. */
  FIRST_SEQUENCE_IS_ZERO("first batch of a partition.*: NONE \\| OUT_OF_ORDER_SEQUENCE_NUMBER"),

  /**
   * Kafka knows only five batches. Its answer to an older retry makes the producer store it twice.
   */
  EVERY_RETRY_IS_RECOGNIZED(
      "retry from ([6-9]|\\d\\d) back.*: OUT_OF_ORDER_SEQUENCE_NUMBER \\| (NONE|DUPLICATE_SEQUENCE_NUMBER)"),

  /**
   * A client needs the log's start only with UNKNOWN_PRODUCER_ID, and the append time only with
   * LogAppendTime. Lockstep has neither.
   */
  PRODUCE_TELLS_ONLY_THE_OFFSET("Produce .*(logStartOffset|logAppendTimeMs): \\d+ \\| -1"),

  /** An epoch that the partition has not reached, as from another cluster, stalls no consumer. */
  FUTURE_LEADER_EPOCH_IS_IGNORED("future leader epoch.*(endOffset|[lL]eaderEpoch): .*"),

  /** Before version 9, a static leader that returns is kept from assigning by naming no leader. */
  NO_LEADER_FOR_A_RETURNING_LEADER("JoinGroup v[5-8], a restarted: .leader: a \\| "),

  /** A new topic has fewer settings, and other defaults. */
  OWN_SETTINGS("CreateTopics .*\\.configs\\[.*");

  private final Pattern pattern;

  Difference(String pattern) {
    this.pattern = Pattern.compile("(" + pattern + ")$");
  }

  static boolean excuses(String line) {
    return Stream.of(values()).anyMatch(known -> known.pattern.matcher(line).find());
  }
}
