package dev.lockstep.server.storage.disk;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Identity;
import dev.lockstep.server.runtime.config.StartupException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A node's directory, locked, and the identity that ties it to one node of one cluster. */
public final class DataDirectory implements AutoCloseable {
  /** Covers the identity, the rows in RocksDB and the layout of the directory. */
  private static final int FORMAT = 1;

  /** Closing any channel to a file drops this process's lock on it, so never open a second. */
  private static final Set<Path> LOCKED_HERE = ConcurrentHashMap.newKeySet();

  private final Path root;
  private final Disk disk;
  private final FileChannel lock;
  private volatile Identity identity = Identity.getDefaultInstance();

  private DataDirectory(Path root, Disk disk, FileChannel lock) {
    this.root = root;
    this.disk = disk;
    this.lock = lock;
  }

  /** Gives an empty directory a new incarnation. One that is refused is left as it was. */
  public static DataDirectory open(Path path, String name, Disk disk) throws IOException {
    if (Files.exists(path) && !Files.isDirectory(path)) {
      throw new StartupException("The data directory " + path + " is a file. Name a directory.");
    }
    createDurably(path.toAbsolutePath(), disk);
    Path root = path.toRealPath();
    checkUsableBy(name, root);
    var directory = new DataDirectory(root, disk, lock(root));
    try {
      directory.identify(name);
      return directory;
    } catch (IOException | RuntimeException e) {
      directory.close();
      throw e;
    }
  }

  private static void checkUsableBy(String name, Path root) throws IOException {
    SmallFile file = identityFile(root);
    if (!file.exists()) {
      if (Files.exists(root.resolve("state")) || holdsJournalFiles(root)) {
        throw new StartupException(
            "%s holds data, but %s is missing. Restore it, or use an empty directory."
                .formatted(root, file.path()));
      }
      return;
    }
    String owner = Identity.parseFrom(file.read()).getName();
    if (!owner.equals(name)) {
      throw new StartupException(
          "The data directory %s belongs to node %s, not %s. Correct --id or --data."
              .formatted(root, owner, name));
    }
  }

  private static boolean holdsJournalFiles(Path root) throws IOException {
    if (!Files.isDirectory(root.resolve("journal"))) {
      return false;
    }
    try (Stream<Path> files = Files.list(root.resolve("journal"))) {
      return files.anyMatch(file -> !file.toString().endsWith(".new"));
    }
  }

  private static FileChannel lock(Path root) throws IOException {
    if (LOCKED_HERE.add(root)) {
      FileChannel channel = null;
      boolean locked = false;
      try {
        channel = FileChannel.open(root.resolve("lock"), CREATE, WRITE);
        locked = channel.tryLock() != null;
        if (locked) {
          return channel;
        }
      } finally {
        if (!locked) {
          LOCKED_HERE.remove(root);
          if (channel != null) {
            channel.close();
          }
        }
      }
    }
    throw new StartupException(
        "The data directory " + root + " is in use by a running node. Stop it, or use another.");
  }

  private void identify(String name) throws IOException {
    // Again, now that nobody else can be writing.
    checkUsableBy(name, root);
    if (identityFile(root).exists()) {
      identity = Identity.parseFrom(identityFile(root).read());
      return;
    }
    createDurably(journal(), disk);
    String incarnation = HexFormat.of().toHexDigits(new SecureRandom().nextLong());
    store(Identity.newBuilder().setName(name).setIncarnation(incarnation).build());
  }

  public Identity identity() {
    return identity;
  }

  /** Binds the directory to its cluster permanently. */
  public void adopt(Founding founding) throws IOException {
    store(identity.toBuilder().setFounding(founding).build());
  }

  private void store(Identity updated) throws IOException {
    identityFile(root).write(disk, updated.toByteArray());
    identity = updated;
  }

  /**
   * Moves the journal and the state into a new directory, which it returns. The identity goes with
   * the journal, so the directory is opened next as an empty one.
   */
  public Path setAside() throws IOException {
    int number = 1;
    while (Files.exists(root.resolve("damaged-" + number))) {
      number++;
    }
    Path aside = root.resolve("damaged-" + number);
    createDurably(aside, disk);
    for (String name : List.of("state.salvaged", "state.damaged", "state", "journal")) {
      if (Files.exists(root.resolve(name))) {
        disk.rename(root.resolve(name), aside.resolve(name));
        disk.syncDirectory(aside);
        disk.syncDirectory(root);
      }
    }
    return aside;
  }

  public Path root() {
    return root;
  }

  public Path journal() {
    return root.resolve("journal");
  }

  /** Created on first use, which must come after the journal's. */
  public Path state() throws IOException {
    createDurably(root.resolve("state"), disk);
    return root.resolve("state");
  }

  /** Beside the terms and votes: whatever loses those loses the incarnation that cast them. */
  private static SmallFile identityFile(Path root) {
    return new SmallFile(root.resolve("journal").resolve("identity"), FORMAT);
  }

  private static void createDurably(Path directory, Disk disk) throws IOException {
    Path parent = directory.getParent();
    if (parent != null && !Files.isDirectory(directory)) {
      createDurably(parent, disk);
      Files.createDirectories(directory);
      disk.syncDirectory(parent);
    }
  }

  @Override
  public void close() throws IOException {
    lock.close();
    LOCKED_HERE.remove(root);
  }
}
