package dev.lockstep.server.replica.snapshot;

import static com.google.common.collect.Comparators.min;

import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.storage.journal.JournalOptions;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/**
 * Makes the state of all replicas durable with one flush, and purges their logs behind it. That
 * bounds what a restart replays, and frees the journal's older segments for the {@link
 * SegmentReclaimer}.
 */
public final class Snapshotter implements AutoCloseable {
  private static final Duration CHECK_INTERVAL = Duration.ofMillis(250);
  private static final Duration QUIET_INTERVAL = Duration.ofSeconds(30);

  /** Sooner after compaction or retention, whose bytes may lie in segments that recovery reads. */
  private static final Duration RELEASE_INTERVAL = Duration.ofSeconds(5);

  /** An entry costs about 100 bytes of heap however small it is, so their number is bounded too. */
  private static final long MAX_ENTRIES = 200_000;

  private record Applied(GroupLog log, long index, long replicatedIndex) {}

  private final Journal journal;
  private final StateStore store;
  private final Replicas replicas;
  private final Tuning tuning;
  private final PeriodicTask loop =
      new PeriodicTask("snapshotter", CHECK_INTERVAL, this::takeIfDue);

  /**
   * Short at first if the journal was long at the start, and doubled by each snapshot, so that even
   * a node that keeps crashing takes one after its replicas have replayed their logs.
   */
  private Duration earlyInterval = QUIET_INTERVAL;

  private long writtenAtLast;
  private long entriesAfterLast;
  private long dropsAtLast;
  private long releasesAtLast;
  private long lastNanos = System.nanoTime();
  private long counted;
  private long writtenAtCount = -1;

  public Snapshotter(Journal journal, StateStore store, Replicas replicas, Tuning tuning) {
    this.journal = journal;
    this.store = store;
    this.replicas = replicas;
    this.tuning = tuning;
  }

  public void start() throws IOException {
    long replayed =
        journal.segmentSizes(journal.replayStart()).values().stream().reduce(0L, Long::sum);
    if (replayed >= tuning.snapshotIntervalBytes()) {
      earlyInterval = CHECK_INTERVAL;
    }
    loop.start();
  }

  /** Several segments to a snapshot, so that most of an interval can be freed after it. */
  public static long segmentBytes(Tuning tuning) {
    long smaller = Math.min(tuning.snapshotIntervalBytes(), tuning.raftLogRetentionBytes());
    return Math.min(JournalOptions.MAX_SEGMENT_BYTES, smaller / 4);
  }

  void takeIfDue() throws IOException {
    long written = journal.writtenBytes() - writtenAtLast;
    Duration interval = store.releaseCount() == releasesAtLast ? QUIET_INTERVAL : RELEASE_INTERVAL;
    boolean quietLongEnough =
        System.nanoTime() - lastNanos > min(interval, earlyInterval).toNanos();
    long entries = countEntries();
    if (written >= tuning.snapshotIntervalBytes()
        || store.dropCount() != dropsAtLast
        // A deleted replica's log goes after its rows, and the last snapshot may have come between.
        || entries < entriesAfterLast
        || entries - entriesAfterLast > MAX_ENTRIES / 2
        || (quietLongEnough && entries > 0)) {
      earlyInterval = min(earlyInterval.multipliedBy(2), QUIET_INTERVAL);
      take();
    }
  }

  /** Counting visits every log, and the number changes only with a write or a snapshot. */
  private long countEntries() {
    long written = journal.writtenBytes();
    if (written != writtenAtCount) {
      writtenAtCount = written;
      counted = journal.entryCount();
    }
    return counted;
  }

  /** Everything applied so far is durable in RocksDB when this returns. */
  private void take() throws IOException {
    lastNanos = System.nanoTime();
    writtenAtLast = journal.writtenBytes();
    dropsAtLast = store.dropCount();
    releasesAtLast = store.releaseCount();
    List<Applied> applied = replicas.all().stream().map(Snapshotter::applied).toList();
    store.flush();

    // What a follower still lacks is kept for it, but only so far back: it must not fill the disk.
    long retainedSegments = tuning.raftLogRetentionBytes() / segmentBytes(tuning);
    int oldestRetained = (int) Math.max(0, journal.head() - retainedSegments);
    for (Applied replica : applied) {
      long unneeded =
          Math.max(replica.replicatedIndex(), replica.log().lastIndexBefore(oldestRetained));
      replica.log().purge(Math.min(replica.index(), unneeded));
    }
    if (journal.entryCount() > MAX_ENTRIES) {
      applied.forEach(replica -> replica.log().purge(replica.index()));
    }
    entriesAfterLast = journal.entryCount();
    counted = entriesAfterLast;
    long beforeCarrying = journal.writtenBytes();
    journal.startReplayAt(Math.max(oldestRetained, journal.firstSegmentWithEntries()));
    // What was carried forward must not make the next snapshot due, which would carry it again.
    writtenAtLast += journal.writtenBytes() - beforeCarrying;
  }

  private static Applied applied(Replica replica) {
    return new Applied(replica.log(), replica.appliedIndex(), replica.replicatedIndex());
  }

  /** Takes a last snapshot, so that the next start has little to replay. */
  @Override
  public void close() throws IOException {
    loop.close();
    take();
  }
}
