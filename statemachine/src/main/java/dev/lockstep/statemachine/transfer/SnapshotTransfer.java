package dev.lockstep.statemachine.transfer;

import com.google.common.base.Preconditions;
import com.google.common.collect.Sets;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Range;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.replica.CopyMark;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;

/**
 * The receiving end of a snapshot transfer. It collects a source's rows other than batches, and the
 * ranges that the replica lacks, in a staging keyspace that survives failures and restarts. The
 * replica is untouched until {@link #install}.
 */
public final class SnapshotTransfer {
  /** In the staging keyspace, by first offset: a range that is fully fetched and checked. */
  static final char FETCHED = 'R';

  /** So that the source's disk, the network and this node's disk are busy at the same time. */
  private static final int MAX_RANGES_IN_FLIGHT = 4;

  private record Fetch(Range range, CompletableFuture<List<BatchRow>> rows) {}

  private final StateStore store;
  private final long group;
  private final EntryStore entries;
  private final boolean repair;
  private final Keyspace own;
  private final Keyspace staging;
  private final RangeFetcher fetcher;
  private final Executor fetchers;
  private final BatchReplacer stagedBatches;

  /** The digests of own ranges whose bytes were read back, so that a later pass need not. */
  private final Set<Long> readBack = new HashSet<>();

  private boolean staged;
  private boolean keepsAny;
  private long stagedBytes;

  /** Where the source's log ended at the first pass. */
  private long backlogEnd = Long.MAX_VALUE;

  /** The offset after the furthest range that any pass has fetched. */
  private long fetchedEnd;

  /**
   * Resumes from whatever an earlier transfer to the group has left.
   *
   * @param payloads without it, every batch is copied into its row
   * @param fetchers runs the fetch of one range, which blocks
   * @param repair whether to keep a range only after reading its bytes, and to rebuild all derived
   *     rows
   */
  public SnapshotTransfer(
      StateStore store,
      long group,
      EntryStore entries,
      Optional<PayloadStore> payloads,
      Executor fetchers,
      boolean repair) {
    this.fetchers = fetchers;
    this.store = store;
    this.group = group;
    this.entries = entries;
    this.repair = repair;
    finishInterrupted(store, group, entries);
    own = store.find(group).orElseThrow(StateClosedException::new);
    staging = store.staging(group);
    fetcher = new RangeFetcher(own, entries, payloads);
    stagedBatches = new BatchReplacer(staging, entries);
  }

  /** Completes an interrupted install, if there is one. Until then the rows are a mixture. */
  public static void finishInterrupted(StateStore store, long group, EntryStore entries) {
    if (store.isStaged(group)) {
      var merge = new StagingMerge(store.staging(group), store.keyspace(group), entries);
      if (merge.wasBegun()) {
        merge.finish();
        store.discardStaging(group);
      }
    }
  }

  /**
   * Takes one pass, and returns the bytes of batches that it fetched. Unless it {@link
   * #isComplete}, or if the replica has applied anything since it began, it takes another before
   * {@link #install}.
   *
   * @throws DamagedStateException if the source's bytes do not match the source's digests
   */
  public long stage(SnapshotSource source) {
    staged = false;
    keepsAny = false;
    stagedBytes = 0;
    StagingMerge.replaceNonBatchRows(source, staging);
    long fetched = 0;
    long fetchedAgain = 0;
    var inFlight = new ArrayDeque<Fetch>();
    // The view's pin keeps the stored payloads until their rows are written.
    try (var wanted = new LogView(staging, entries)) {
      wanted.checkRangesAddUp();
      backlogEnd = Math.min(backlogEnd, wanted.head().getEndOffset());
      dropUnwanted(wanted);
      for (Iterator<Range> ranges = wanted.rangesFrom(0).iterator(); ranges.hasNext(); ) {
        Range range = ranges.next();
        if (wasFetched(wanted, range)) {
          stagedBytes += range.getSums().getBytes();
          continue;
        }
        if (hasLocally(range, source)) {
          keepsAny = true;
        } else {
          throttle(range, source);
          inFlight.add(
              new Fetch(
                  range,
                  CompletableFuture.supplyAsync(() -> fetcher.fetch(range, source), fetchers)));
          stageFetched(inFlight, MAX_RANGES_IN_FLIGHT - 1);
          fetched += range.getSums().getBytes();
          if (range.getLastOffset() < fetchedEnd) {
            fetchedAgain += range.getSums().getBytes();
          }
          fetchedEnd = Math.max(fetchedEnd, range.getLastOffset() + 1);
          // Retention and compaction change early ranges, and every pass could be spent on those.
          boolean mostlyNew = fetched > 2 * fetchedAgain;
          if (mostlyNew && ranges.hasNext() && source.hasExpired()) {
            stageFetched(inFlight, 0);
            return fetched;
          }
        }
      }
      stageFetched(inFlight, 0);
    } finally {
      // After a failure, none may go on beside the next pass or the replica's deletion.
      inFlight.forEach(fetch -> fetch.rows().exceptionally(failure -> List.of()).join());
    }
    staged = true;
    stagedBytes += fetched;
    return fetched;
  }

