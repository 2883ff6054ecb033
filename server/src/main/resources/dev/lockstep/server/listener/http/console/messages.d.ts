// The messages of console.proto and lockstep.v1 that the page uses, in protobuf's JSON mapping.
// An optional field that is absent is unknown, and must not be shown as 0.

/** A 64-bit number, in decimal. */
type Int64 = string;
type Base64 = string;

interface Viewer {
  caller: string;
  credential: 'NONE' | 'CERTIFICATE' | 'HEADER' | 'COOKIE';
  node: string;
  hasController: boolean;
  mayReadCluster: boolean;
  mayAdminCluster: boolean;
  mayCreateTopics: boolean;
}

interface Paging {
  page: number;
  pageSize: number;
  total: number;
}

type PartitionState = 'HEALTHY' | 'MOVING' | 'REDUCED' | 'OUT_OF_SYNC' | 'HELD' | 'DAMAGED' | 'LEADERLESS';

interface Replica {
  node: string;
  endOffset?: Int64;
  lag?: Int64;
  inSync: boolean;
  damage: string;
  repairBlocked: string;
  lastRepair?: { damage: string; mendedAtMs: Int64 };
}

interface PartitionRow {
  topic: string;
  partition: number;
  state: PartitionState;
  leader: string;
  offsets?: Int64;
  bytes?: Int64;
  replication: number;
  status: {
    preferredLeader: string;
    term: Int64;
    startOffset?: Int64;
    endOffset?: Int64;
    failuresTolerated: number;
    replicas: Replica[];
    compaction: { blockedBy: string[]; blockedSinceMs?: Int64; bytesHeld: Int64; failure: string };
  };
}

interface Totals {
  partitions: number;
  leaderless: number;
  underReplicated: number;
  held: number;
  damaged: number;
  bytes?: Int64;
}

interface NodeStatus {
  name: string;
  address: string;
  up: boolean;
  replicas: number;
  leaders: number;
  rack: string;
  standing: `NODE_STANDING_${'ACTIVE' | 'ABSENT' | 'EVICTED' | 'DRAINING' | 'REPLACED'}`;
  version: string;
  diskUsedBytes?: Int64;
  diskFreeBytes?: Int64;
  refillingReplicas?: number;
}

interface Move {
  topic: string;
  partition: number;
  from: string[];
  to: string[];
  copiedBytes: Int64;
  totalBytes: Int64;
  cause: `MOVE_CAUSE_${'UNSPECIFIED' | 'REQUESTED' | 'BALANCE' | 'REPAIR' | 'DECOMMISSION' | 'SURPLUS'}`;
  bytesPerSecond: Int64;
  timeLeftMs?: Int64;
  blocked: string;
  stopping: boolean;
}

interface ClusterView {
  status: { clusterId: string; controller: string; nodes: NodeStatus[]; topics: number; moves: Move[] };
  totals: Totals;
  coordinators: Totals;
  troubled: PartitionRow[];
  paging: Paging;
  repaired: PartitionRow[];
}

interface TopicRow {
  name: string;
  partitions: number;
  replicas: number;
  cleanupPolicy: string;
  state: PartitionState;
  offsets?: Int64;
  bytes?: Int64;
  recordsIn?: number;
  bytesIn?: number;
  bytesOut?: number;
}

type Settings = Record<string, string>;

interface TopicDefaults {
  partitions: number;
  replicas: number;
  settings: Settings;
}

interface TopicView {
  id: string;
  summary: TopicRow;
  settings: Settings;
  defaultSettings: Settings;
  states: PartitionState[];
  partitions: PartitionRow[];
  paging: Paging;
  mayRead: boolean;
  mayAdmin: boolean;
}

interface GroupSummary {
  name: string;
  protocol: `GROUP_PROTOCOL_${'UNSPECIFIED' | 'NATIVE' | 'KAFKA_CLASSIC' | 'KAFKA_CONSUMER'}`;
  members: number;
  partitions: number;
  lag: Int64;
  lagMs?: Int64;
  unknownLags: number;
  blockedPartitions: number;
  missedDeletes: number;
}

interface MemberRow {
  member: { memberId: string; name: string; host: string; topics: string[] };
  partitions: number;
  lag?: Int64;
}

interface GroupPartition {
  topic: string;
  partition: number;
  owner: string;
  offset?: Int64;
  highWatermark?: Int64;
  lag?: Int64;
  lagMs?: Int64;
  blockedBy?: string;
  missedDelete: boolean;
}

