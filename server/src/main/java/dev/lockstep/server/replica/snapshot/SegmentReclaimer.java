package dev.lockstep.server.replica.snapshot;

import dev.lockstep.internal.state.Damage;
import dev.lockstep.server.runtime.concurrent.Pacer;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.statemachine.batches.JournalReferences;
import dev.lockstep.statemachine.replica.DamageMark;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes the segments that recovery no longer reads and that are too sparse to keep, after copying
 * their live batches into their rows. It may be interrupted anywhere.
 */
public final class SegmentReclaimer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SegmentReclaimer.class);

  /**
   * Keeps the journal within 4/3 of the batches in it, which leaves room for RocksDB's own waste.
   */
  private static final double MIN_LIVE_SHARE = 0.75;

  /** Copies are a second set of bytes until their segments go, so few are made at a time. */
  private static final long MAX_COPIED_BYTES = 64 << 20;

  /** Retention releases batches all the time, and each look at all segments reads all accounts. */
  private static final Duration RELEASE_INTERVAL = Duration.ofSeconds(3);

  private static final Duration READER_POLL = Duration.ofMillis(10);

  private final Journal journal;
  private final StateStore store;
  private final BooleanSupplier referencesAreKnown;
  private final Pacer pacer;
  private final GradualDeletion deletion;
  private final ShrinkingSegments shrinking = new ShrinkingSegments();
  private final PeriodicTask loop =
      new PeriodicTask("reclaimer", Duration.ofSeconds(1), this::reclaim);

  /** Segments before this one are dense until rows are dropped, or are shrinking. */
  private int examined;

  private int keptSeen;
  private long dropsSeen;
  private long releasesSeen;
  private long nextReleaseNanos = System.nanoTime();

  /** Unless {@code referencesAreKnown}, the segments that a lost row may have pointed to stay. */
  public SegmentReclaimer(Journal journal, StateStore store, BooleanSupplier referencesAreKnown) {
    this.referencesAreKnown = referencesAreKnown;
    this.journal = journal;
    this.store = store;
    pacer = new Pacer(store.appends());
    deletion = new GradualDeletion(journal, pacer);
  }

  public void start() {
    loop.start();
  }

  void reclaim() throws IOException {
    pacer.sample();
    boolean releasesDue = System.nanoTime() - nextReleaseNanos >= 0;
    reclaimSegments(releasesDue);
    store.compactDropped();
    if (releasesDue) {
      store.collectGarbage();
      nextReleaseNanos = System.nanoTime() + RELEASE_INTERVAL.toNanos();
    }
  }

  private void reclaimSegments(boolean releasesDue) throws IOException {
    long releases = releasesDue ? store.releaseCount() : releasesSeen;
    long drops = store.dropCount();
    int end = journal.replayStart();
    int kept = referencesAreKnown.getAsBoolean() ? 0 : firstWithKnownReferences();
    boolean unchanged = drops == dropsSeen && releases == releasesSeen && kept == keptSeen;
    boolean all = !unchanged || (releasesDue && !shrinking.isEmpty());
    if (all) {
      shrinking.beginPass();
    }
    int first = Math.max(kept, all ? 0 : examined);
    if (first < end) {
      // An apply may still be writing a row that points to where its entry was before.
      awaitCurrentReaders();
      reclaimSparse(first, end, /* released= */ releases != releasesSeen);
    }
    examined = end;
    dropsSeen = drops;
    releasesSeen = releases;
    keptSeen = kept;
  }

  /** A replica that has lost rows is closed, and so refers to nothing that was written since. */
  private int firstWithKnownReferences() {
    int first = 0;
    for (Keyspace keyspace : store.keyspaces().values()) {
      try {
        first = Math.max(first, keyspace.exclusively(() -> lastSegmentOfLostRows(keyspace)) + 1);
      } catch (StateClosedException e) {
        // Dropped meanwhile, with its references.
      }
    }
    return first;
  }

  /** Notes it in the replica's mark, or each restart would keep more. 0 if it has lost none. */
  private int lastSegmentOfLostRows(Keyspace keyspace) {
    Damage damage = DamageMark.of(keyspace).orElse(Damage.getDefaultInstance());
    if (damage.getKind() == Damage.Kind.ROWS_LOST && !damage.hasLastSegment()) {
      damage = damage.toBuilder().setLastSegment(journal.head()).build();
      DamageMark.set(keyspace, damage);
    }
    return damage.getLastSegment();
  }

  private void reclaimSparse(int first, int end, boolean released) throws IOException {
    var liveBytes = new HashMap<Integer, Long>();
    forEachKeyspace(references -> references.addLiveBytes(first, liveBytes));
    var emptied = new ArrayList<Integer>();
    long copied = 0;
    for (Map.Entry<Integer, Long> segment : journal.segmentSizes(first).headMap(end).entrySet()) {
      long live = liveBytes.getOrDefault(segment.getKey(), 0L);
      boolean due =
          live < MIN_LIVE_SHARE * segment.getValue()
              && !(released && live > 0 && shrinking.shouldWait(segment.getKey(), live));
      if (due && (live == 0 || copyOut(segment.getKey()))) {
        emptied.add(segment.getKey());
        copied += live;
      }
      if (copied >= MAX_COPIED_BYTES) {
        delete(emptied);
        copied = 0;
      }
    }
    delete(emptied);
  }

  private boolean copyOut(int segment) {
    try {
      forEachKeyspace(references -> references.copyOutOf(segment));
      return true;
    } catch (StorageException e) {
      LOG.error("Keeping segment {}, whose batches cannot be copied: {}", segment, e.getMessage());
      return false;
    }
  }

  private void delete(List<Integer> segments) throws IOException {
    if (segments.isEmpty()) {
      return;
    }
    // Until it is flushed, a crash would undo the copies, and the drops that made them so few.
    store.flush();
    awaitCurrentReaders();
    for (int segment : segments) {
      deletion.delete(segment);
    }
    segments.clear();
  }

  private void forEachKeyspace(Consumer<JournalReferences> action) {
    // References move from a staging keyspace to the replica's, so in this order none is missed.
    forEachOf(store.stagingKeyspaces(), action);
    forEachOf(store.keyspaces().values(), action);
  }

  private void forEachOf(Collection<Keyspace> keyspaces, Consumer<JournalReferences> action) {
    for (Keyspace keyspace : keyspaces) {
      try {
        action.accept(new JournalReferences(keyspace, journal.entries()));
      } catch (StateClosedException e) {
        // Dropped meanwhile, with its references. Had the store closed, the flush would fail too.
      }
    }
  }

  private void awaitCurrentReaders() {
    Journal.Readers readers = journal.currentReaders();
    do {
      if (loop.isClosed()) {
        throw new StateClosedException();
      }
      LockSupport.parkNanos(READER_POLL.toNanos());
    } while (!readers.haveFinished());
  }

  @Override
  public void close() {
    loop.close();
  }
}
