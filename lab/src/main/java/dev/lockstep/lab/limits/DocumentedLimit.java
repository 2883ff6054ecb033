package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.Kind.BACKGROUND;
import static dev.lockstep.lab.limits.LimitCluster.Kind.COORDINATORS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.DOWNLOADED_KEYS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.FULL_COORDINATORS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.FULL_NODES;
import static dev.lockstep.lab.limits.LimitCluster.Kind.FULL_SPEED;
import static dev.lockstep.lab.limits.LimitCluster.Kind.GRPC_ONLY;
import static dev.lockstep.lab.limits.LimitCluster.Kind.LARGEST_AUDIT;
import static dev.lockstep.lab.limits.LimitCluster.Kind.LEAST_AUDIT;
import static dev.lockstep.lab.limits.LimitCluster.Kind.LEAST_MEMORY;
import static dev.lockstep.lab.limits.LimitCluster.Kind.LEAST_SETTINGS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.LEAST_TIMEOUTS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.MANY_PARTITIONS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.NEW_GROUPS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.OBSERVED;
import static dev.lockstep.lab.limits.LimitCluster.Kind.SECURED;
import static dev.lockstep.lab.limits.LimitCluster.Kind.SECURED_CLOCKS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.SEVEN_NODES;
import static dev.lockstep.lab.limits.LimitCluster.Kind.SHIFTED_CLOCKS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.SILENT_PEER;
import static dev.lockstep.lab.limits.LimitCluster.Kind.SLOW_FAILOVER;
import static dev.lockstep.lab.limits.LimitCluster.Kind.SMALL;
import static dev.lockstep.lab.limits.LimitCluster.Kind.TIMEOUTS;
import static dev.lockstep.lab.limits.LimitCluster.Kind.TUNED;
import static dev.lockstep.lab.limits.LimitCluster.Kind.UPGRADING;

import dev.lockstep.lab.support.Labels;
import java.util.function.Function;

/** The limits that the docs state, in the order in which those of one cluster are reached. */
public enum DocumentedLimit {
  RECORD_BYTES(SMALL, BatchLimit::recordBytes, "A record of 3 MiB"),
  RECORD_HEADERS(SMALL, BatchLimit::headers, "4,096 headers in a record"),
  BATCH_BYTES(SMALL, BatchLimit::storedBytes, "A batch of 3 MiB as stored"),
  BATCH_DECOMPRESSED(SMALL, BatchLimit::decompressedBytes, "A batch of 8 MiB decompressed"),
  BATCH_RECORDS(SMALL, BatchLimit::records, "65,536 records in a batch"),
  REQUEST_FIELDS(SMALL, BatchLimit::fields, "400,000 fields in a request"),
  STREAM_MESSAGE(SMALL, StreamMessageLimit::new, "1,024 items and 4 MiB in a message"),
  CONCURRENT_CALLS(SMALL, ConcurrentCallsLimit::new, "1,024 calls on a connection"),
  NAMES(SMALL, NameLimits::new, "Names of 249, 64 and 512 bytes; the longest timeouts"),
  RESTORE(SMALL, RestoreLimits::new, "4,096 batches of 3 MiB + 16, 8 MiB, offset 2^60"),
  BACKUP_LEASES(SMALL, LeaseLimit::new, "64 leases on a partition, 16 for a caller"),
  BACKUP_CUTS(SMALL, BackupCutsLimit::new, "5 cuts for one backup"),
  ACCESS(SMALL, AccessLimits::new, "1,024 rules of a caller, 2 MiB of all"),
  PRODUCERS(SMALL, ProducerLimit::new, "The last 8 batches of 4,096 producers"),
  KAFKA_BATCH(SMALL, KafkaBatchLimit::new, "8 MiB as native records, in one member or frame"),
  KAFKA_REQUEST(SMALL, KafkaRequestLimits::new, "16 MiB, arrays of 16,384, 65,536 in all"),
  KAFKA_PRODUCERS(SMALL, KafkaProducerLimit::count, "65,536 recent producers of a partition"),
  VALIDATED_TOPICS(SMALL, ValidationLimit::new, "Configs of 128 topics with validate_only"),
  COMMIT_AND_SYNC(SMALL, CoordinatorRequestLimits::new, "An OffsetCommit and a SyncGroup of 2 MiB"),
  PREFETCH(SMALL, PrefetchLimit::new, "2 MiB and a window of 8 MiB in a consumer"),
  LINES(SMALL, LineLimits::new, "Lines of 3 MiB, and 21 MiB of JSON, in `produce`"),
  JAVA_CLIENT(SMALL, ClientLimits::new, "Batches and messages of 3 MiB, polls of 8 MiB"),
  CALLER_CALLS(SMALL, LoadLimit.of(CallLoads::ofCaller), "8,192 open calls of a caller"),
  CALLER_CONNECTIONS(SMALL, LoadLimit.of(ConnectionLoads::ofCaller), "2,048 of a caller"),
  GRPC_CONNECTIONS(
      GRPC_ONLY, LoadLimit.of(ConnectionLoads::ofGrpc), "16,384, or what the open files allow"),
  KAFKA_CONNECTIONS(
      SMALL, LoadLimit.of(ConnectionLoads::ofKafka), "8,192, or what the open files allow"),
  CONSUME_MEMORY(SMALL, LoadLimit.of(MemoryLoads::consumers), "256 MiB of unread messages"),
  FETCH_MEMORY(SMALL, LoadLimit.of(MemoryLoads::fetches), "128 MiB of unread answers"),
  CALLER_RATE(TUNED, LoadLimit.of(CallLoads::rate), "Calls in a second, lowered to 200"),
  KAFKA_WRITES(TUNED, LoadLimit.of(CallLoads::kafkaWrites), "64 in flight on a connection"),
  REQUEST_MEMORY(TUNED, LoadLimit.of(MemoryLoads::requests), "256 MiB of arriving requests"),

