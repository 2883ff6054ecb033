package dev.lockstep.server.storage.journal;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.store.StateClosedException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One Raft group's log, term and vote. A change shows at once and is durable when its future
 * completes; a group's futures complete in order, on the journal's thread, which must not be
 * blocked.
 */
public final class GroupLog {
  /** The answer for an index that the log does not reach. */
  public static final long NO_TERM = -1;

  private static final Logger LOG = LoggerFactory.getLogger(GroupLog.class);

  private final long group;
  private final WriteQueue queue;
  private final JournalEntryStore data;

  /** The entries after {@link #base}. */
  private final ArrayList<CachedEntry> entries = new ArrayList<>();

  private LogPosition base;
  private Vote vote;
  private boolean dropped;
  private volatile long durableIndex;
  private CompletableFuture<Void> lastWrite = CompletableFuture.completedFuture(null);

  GroupLog(long group, JournalRecovery.Group recovered, WriteQueue queue, JournalEntryStore data) {
    this.group = group;
    this.queue = queue;
    this.data = data;
    base = recovered.base;
    vote = recovered.vote;
    recovered.entries.forEach(
        (index, entry) -> {
          if (index != base.index() + entries.size() + 1) {
            throw new DamageException("group " + group + " lacks the entry before " + index + ".");
          }
          entries.add(entry);
        });
    durableIndex = base.index() + entries.size();
  }

  /** The last entry purged: the log begins after it. */
  public synchronized LogPosition base() {
    return base;
  }

  /** The base if the log is empty. */
  public synchronized LogPosition last() {
    return entries.isEmpty() ? base : new LogPosition(entryAt(lastIndex()).term, lastIndex());
  }

  public synchronized long lastIndex() {
    return base.index() + entries.size();
  }

  public long durableIndex() {
    return durableIndex;
  }

  /** Known from the base to the last entry; otherwise {@link #NO_TERM}. */
  public synchronized long termAt(long index) {
    if (index == base.index()) {
      return base.term();
    }
    return contains(index) ? entryAt(index).term : NO_TERM;
  }

  public synchronized boolean isConfiguration(long index) {
    return contains(index) && entryAt(index).configuration;
  }

  public synchronized Vote vote() {
    return vote;
  }

  public synchronized CompletableFuture<Void> saveVote(Vote updated) {
    // Ratis saves from two threads, and the one that read its values first may arrive last.
    boolean stale =
        updated.term() < vote.term()
            || (updated.term() == vote.term() && updated.candidate().isEmpty());
    if (stale) {
      return lastWrite;
    }
    vote = updated;
    return write(new JournalFrame.State(group, vote, base));
  }

  /** Adds the entry after the last. */
  public synchronized CompletableFuture<Void> append(Entry entry) {
    int maxBytes =
        entry.getConfiguration() ? Journal.MAX_CONFIGURATION_BYTES : Journal.MAX_ENTRY_BYTES;
    if (entry.getData().size() > maxBytes) {
      throw new IllegalArgumentException("An entry of " + entry.getData().size() + " bytes");
    }
    CachedEntry cached = CachedEntry.appended(entry);
    entries.add(cached);
    data.retain(cached);
    return place(lastIndex(), cached, new JournalFrame.Put(group, lastIndex(), entry));
  }

  /** Stores bytes that belong to no entry, and completes with their address. */
  public synchronized CompletableFuture<Long> storeFetched(ByteString batch) {
    var address = new AtomicLong();
    return write(new JournalFrame.FetchedBatch(group, batch), at -> address.set(at.address()))
        .thenApply(durable -> address.get());
  }

  /** Completes once everything that the log holds now is durable. */
  public synchronized CompletableFuture<Void> whenDurable() {
    return lastWrite;
  }

  /** Removes the entries from the index on. */
  public synchronized CompletableFuture<Void> truncate(long fromIndex) {
    if (fromIndex <= base.index()) {
      throw new IllegalStateException("Entry " + fromIndex + " was committed and purged");
    }
    forget(Math.min(position(fromIndex), entries.size()), entries.size());
    durableIndex = Math.min(durableIndex(), fromIndex - 1);
    return write(new JournalFrame.Truncate(group, fromIndex));
  }

  /** Forgets entries up to the index, whose effects must be durable. */
  public synchronized void purge(long throughIndex) {
    if (contains(throughIndex)) {
      var purged = new LogPosition(entryAt(throughIndex).term, throughIndex);
      forget(0, position(throughIndex) + 1);
      entries.trimToSize();
      base = purged;
      // Unrecorded, recovery would need memory for every entry since the replay start.
      var unused = write(new JournalFrame.State(group, vote, base));
    }
  }

  /** Empties the log and begins it after a durable snapshot that it does not lead up to. */
  public synchronized CompletableFuture<Void> restartAt(LogPosition snapshot) {
    var unused = truncate(base.index() + 1);
    base = snapshot;
    durableIndex = snapshot.index();
    return write(new JournalFrame.State(group, vote, base));
  }

  /** The entry, if that needs no I/O. */
  public synchronized Optional<Entry> fromHeap(long index) {
    return contains(index)
        ? Optional.ofNullable(entryAt(index).data).map(entryAt(index)::with)
        : Optional.empty();
  }

  /**
   * The entry, from the disk if necessary; empty if the log does not hold it.
   *
   * @throws DamageException if it is a command whose data is damaged; it keeps its index and term
   */
  public Optional<Entry> read(long index) {
    try (EntryStore.Pin pin = data.pin()) {
      CachedEntry cached;
      ByteString bytes;
      Location location;
      synchronized (this) {
        if (!contains(index)) {
          return Optional.empty();
        }
        cached = readable(index);
        bytes = cached.data;
        location = cached.location;
      }
      return Optional.of(cached.with(bytes != null ? bytes : data.read(requireNonNull(location))));
    }
  }

