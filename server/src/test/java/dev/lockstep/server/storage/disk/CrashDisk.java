package dev.lockstep.server.storage.disk;

import com.google.common.collect.Sets;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Watches one directory, and knows at every step what is durable in it and what is only written. It
 * syncs nothing for real.
 */
public final class CrashDisk implements Disk {
  private static final int SECTOR_BYTES = 512;
  private static final int PAGE_BYTES = 4096;

  /** A file apart from its name. The arrays are replaced, never changed. */
  private static final class Inode {
    byte[] synced = {};
    byte[] written = {};

    Inode copy() {
      var copy = new Inode();
      copy.synced = synced;
      copy.written = written;
      return copy;
    }
  }

  private final Path directory;
  private final Map<String, Inode> names = new TreeMap<>();
  private final Map<String, Inode> syncedNames = new TreeMap<>();
  private Consumer<Cut> watcher = cut -> {};

  /** What the directory holds already counts as durable. */
  public CrashDisk(Path directory) throws IOException {
    this.directory = directory;
    findNewFiles();
    names.values().forEach(inode -> inode.synced = inode.written);
    syncedNames.putAll(names);
  }

  /** The watcher is called before each sync and after each other step, and may throw. */
  public synchronized void watch(Consumer<Cut> watcher) {
    this.watcher = watcher;
  }

  public synchronized Cut cut(String step) {
    return new Cut(step, names, syncedNames);
  }

  @Override
  public synchronized void write(Path file, FileChannel channel, ByteBuffer bytes, long position)
      throws IOException {
    Disk.super.write(file, channel, bytes, position);
    reread(file);
  }

  @Override
  public synchronized void sync(Path file, FileChannel channel) throws IOException {
    Inode inode = reread(file);
    watcher.accept(cut("sync " + nameOf(file)));
    inode.synced = inode.written;
  }

  @Override
  public synchronized void syncDirectory(Path synced) throws IOException {
    findNewFiles();
    watcher.accept(cut("sync directory"));
    if (Files.isSameFile(synced, directory)) {
      syncedNames.clear();
      syncedNames.putAll(names);
    }
  }

  @Override
  public synchronized void rename(Path from, Path to) throws IOException {
    Disk.super.rename(from, to);
    names.put(nameOf(to), names.remove(nameOf(from)));
    watcher.accept(cut("rename " + nameOf(from)));
  }

  @Override
  public synchronized void delete(Path file) throws IOException {
    Disk.super.delete(file);
    names.remove(nameOf(file));
    watcher.accept(cut("delete " + nameOf(file)));
  }

  private void findNewFiles() throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      for (Path file : files.filter(file -> !names.containsKey(nameOf(file))).toList()) {
        reread(file);
      }
    }
  }

  private Inode reread(Path file) throws IOException {
    Inode inode = names.computeIfAbsent(nameOf(file), name -> new Inode());
    inode.written = Files.readAllBytes(file);
    return inode;
  }

  private static String nameOf(Path file) {
    return file.getFileName().toString();
  }

  /**
   * The directory at one moment. Each method that simulates a crash replaces what the target
   * directory holds.
   */
  public static final class Cut {
    private final String step;
    private final Map<String, Inode> names = new TreeMap<>();
    private final Map<String, Inode> syncedNames = new TreeMap<>();

    private Cut(String step, Map<String, Inode> names, Map<String, Inode> syncedNames) {
      this.step = step;
      copy(names, syncedNames, this.names, this.syncedNames);
    }

    public String step() {
      return step;
    }

    /** The process dies and the page cache lives: all is there, but no more durable than before. */
    public CrashDisk kill(Path target) throws IOException {
      empty(target);
      var disk = new CrashDisk(target);
      copy(names, syncedNames, disk.names, disk.syncedNames);
      for (Map.Entry<String, Inode> file : names.entrySet()) {
        Files.write(target.resolve(file.getKey()), file.getValue().written);
      }
      return disk;
    }

    /** Power fails, and nothing that was not synced has landed. */
    public void loseAllUnsynced(Path target) throws IOException {
      empty(target);
      for (Map.Entry<String, Inode> file : syncedNames.entrySet()) {
        Files.write(target.resolve(file.getKey()), file.getValue().synced);
      }
    }

    /** Power fails, and any of the unsynced names, lengths, pages or sectors have landed. */
    public void losePower(Path target, Random random) throws IOException {
      empty(target);
      for (String name : Sets.union(names.keySet(), syncedNames.keySet())) {
        Inode inode = (random.nextBoolean() ? names : syncedNames).get(name);
        if (inode != null) {
          Files.write(target.resolve(name), tear(inode, random));
        }
      }
    }

    private static byte[] tear(Inode inode, Random random) {
      int shorter = Math.min(inode.synced.length, inode.written.length);
      int longer = Math.max(inode.synced.length, inode.written.length);
      int length = random.nextInt(3) > 0 ? longer : random.nextInt(shorter, longer + 1);
      var image = new byte[length];
      if (length > inode.synced.length && random.nextBoolean()) {
        // Newly allocated blocks may hold anything.
        random.nextBytes(image);
      }
      System.arraycopy(inode.synced, 0, image, 0, Math.min(length, inode.synced.length));
      int unit = random.nextBoolean() ? PAGE_BYTES : SECTOR_BYTES;
      double landing = new double[] {0.5, 0.9, 1}[random.nextInt(3)];
      int end = Math.min(length, inode.written.length);
      for (int from = 0; from < end; from += unit) {
        if (random.nextDouble() < landing) {
          System.arraycopy(inode.written, from, image, from, Math.min(unit, end - from));
        }
      }
      return image;
    }

    /** An inode with a name in both maps stays one inode. */
    private static void copy(
        Map<String, Inode> names,
        Map<String, Inode> syncedNames,
        Map<String, Inode> namesCopy,
        Map<String, Inode> syncedNamesCopy) {
      var copies = new HashMap<Inode, Inode>();
      names.forEach(
          (name, inode) -> namesCopy.put(name, copies.computeIfAbsent(inode, Inode::copy)));
      syncedNames.forEach(
          (name, inode) -> syncedNamesCopy.put(name, copies.computeIfAbsent(inode, Inode::copy)));
    }

    private static void empty(Path target) throws IOException {
      Files.createDirectories(target);
      MoreFiles.deleteDirectoryContents(target, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }
}
