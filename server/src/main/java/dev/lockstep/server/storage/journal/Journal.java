package dev.lockstep.server.storage.journal;

import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Raft logs of all groups on a node, in append-only segment files.
 *
 * <p>Recovery reads the segments from the replay start on. Those before it stay only for the
 * batches that rows refer to, until the segment reclaimer deletes them.
 */
public final class Journal implements AutoCloseable {
  /** The largest batch with its command fits, and two such entries make about one sync batch. */
  public static final int MAX_ENTRY_BYTES = 4 << 20;

  /** Room for hundreds of members. A configuration is written twice, and stays on the heap. */
  static final int MAX_CONFIGURATION_BYTES = 64 << 10;

  private static final Logger LOG = LoggerFactory.getLogger(Journal.class);

  /** The readers that had a pin open at one point in time. */
  public interface Readers {
    boolean haveFinished();
  }

  private final Segments segments;
  private final WriteQueue queue = new WriteQueue();
  private final boolean directIo;
  private final JournalEntryStore data;
  private final JournalWriter writer;
  private final Set<Long> damagedGroups;
  private final Abstentions abstentions;
  private final Map<Long, GroupLog> logs = new ConcurrentHashMap<>();

  private Journal(Path directory, JournalOptions options, Consumer<StorageException> onFailure)
      throws IOException {
    segments = new Segments(directory, options.disk());
    directIo = options.directIo() && DirectIo.worksOn(segments.path(head()));
    var cache = new TailCache(options.cacheBytes());
    data =
        new JournalEntryStore(
            segments,
            new SegmentReader(directIo),
            cache,
            new ReadCache(options.readCacheBytes()),
            2L * options.cacheBytes());
    var recovery = new JournalRecovery(segments, cache.borrowWhileEmpty());
    JournalRecovery.Tail tail = recovery.replay();
    recovery.groups().forEach((id, group) -> logs.put(id, new GroupLog(id, group, queue, data)));
    damagedGroups = recovery.damage().groups();
    recovery.damage().warnings().forEach(LOG::warn);
    abstentions = new Abstentions(directory, options.disk());
    if (recovery.dropped().isPresent()) {
      // Before the writer cuts the sync batch off, and with it the only sign that it was there.
      recovery.dropped().get().impose(abstentions, this::log);
    }
    // A killed process may have renamed the manifest without syncing the directory.
    options.disk().syncDirectory(directory);
    writer =
        new JournalWriter(segments, tail, queue, cache, options.withDirectIo(directIo), onFailure);
  }

  /**
   * Opens or creates the journal in an existing directory.
   *
   * @param onFailure called when a write fails; nothing becomes durable after that
   * @throws dev.lockstep.server.storage.disk.DamageException if Raft state is lost, with the files
   *     left as they were
   */
  public static Journal open(
      Path directory, JournalOptions options, Consumer<StorageException> onFailure)
      throws IOException {
    var journal = new Journal(directory, options, onFailure);
    journal.writer.start();
    return journal;
  }

  public static boolean existsIn(Path directory) {
    return Segments.manifestFile(directory).exists();
  }

  /** The group's log; an empty one if it had none. */
  public GroupLog log(long group) {
    return logs.computeIfAbsent(
        group, id -> new GroupLog(id, new JournalRecovery.Group(), queue, data));
  }

  /** See {@link GroupLog#readBack}. Unlike {@link #log}, it brings no deleted group back. */
  public void readBack(long group, LongConsumer throttle) {
    Optional.ofNullable(logs.get(group)).ifPresent(log -> log.readBack(throttle));
  }

  public Set<Long> groups() {
    return Set.copyOf(logs.keySet());
  }

  /**
   * The groups with unreadable data in the segments that were replayed at startup. Entries that
   * were later purged, truncated or dropped count too, since rows may refer to their bytes. So
   * every startup reports a group again until the replay start has passed the damage.
   */
  public Set<Long> damagedGroups() {
    return damagedGroups;
  }

  /** Forgets the groups' logs, terms and votes. Blocks until that is durable. */
  public synchronized void drop(Set<Long> groups) {
    CompletableFuture.allOf(
            groups.stream().map(group -> log(group).drop()).toArray(CompletableFuture[]::new))
        .join();
    logs.keySet().removeAll(groups);
    abstentions.forget(groups);
  }

  public Abstentions abstentions() {
    return abstentions;
  }

  /** Of the last durable sync batch, not counting one that only seals another. */
  public long sequence() {
    return writer.durableSequence();
  }

  public EntryStore entries() {
    return data;
  }

  public Readers currentReaders() {
    return data.currentReaders();
  }

  public int head() {
    return segments.manifest().head();
  }

  public int replayStart() {
    return segments.manifest().replayStart();
  }

  /** The lowest segment with an entry that is not purged; the head if there is none. */
  public int firstSegmentWithEntries() {
    int first = head();
    for (GroupLog log : logs.values()) {
      first = log.firstSegment(first);
    }
    return first;
  }

  /** Carries every vote, and every entry from before the segment, forward to the head. Blocks. */
  public synchronized void startReplayAt(int segment) throws IOException {
    if (segment > replayStart()) {
      CompletableFuture.allOf(
              logs.values().stream()
                  .map(log -> log.carryForward(segment))
                  .toArray(CompletableFuture[]::new))
          .join();
      segments.startReplayAt(segment, writer.durableEnd());
    }
  }

  /** The size of each segment from {@code first} on, by number. */
  public NavigableMap<Integer, Long> segmentSizes(int first) throws IOException {
    return segments.sizesFrom(first);
  }

  public Path pathOf(int segment) {
    return segments.path(segment);
  }

  /** Deletes a segment from before the replay start, to which no durable row may refer. */
  public void delete(int segment) throws IOException {
    segments.delete(segment);
  }

  /** The entries of all groups that are not purged; each costs some heap. */
  public long entryCount() {
    return logs.values().stream().mapToLong(GroupLog::entryCount).sum();
  }

  /** Since the journal was opened. */
  public long writtenBytes() {
    return writer.writtenBytes();
  }

  public long backlogBytes() {
    return queue.bytes();
  }

  /** How long the current write to the disk has taken so far, with its fsync. */
  public Duration stalledFor() {
    return writer.stalledFor();
  }

  public boolean usesDirectIo() {
    return directIo;
  }

  @Override
  public void close() throws IOException {
    data.close();
    writer.close();
    abstentions.save();
  }
}