  RESTORE_MEMORY(TUNED, LoadLimit.of(MemoryLoads::restores), "32 MiB of batches to restore"),
  BATCH_MEMORY(
      TUNED, LoadLimit.of(MemoryLoads::batches), "128 MiB of batches, and 64 paused streams"),
  CLASSIC_MEMBERS(COORDINATORS, ClassicMemberLimit::new, "4,096 members of a classic group"),
  CLASSIC_BYTES(
      COORDINATORS, ClassicByteLimits::new, "Joins of 2 MiB, 32 MiB of all, a 64 MiB answer"),
  SUBSCRIBED_NAMES(COORDINATORS, SubscriptionLimit::names, "131,072 topic names in a group"),
  SUBSCRIBED_BYTES(COORDINATORS, SubscriptionLimit::bytes, "3 MiB of subscriptions in a group"),
  TRANSACTIONAL_IDS(
      COORDINATORS,
      TransactionalIdLimits::new,
      "8,192 in a coordinator, 1,024 open in a partition"),
  /** Last, since it leaves no room for another group. */
  GROUPS(COORDINATORS, GroupCountLimit::new, "1,024 groups in each of 12 coordinators"),
  ALL_OFFSETS(
      FULL_COORDINATORS, FullCoordinatorsLimit::new, "131,072 offsets in each of 12 coordinators"),
  UNCOMMITTED(NEW_GROUPS, UncommittedLimit::new, "131,072 partitions before a first commit"),
  STATUS(NEW_GROUPS, StatusLimit::new, "1,000 troubled partitions in a status, 20 in its text"),
  TOPICS_READ(MANY_PARTITIONS, OffsetLimit::topics, "Offsets of a group in 4,096 topics"),
  TOPIC_LISTS(MANY_PARTITIONS, TopicListLimits::new, "Routes of 1,024 topics, pages of 1,000"),
  OFFSETS(MANY_PARTITIONS, OffsetLimit::count, "131,072 offsets in a coordinator"),
  OFFSET_METADATA(
      MANY_PARTITIONS, OffsetLimit::metadata, "4,096 bytes for an offset, 16 MiB of all"),
  NATIVE_GROUP(MANY_PARTITIONS, NativeGroupLimits::new, "256 members, 64 topics, 4,096 partitions"),
  TRANSACTION(MANY_PARTITIONS, TransactionLimit::new, "16,384 partitions in a transaction"),
  KAFKA_TRANSACTION(
      MANY_PARTITIONS, KafkaTransactionLimit::new, "16,384 partitions added in one request"),
  KIP_848_GROUP(
      MANY_PARTITIONS, ConsumerGroupLimits::new, "2,048 members, 2,048 topics, 16,384 partitions"),
  REPLICAS(FULL_NODES, ReplicaLimits::new, "12,000 on a node, 4,096 in a topic and in a Consume"),
  REPLICATION_FACTOR(SEVEN_NODES, ReplicationFactorLimit::new, "7 replicas of a partition"),
  NODE_NAME(SEVEN_NODES, NodeNameLimit::new, "A node and a rack with names of 63"),
  DEV_NODES(SEVEN_NODES, DevNodesLimit::new, "9 nodes of `dev`"),
  MOVES(BACKGROUND, MoveLimits::new, "4 copies at a node, 8 moves, a pause of 365 days"),
  KEY_INDEX(BACKGROUND, KeyIndexLimit::new, "More keys than a step of indexing takes"),
  PRODUCER_BUFFER(BACKGROUND, ProducerBufferLimit::new, "2 GiB in a producer's buffer"),
  /** Last, so that the others' bytes do not purge its entries. */
  RETAINED_ENTRIES(BACKGROUND, RetainedLogLimit::entries, "200,000 entries for an absent follower"),
  RETAINED_BYTES(
      SILENT_PEER, RetainedLogLimit::bytes, "1 GiB for an absent follower, 32 MiB in flight"),
  LEAST_SIZES(LEAST_SETTINGS, BatchLimit::storedBytes, "A batch of 3 MiB with the least settings"),
  CHART_NAMES(
      LEAST_SETTINGS, ChartNamesLimit::new, "200 topics and 200 groups in a point of a chart"),
  SHORTEST_TIMEOUTS(
      LEAST_TIMEOUTS, LeastTimeouts::new, "200 ms to fail, 1 s to expire and to replace"),
  CHART_MEMORY(LEAST_MEMORY, ChartMemoryLimit::new, "The least memory of the Helm chart"),
  JWT_SKEW(LEAST_MEMORY, LoadLimit.of(SignInLoads::jwts), "An oidc-clock-skew of 10 minutes"),
  AUDIT_RETENTION(
      LEAST_AUDIT, AuditRetentionLimit::new, "30 days of floods in 16 MiB; a routine quarter"),
  AUDIT_DISK(LARGEST_AUDIT, AuditSizeLimit::new, "An audit log of a tenth of the file system"),
  /** The clocks only go forward, so what must begin earliest comes first. */
  EXPIRED_GROUPS(
      SHIFTED_CLOCKS, ExpiredGroupsLimit::new, "16,384 pairs of expired group and topic"),
  GROUP_EXPIRY(SHIFTED_CLOCKS, Expiries::ofGroup, "7 days of a group without members"),
  ID_EXPIRY(SHIFTED_CLOCKS, Expiries::ofTransactionalId, "7 days of an idle transactional id"),
  TOKEN_EXPIRY(SHIFTED_CLOCKS, Expiries::ofToken, "7 days of an expired token"),
  PRODUCER_EXPIRY(SHIFTED_CLOCKS, Expiries::ofProducer, "A day of an idle producer"),
  LEASE_EXPIRY(SHIFTED_CLOCKS, Expiries::ofLease, "24 hours of a backup's lease"),
  UPGRADE(
      UPGRADING,
      UpgradeLimits::new,
      "1,000 replicas and 1,024 partitions in a transaction, beside 0.1.0"),
  DEFAULT_RATE(FULL_SPEED, LoadLimit.of(RateLoad::run), "50,000 calls of a caller in a second"),
  /** First, since it needs a log without files. */
  AUDIT_SIZE(OBSERVED, AuditSizeLimit::new, "An audit log of 1 GiB"),
  /** Early, since it needs the nodes' first minute. */
  AUDIT_FLOOD(OBSERVED, AuditFloodLimits::new, "3, 300 and 3,000 refusals in a minute"),
  AUDIT_ROUTINE(OBSERVED, AuditRoutineLimits::new, "10, 2,000 and 10,000 routine changes"),
  AUDIT_SHARE(
      OBSERVED, AuditShareLimit::new, "A day's share, in requests of 16 KiB; 512 KiB of log"),
  AUDIT_WAIT(OBSERVED, LoadLimit.of(AuditWaitLoad::run), "2 s that a change waits for the log"),
  QUOTA_WAIT(
      OBSERVED, LoadLimit.of(QuotaWaitLoad::run), "5 s that a write or a read waits for its quota"),
  CALL_DEADLINE(OBSERVED, CallDeadlineLimit::new, "90 s of a call without a deadline"),
  PEER_CONNECTIONS(OBSERVED, LoadLimit.of(PortLoads::peerConnections), "512 at the peer port"),
  GRPC_HANDSHAKES(
      OBSERVED, LoadLimit.of(PortLoads::grpcHandshakes), "512, and every free connection"),
  HTTP_CONNECTIONS(OBSERVED, LoadLimit.of(PortLoads::httpConnections), "1,024 at the HTTP port"),
  HTTP_CALLERS(OBSERVED, LoadLimit.of(PortLoads::routes), "4, 8 and 64 callers of a route"),
  CONSOLE(OBSERVED, ConsoleLimits::new, "256 partitions and characters, 50 records, 1 MiB, 1 s"),
  LAG_SERIES(OBSERVED, LagSeriesLimit::new, "11,000 series of lag, under 250 fixed ones"),
  PORT_TIMEOUTS(SECURED, PortTimeouts::new, "10 s to sign in or to ask, 30 s to read a page"),
  ANONYMOUS_BYTES(SECURED, LoadLimit.of(SignInLoads::anonymousBytes), "8 KiB before signing in"),
  JWT(SECURED, LoadLimit.of(SignInLoads::jwts), "7 KiB, a name of 255, 2,048 bits, 30 s of skew"),
  TOKEN_LIFETIME(SECURED, LoadLimit.of(SignInLoads::tokens), "1 s to 10 years, enforced in 2 s"),
  CHANGED_FILES(
      SECURED,
      LoadLimit.of(CredentialLoads::changedFiles),
      "1 s until a new certificate or token counts"),
  KEY_DOWNLOAD(
      DOWNLOADED_KEYS,
      LoadLimit.of(CredentialLoads::keyDownload),
      "10 s and 512 KiB of a provider's keys"),
  CONSOLE_WAITS(
      SLOW_FAILOVER,
      LoadLimit.of(ConsoleWaits::run),
      "2 s for a node's answer, 30 s for a verification"),
  SIGN_IN(SECURED_CLOCKS, SignInLimit::new, "12 hours of a sign-in to the console"),
  READ_WAIT(TIMEOUTS, ReadWaitLimit::new, "30 s that a read waits"),
  SESSION_TIMEOUT(TIMEOUTS, SessionTimeoutLimit::new, "5 minutes of a session"),
  IDLE_CONNECTION(TIMEOUTS, IdleConnectionLimit::new, "10 minutes of an idle Kafka connection"),
  TRANSACTION_TIMEOUT(TIMEOUTS, TransactionTimeoutLimit::new, "15 minutes of a transaction"),
  IDLE_PRODUCERS(TIMEOUTS, KafkaProducerLimit::idleTime, "15 minutes of 65,536 idle producers"),
  CLASSIC_SESSION(TIMEOUTS, ClassicSessionLimit::new, "30 minutes of a classic session");

  final LimitCluster.Kind cluster;
  private final String value;

  @SuppressWarnings("ImmutableEnumChecker") // None has any state.
  private final Function<LimitCluster, Limit> factory;

  DocumentedLimit(LimitCluster.Kind cluster, Function<LimitCluster, Limit> factory, String value) {
    this.cluster = cluster;
    this.factory = factory;
    this.value = value;
  }

  public String value() {
    return value;
  }

  /** It waits for real time to pass, and so runs only when it is asked for. */
  public boolean isTimeout() {
    return cluster == TIMEOUTS;
  }

  Limit on(LimitCluster started) {
    return factory.apply(started);
  }

  @Override
  public String toString() {
    return Labels.of(this);
  }
}
