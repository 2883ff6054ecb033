package dev.lockstep.lab.explore.cluster;

import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.journal.LogChange;
import dev.lockstep.lab.journal.SyncBatches;
import dev.lockstep.server.storage.disk.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * One node's disk, from one start to the next crash. It syncs nothing for real, and knows instead
 * what a power cut would undo. RocksDB does not write through it, and syncs its files itself.
 */
final class SimulatedDisk implements Disk {
  private static final int SECTOR_BYTES = 512;

  private final String node;
  private final Path root;
  private final EventSequencer events;

  /** The files whose names are durable. */
  private final Set<Path> named = new HashSet<>();

  /** The durable content of names that have been deleted or renamed over since. */
  private final Map<Path, byte[]> displaced = new HashMap<>();

  /** Only of files that have grown since their last sync. */
  private final Map<Path, Long> syncedLengths = new HashMap<>();

  private List<LogChange> unsyncedBatch = List.of();
  private boolean ended;

  /** What the directory holds already counts as durable. */
  SimulatedDisk(String node, Path root, EventSequencer events) throws IOException {
    this.node = node;
    this.root = root;
    this.events = events;
    named.addAll(DirectoryImage.filesUnder(root));
  }

  @Override
  public void write(Path file, FileChannel channel, ByteBuffer bytes, long position)
      throws IOException {
    synchronized (events) {
      checkRunning();
      long length = channel.size();
      // Recovery writes the last sync batch again, in its place.
      List<LogChange> batch = position < length ? List.of() : SyncBatches.changesIn(bytes.slice());
      syncedLengths.putIfAbsent(file, length);
      Disk.super.write(file, channel, bytes, position);
      if (!batch.isEmpty()) {
        unsyncedBatch = batch;
        publish(new Event.Written(member(), batch));
      }
    }
  }

  @Override
  public void sync(Path file, FileChannel channel) throws IOException {
    synchronized (events) {
      checkRunning();
      syncedLengths.remove(file);
      if (isSegment(file)) {
        publishBatch();
        checkRunning();
      }
    }
  }

  @Override
  public void syncDirectory(Path path) throws IOException {
    Path directory = path.normalize();
    synchronized (events) {
      checkRunning();
      named.removeIf(file -> directory.equals(file.getParent()));
      displaced.keySet().removeIf(file -> directory.equals(file.getParent()));
      try (Stream<Path> files = Files.list(directory)) {
        files.forEach(named::add);
      }
    }
  }

  @Override
  public void rename(Path from, Path to) throws IOException {
    synchronized (events) {
      checkRunning();
      keepDurableContent(to);
      Disk.super.rename(from, to);
      Optional.ofNullable(syncedLengths.remove(from))
          .ifPresent(length -> syncedLengths.put(to, length));
      publish(new Event.Replaced(member(), to.getFileName().toString()));
    }
  }

  @Override
  public void delete(Path file) throws IOException {
    synchronized (events) {
      checkRunning();
      keepDurableContent(file);
      Disk.super.delete(file);
      if (isSegment(file)) {
        publish(new Event.SegmentDeleted(member()));
      }
    }
  }

  /** So much that the node keeps no ballast. */
  @Override
  public long usableBytes(Path directory) {
    return 1L << 40;
  }

  /** The process dies: the image has all that was written, and nothing that is written later. */
  void crash(Path image) throws IOException {
    synchronized (events) {
      ended = true;
      DirectoryImage.copy(root, image);
      // The next start will find the sync batch and sync it.
      publishBatch();
    }
  }

  /** The image has only what was synced, and the first sector of a write if that is to be torn. */
  void cutPower(Path image, boolean tear) throws IOException {
    synchronized (events) {
      ended = true;
      DirectoryImage.copy(root, image);
      for (Path copy : DirectoryImage.filesUnder(image)) {
        Path file = root.resolve(image.relativize(copy));
        Long length = syncedLengths.get(file);
        if (!named.contains(file) && isWrittenThroughThis(file)) {
          Files.delete(copy);
        } else if (length != null) {
          try (FileChannel channel = FileChannel.open(copy, StandardOpenOption.WRITE)) {
            channel.truncate(length + (tear ? SECTOR_BYTES : 0));
          }
        }
      }
      for (Map.Entry<Path, byte[]> file : displaced.entrySet()) {
        Files.write(image.resolve(root.relativize(file.getKey())), file.getValue());
      }
    }
  }

  private boolean isWrittenThroughThis(Path file) {
    return root.equals(file.getParent()) || root.resolve("journal").equals(file.getParent());
  }

  private void keepDurableContent(Path file) throws IOException {
    if (named.contains(file) && !displaced.containsKey(file) && Files.isRegularFile(file)) {
      displaced.put(file, Files.readAllBytes(file));
    }
  }

  private void publishBatch() {
    List<LogChange> batch = unsyncedBatch;
    unsyncedBatch = List.of();
    if (!batch.isEmpty()) {
      events.publish(new Event.Synced(member(), batch));
    }
  }

  /** The event may be the one at which this node crashes, and its call must then not return. */
  private void publish(Event event) throws IOException {
    events.publish(event);
    checkRunning();
  }

  private void checkRunning() throws IOException {
    if (ended) {
      throw new IOException("The lab has crashed " + node);
    }
  }

  private String member() {
    return events.memberOf(node);
  }

  private static boolean isSegment(Path file) {
    return file.toString().endsWith(".segment");
  }
}
