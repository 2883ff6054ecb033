package dev.lockstep.server.cluster;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.CheckKeysCall;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.SetKeyCheck;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.transport.Answers;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.KeyChecks;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.stream.IntStream;

/** The partitions' part in {@link KeyChecks}: each leader commits the fence, and then scans. */
final class KeyCheckParticipant implements AutoCloseable {
  /** To read a whole partition. A node that goes down fails its calls sooner. */
  private static final Duration TIMEOUT = Duration.ofHours(1);

  /** A view keeps the journal's segments, so none is kept for longer than it takes to read this. */
  private static final int BYTES_PER_VIEW = 8 << 20;

  private final MetadataCache metadataCache;
  private final Routing routing;
  private final ExecutorService pool = Threads.pool("key-check", 2);
  private final LeaderClient leaderClient;

  KeyCheckParticipant(LeaderClient leaderClient, MetadataCache metadataCache, Routing routing) {
    this.leaderClient = leaderClient;
    this.metadataCache = metadataCache;
    this.routing = routing;
    leaderClient.serve(Frame.BodyCase.CHECK_KEYS, pool, call -> answer(call.getCheckKeys()));
  }

  /** Fails with the first objection to compacting the topic with so many partitions. */
  CompletableFuture<?> checkAll(TopicRecord topic, int partitions) {
    List<Integer> numbers = IntStream.range(0, topic.getPartitionsCount()).boxed().toList();
    SetKeyCheck check = KeyChecks.at(topic, partitions);
    return Answers.of(numbers, number -> ask(new Partition(topic, number), check)).all();
  }

  private CompletableFuture<Verdict> ask(Partition partition, SetKeyCheck check) {
    var call = CheckKeysCall.newBuilder().setCheck(check).setPartition(partition.number());
    return leaderClient.call(partition, Frame.newBuilder().setCheckKeys(call), TIMEOUT);
  }

  private CompletableFuture<Verdict> answer(CheckKeysCall call) {
    return metadataCache
        .lookUp(metadata -> new Partition(topicOf(call.getCheck(), metadata), call.getPartition()))
        .thenComposeAsync(partition -> fenceAndInspect(partition, call.getCheck()), pool);
  }

  private CompletableFuture<Verdict> fenceAndInspect(Partition partition, SetKeyCheck check) {
    return partition
        .configure(routing.serving(partition))
        .thenCompose(fenced -> routing.current(partition))
        .thenApplyAsync(led -> inspect(partition, led.partitionLog().orElseThrow(), check), pool);
  }

  private static TopicRecord topicOf(SetKeyCheck check, ClusterMetadata metadata) {
    TopicRecord topic = metadata.topic(check.getName(), check.getTopicId());
    if (topic.getRevision() != check.getRevision()) {
      throw KeyChecks.outdated(topic);
    }
    return topic;
  }

  private Verdict inspect(Partition partition, PartitionLog log, SetKeyCheck check) {
    TopicRecord topic = partition.topic();
    LogHead head = log.head();
    if (head.getPolicy().getFenceRevision() != topic.getFenceRevision()) {
      throw KeyChecks.outdated(topic);
    }
    if (check.getPartitions() == topic.getPartitionsCount()) {
      // What comes after this end offset has been checked on its way in.
      for (long next = 0; next < head.getEndOffset(); next = scan(partition, log, next)) {
        if (topicOf(check, metadataCache.current()).getKeyCheckPartitions() == 0) {
          throw KeyChecks.outdated(topic);
        }
      }
    } else if (head.getEndOffset() > 0 || head.getRestoreSource().getEndOffset() > 0) {
      throw refusal(
          topic,
          "is compacted and has held records, so it cannot get more partitions: keys would move,"
              + " and their older records would be neither found nor deleted.",
          check.getPartitions());
    }
    return Verdict.getDefaultInstance();
  }

  /** Returns the offset at which to go on. */
  private static long scan(Partition partition, PartitionLog log, long from) {
    List<Integer> earlierCounts = KeyChecks.possibleEarlierCounts(partition.topic());
    try (LogView view = log.view();
        RowCursor batches = view.batchesFrom(from)) {
      for (long bytes = 0; batches.hasRow(); batches.next()) {
        BatchRow row = view.resolve(batches.value(BatchRow.parser()));
        OptionalLong misplaced =
            KeyPlacement.firstMisplaced(
                partition, earlierCounts, row, view.head().getStartOffset());
        if (misplaced.isPresent() && !view.isAborted(row)) {
          throw refusal(
              partition.topic(),
              ("cannot be compacted: added partitions seem to have moved the key at offset %s of partition"
                      + " %s, so later records of that key would neither replace nor delete it.")
                  .formatted(misplaced.getAsLong(), partition.number()),
              partition.topic().getPartitionsCount());
        }
        bytes += row.getHeader().getUncompressedBytes();
        if (bytes > BYTES_PER_VIEW) {
          return row.getLastOffset() + 1;
        }
      }
      return view.head().getEndOffset();
    }
  }

  private static ApiException refusal(TopicRecord topic, String why, int partitions) {
    return new ApiException(
        Reason.REASON_WRONG_CLEANUP_POLICY,
        ("Topic %s %s Create a compacted topic with %s partitions, stop the writers, copy the"
                + " records so that each key chooses its partition anew, and move the clients to it.")
            .formatted(UserText.quote(topic.getName()), why, partitions));
  }

  @Override
  public void close() {
    pool.shutdown();
  }
}