  /**
   * A durable command, for applying; its bytes then leave the heap. The caller holds a pin.
   *
   * @throws DamageException if its data is damaged
   */
  public Payload take(long index) {
    ByteString bytes;
    Location location;
    synchronized (this) {
      CachedEntry cached = readable(index);
      bytes = cached.data;
      location = requireNonNull(cached.location, "An entry was committed before it was durable");
      data.release(cached);
    }
    return new Payload(bytes != null ? bytes : data.read(location), location.address());
  }

  /**
   * Reads the durable commands from the disk, passing the size of each to {@code throttle}.
   *
   * @throws DamageException if one is damaged
   */
  public void readBack(LongConsumer throttle) {
    long last = durableIndex;
    for (long index = base().index() + 1; index <= last; index++) {
      Location location;
      try (EntryStore.Pin pin = data.pin()) {
        synchronized (this) {
          location =
              contains(index) && !entryAt(index).configuration ? readable(index).location : null;
        }
        if (location == null) {
          continue;
        }
        data.readBack(location);
      }
      throttle.accept(location.length());
    }
  }

  synchronized int entryCount() {
    return entries.size();
  }

  /** The lowest segment that holds one of the entries, or {@code limit} if that is lower. */
  synchronized int firstSegment(int limit) {
    int first = limit;
    for (CachedEntry cached : entries) {
      if (cached.liesBefore(first)) {
        first = Location.segmentOf(requireNonNull(cached.location).address());
      }
    }
    return first;
  }

  /** The last entry that lies before the segment; the base's index if none does. */
  public synchronized long lastIndexBefore(int segment) {
    long index = lastIndex();
    while (index > base.index() && !entryAt(index).liesBefore(segment)) {
      index--;
    }
    return index;
  }

  /** Writes again whatever recovery would need from before the segment. Blocks on reads. */
  CompletableFuture<Void> carryForward(int segment) {
    // An entry being written has no location yet, but may be about to get an old one.
    whenDurable().join();
    long last = lastIndexBefore(segment);
    int unreadable = 0;
    for (long index = base().index() + 1; index <= last; index++) {
      unreadable += moveForward(index, segment) ? 0 : 1;
      if (queue.bytes() > SyncBatch.MAX_BYTES) {
        whenDurable().join();
      }
    }
    if (unreadable > 0) {
      LOG.warn("Carrying forward {} damaged entries of group {} as unreadable", unreadable, group);
    }
    synchronized (this) {
      return write(new JournalFrame.State(group, vote, base));
    }
  }

  /** False if the entry had to go without its data. */
  private boolean moveForward(long index, int segment) {
    CachedEntry cached;
    synchronized (this) {
      if (!contains(index) || !entryAt(index).liesBefore(segment)) {
        return true;
      }
      cached = entryAt(index);
    }
    Optional<Entry> entry = readUnlessDamaged(index);
    synchronized (this) {
      if (!contains(index) || entryAt(index) != cached) {
        return true;
      }
      cached.unreadable = entry.isEmpty();
      JournalFrame frame =
          entry.isPresent()
              ? new JournalFrame.Put(group, index, entry.get())
              : new JournalFrame.Unreadable(group, index, cached.term);
      var unused = place(index, cached, frame);
      return entry.isPresent();
    }
  }

  /** Any other failure to read may be transient, and is no reason to give up the data. */
  private Optional<Entry> readUnlessDamaged(long index) {
    try {
      return read(index);
    } catch (DamageException e) {
      return Optional.empty();
    }
  }

  synchronized CompletableFuture<Void> drop() {
    forget(0, entries.size());
    CompletableFuture<Void> durable = write(new JournalFrame.Drop(group));
    dropped = true;
    return durable;
  }

  private CompletableFuture<Void> place(long index, CachedEntry cached, JournalFrame frame) {
    return write(frame, location -> written(index, cached, location));
  }

  private synchronized void written(long index, CachedEntry cached, Location location) {
    cached.location = location;
    // The entry may have been truncated meanwhile, and its index given to another.
    if (contains(index) && entryAt(index) == cached) {
      durableIndex = Math.max(durableIndex(), index);
      if (data.isOverBudget()) {
        data.release(cached);
      }
    }
  }

  private CompletableFuture<Void> write(JournalFrame frame) {
    return write(frame, location -> {});
  }

  private CompletableFuture<Void> write(JournalFrame frame, Consumer<Location> onDurable) {
    var durable = new CompletableFuture<Location>();
    lastWrite = durable.thenAccept(onDurable);
    if (dropped) {
      // Recovery would find a vote of a deleted group, or an entry with none before it.
      durable.completeExceptionally(new StateClosedException());
    } else {
      queue.add(frame, durable);
    }
    return lastWrite;
  }

  private void forget(int from, int to) {
    List<CachedEntry> gone = entries.subList(from, to);
    gone.forEach(data::release);
    gone.clear();
  }

  private boolean contains(long index) {
    return index > base.index() && index <= base.index() + entries.size();
  }

  private CachedEntry entryAt(long index) {
    return entries.get(position(index));
  }

  private CachedEntry readable(long index) {
    if (entryAt(index).unreadable) {
      throw new DamageException("the data of entry " + index + " of group " + group + " is lost.");
    }
    return entryAt(index);
  }

  private int position(long index) {
    return Math.toIntExact(index - base.index() - 1);
  }
}