  /** Whether the last pass reached the end of its source. */
  public boolean isComplete() {
    return staged;
  }

  /** What {@link #install} would overwrite with other records. */
  public ConflictingBatches conflicts() {
    Preconditions.checkState(staged, "The last pass did not end");
    return new ConflictingBatches(new LogView(own, entries), new LogView(staging, entries));
  }

  /** Before {@link #install}, which may keep the local rows of either keyspace. */
  public void markUnconfirmedBy(Set<String> members) {
    CopyMark.set(staging, members);
    CopyMark.set(own, Sets.union(members, CopyMark.unconfirmedBy(own)));
  }

  /** Otherwise a transfer that keeps failing would accumulate all that its source ever held. */
  private void dropUnwanted(LogView wanted) {
    try (RowCursor marks = wanted.rows().from(FETCHED, 0)) {
      for (; marks.hasRow(); marks.next()) {
        Range range = marks.value(Range.parser());
        if (wanted.rangeFrom(range.getLastOffset()).filter(range::equals).isEmpty()) {
          stagedBatches.delete(
              range.getFirstOffset(), range.getLastOffset(), new RowBatch().delete(marks.key()));
        }
      }
    }
  }

  /** The most that {@link #install} would copy after the last pass. */
  public long bytesToMerge() {
    return keepsAny ? stagedBytes : 0;
  }

  /** Replaces the state of the replica, which must be closed. It is redone after a crash. */
  public void install() {
    Preconditions.checkState(staged, "The last pass did not end");
    if (keepsAny) {
      new StagingMerge(staging, own, entries).begin(repair).finish();
      store.discardStaging(group);
    } else {
      // The marks go first: after a crash, none may claim batches that were dropped.
      staging.write(new RowBatch().deleteAll(FETCHED));
      new StagingMerge(staging, staging, entries).dropStrayBatches();
      store.promoteStaging(group);
    }
  }

  static boolean wasFetched(LogView staging, Range range) {
    return staging
        .rows()
        .find(Keys.of(FETCHED, range.getFirstOffset()), Range.parser())
        .filter(range::equals)
        .isPresent();
  }

  private boolean hasLocally(Range range, SnapshotSource source) {
    try (var view = new LogView(own, entries)) {
      boolean recorded = view.rangeFrom(range.getLastOffset()).filter(range::equals).isPresent();
      if (!repair || (recorded && readBack.contains(range.getSums().getDigest()))) {
        return recorded;
      }
      throttle(range, source);
      view.readBack(range);
      readBack.add(range.getSums().getDigest());
      return true;
    } catch (DamagedStateException e) {
      return false;
    }
  }

  /** Stages the ranges that have arrived, in order, and waits until at most so many are left. */
  private void stageFetched(Queue<Fetch> inFlight, int maxLeft) {
    while (!inFlight.isEmpty()
        && (inFlight.size() > maxLeft || inFlight.element().rows().isDone())) {
      Fetch next = inFlight.remove();
      Range range = next.range();
      stagedBatches.replace(
          range.getFirstOffset(),
          range.getLastOffset(),
          rowsOf(next),
          new RowBatch().put(Keys.of(FETCHED, range.getFirstOffset()), range));
    }
  }

  private static List<BatchRow> rowsOf(Fetch fetch) {
    try {
      return fetch.rows().join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  /**
   * What was written since the transfer began comes as freely as it does to any follower. Otherwise
   * writes above the rate would keep the transfer from ever ending.
   */
  private void throttle(Range range, SnapshotSource source) {
    if (range.getLastOffset() < backlogEnd) {
      source.throttle(range.getSums().getBytes());
    }
  }
}