interface GroupView {
  summary: GroupSummary;
  topics: string[];
  members: MemberRow[];
  partitions: GroupPartition[];
  paging: Paging;
  mayReset: boolean;
}

interface ResetStep {
  to: { topic: string; topicId: string; partition: number; offset: Int64 };
  from?: Int64;
}

interface TransactionSummary {
  transaction: { transactionalId: string; producerId: Int64; epoch: number };
  state: `TRANSACTION_STATE_${'IDLE' | 'OPEN' | 'COMMITTING' | 'ABORTING'}`;
  ageMs: Int64;
  timeoutMs: number;
  partitions: number;
}

interface TransactionStatus {
  summary?: TransactionSummary;
  partitions: { topic: string; partition: number; firstOffset?: Int64 }[];
  blockedGroups: string[];
  blockedGroupsIncomplete: boolean;
}

interface StoredRecord {
  key?: Base64;
  value?: Base64;
  headers: { key: string; value?: Base64 }[];
  timestampMs: Int64;
  offset: Int64;
}

interface FoundRecord {
  partition: number;
  record: StoredRecord;
  keyBytes: number;
  valueBytes: number;
  headers: number;
}

interface OffsetRange {
  partition: number;
  from: Int64;
  to?: Int64;
}

interface SearchRequest {
  topic: string;
  newestFirst: boolean;
  isolation: 'ISOLATION_COMMITTED' | 'ISOLATION_UNCOMMITTED';
  text: string;
  key?: Base64;
  ranges?: OffsetRange[];
  partition?: string;
  fromOffset?: Int64;
  fromTimestampMs?: number;
}

interface SearchResult {
  records: FoundRecord[];
  rest: OffsetRange[];
  later: OffsetRange[];
  scanned: Int64;
  failures: Record<string, string>;
}

type Measure = 'recordsIn' | 'bytesIn' | 'recordsOut' | 'bytesOut' | 'medianMs' | 'p99Ms' | 'lag';
type HistoryPoint = { timeMs: Int64 } & Partial<Record<Measure, number>>;

interface LastHour {
  points: HistoryPoint[];
  missingNodes: string[];
}

interface ReplicaCheck {
  node: string;
  finding: `FINDING_${'SOUND' | 'DAMAGED' | 'DIVERGED' | 'DISPUTED' | 'UNCHECKED'}`;
  detail: string;
}

interface AuditEvent {
  time: string;
  outcome: string;
  caller: string;
  source: string;
  protocol: string;
  action: string;
  request: string;
  detail: string;
  count: number;
}

/** What each GET answers. */
interface Reads {
  viewer: Viewer;
  cluster: ClusterView;
  topics: { topics: TopicRow[]; paging: Paging; defaults: TopicDefaults };
  topic: TopicView;
  partition: PartitionRow;
  record: FoundRecord;
  groups: { groups: GroupSummary[]; paging: Paging; incomplete: boolean };
  group: GroupView;
  'reset-plan': { steps: ResetStep[] };
  transactions: { transactions: TransactionSummary[]; paging: Paging; incomplete: boolean };
  transaction: { status: TransactionStatus; paging: Paging; mayAbort: boolean };
  history: LastHour;
  audit: { events: AuditEvent[]; nextPageToken: string };
}

/** What each POST takes, and what it answers. */
interface Posts {
  'sign-in': [{ token: string }, unknown];
  'sign-out': [object, unknown];
  search: [SearchRequest, SearchResult];
  key: [{ topic: string; key: Base64; partition?: string }, { partition: number; record?: StoredRecord }];
  'create-topic': [{ name: string; partitions: number; replicas: number; settings: Settings }, unknown];
  'alter-topic': [{ name: string; set: Settings; reset: string[]; replicas?: number }, unknown];
  'add-partitions': [{ name: string; partitions: number }, unknown];
  'reset-group': [{ group: string; offsets: { position: ResetStep['to'] }[] }, unknown];
  'abort-transaction': [{ transaction: TransactionSummary['transaction'] }, unknown];
  'transfer-leader': [{ topic: string; partition: number; to: string }, unknown];
  'cancel-move': [
    { topic: string; partition: number },
    { result: `RESULT_${'CANCELLED' | 'TOO_LATE' | 'NOT_MOVING'}` },
  ];
  verify: [{ topic: string; partition: number }, { replicas: ReplicaCheck[] }];
}
