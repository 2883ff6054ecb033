package dev.lockstep.wire;

/** The fixed limits of the API. A request beyond one is refused before it is replicated. */
public final class Limits {
  /** What a gRPC peer accepts by default. No request or response is larger. */
  public static final int MAX_GRPC_MESSAGE_BYTES = 4 << 20;

  /** The ceiling of {@code max.message.bytes}: a batch with its envelope fits one gRPC message. */
  public static final int MAX_BATCH_BYTES = 3 << 20;

  /** A serialized record, uncompressed: a plain read can always return at least one. */
  public static final int MAX_RECORD_BYTES = 3 << 20;

  /** Bounds the memory that a small, highly compressible request can claim. */
  public static final int MAX_UNCOMPRESSED_BATCH_BYTES = 8 << 20;

  /** Parsed, a field takes dozens of times the bytes that it may take on the wire. */
  public static final int MAX_FIELDS_PER_REQUEST = 400_000;

  /** All callers with their rules and tokens, so that one answer can list them. */
  public static final int MAX_ACCESS_BYTES = 2 << 20;

  /** Each call is tried against its caller's rules one by one. */
  public static final int MAX_RULES_PER_CALLER = 1024;

  public static final int MAX_RECORDS_PER_BATCH = 65_536;
  public static final int MAX_HEADERS_PER_RECORD = 4096;
  public static final int MAX_ITEMS_PER_STREAM_MESSAGE = 1024;

  /** The batches that a partition remembers per producer, and so the most to have unanswered. */
  public static final int DEDUPLICATION_WINDOW = 8;

  public static final int MAX_TOPIC_NAME_LENGTH = 249;
  public static final int MAX_TOPICS_PER_ROUTE_REQUEST = 1024;
  public static final int MAX_PARTITIONS_PER_TOPIC = 4096;
  public static final int MAX_REPLICAS = 7;

  /** So many fit in a heap of 1 GiB beside the records in flight, and in one report to a peer. */
  public static final int MAX_REPLICAS_PER_NODE = 12_000;

  /** While a node runs 0.1.0, which needs threads for each replica. */
  public static final int MAX_REPLICAS_PER_NODE_IN_UPGRADE = 1000;

  public static final int MAX_POSITIONS_PER_CONSUME = 4096;
  public static final int MAX_PARTITIONS_PER_FETCH = 16_384;
  public static final int DEFAULT_FETCH_BYTES = 1 << 20;
  public static final int MAX_FETCH_BYTES = 3 << 20;
  public static final int MAX_FETCH_WAIT_MILLIS = 30_000;

  /** Compaction may leave the largest record uncompressed, with its offset and its length. */
  public static final int MAX_RESTORE_BYTES = MAX_RECORD_BYTES + 16;

  public static final int MAX_BATCHES_PER_RESTORE = 4096;
  public static final int MAX_RESTORE_SOURCE_ID_LENGTH = 128;

  /** Leaves later appends more room than they can use up. */
  public static final long MAX_RESTORED_OFFSET = 1L << 60;

  private Limits() {}
}
