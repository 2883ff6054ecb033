package dev.lockstep.lab.host;

import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A scratch directory, with the processes and mounts that were made for it. Closing, also by
 * Ctrl-C, removes them all. The lab's threads run on after Ctrl-C, so whatever creates or deletes
 * files here must have a {@link Lease}.
 */
public final class Workspace implements AutoCloseable {
  /** Below the ephemeral range, so that no outgoing connection takes a stopped node's port. */
  private static final int FIRST_PORT = 30_100;

  private static final int LAST_PORT = 32_700;

  /** Closing the workspace waits until it is closed. */
  public interface Lease extends AutoCloseable {
    @Override
    void close();
  }

  private final Path root;
  private final Path logs;
  private final List<NodeProcess> processes = new ArrayList<>();
  private final List<Volume> volumes = new ArrayList<>();
  private final Set<Path> begunLogs = new HashSet<>();
  private final AtomicInteger leases = new AtomicInteger();

  /** Apart from the monitor, which the threads that closing waits for may need. */
  private final Object closing = new Object();

  /** Two labs on one machine should not probe the same ports at the same time. */
  private int nextPort = ThreadLocalRandom.current().nextInt(FIRST_PORT, LAST_PORT);

  private volatile boolean closed;
  private int directories;

  /** The logs stay. */
  public Workspace(Path parent, Path logs) throws IOException {
    this.logs = Files.createDirectories(logs);
    root = Files.createTempDirectory(Files.createDirectories(parent), "lockstep-lab-").toRealPath();
    Runtime.getRuntime().addShutdownHook(new Thread(this::closeAtExit));
  }

  private void closeAtExit() {
    if (!closed) {
      System.err.println("Stopping the nodes and cleaning up...");
    }
    close();
  }

  public Path root() {
    return root;
  }

  /** Whoever keeps it for long must watch {@link #isClosed}. */
  public synchronized Lease lease() {
    checkOpen();
    leases.incrementAndGet();
    return leases::decrementAndGet;
  }

  /** Creates, changes or deletes files under a lease. The task completes "Cannot ...". */
  public void modify(String task, Io.Action action) {
    try (Lease lease = lease()) {
      Io.run(task, action);
    }
  }

  /** Runs a program that writes here, under a lease. */
  public void run(String... command) {
    modify("run " + command[0], () -> Programs.run(command));
  }

  public synchronized Path newDirectory(String prefix) {
    Path directory = root.resolve(prefix + "-" + ++directories);
    modify("create " + directory, () -> Files.createDirectory(directory));
    return directory;
  }

  /** The process is not started. */
  synchronized NodeProcess newProcess(
      String system, String name, Path data, ProcessBuilder command) {
    checkOpen();
    Path log = logs.resolve(system + "-" + name + ".log");
    if (begunLogs.add(log)) {
      // An earlier run's.
      log.toFile().delete();
    }
    var process = new NodeProcess(name, data, command, log);
    processes.add(process);
    return process;
  }

  /** Call before it is mounted, so that no Ctrl-C falls in between. */
  synchronized Volume own(Volume volume) {
    checkOpen();
    volumes.add(volume);
    return volume;
  }

  public synchronized int freePort() {
    for (int tried = 0; tried < LAST_PORT - FIRST_PORT; tried++) {
      nextPort = nextPort == LAST_PORT ? FIRST_PORT : nextPort + 1;
      if (isFree(nextPort)) {
        return nextPort;
      }
    }
    throw new LabException("No port from " + FIRST_PORT + " to " + LAST_PORT + " is free.");
  }

  public static boolean isFree(int port) {
    try (var probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      return probe.isBound();
    } catch (IOException inUse) {
      return false;
    }
  }

  /** Deletes a directory of this workspace. */
  public void delete(Path directory) {
    if (!directory.startsWith(root)) {
      throw new IllegalArgumentException(directory + " is not the lab's");
    }
    modify("delete " + directory, () -> DataFiles.delete(directory));
  }

  public boolean isClosed() {
    return closed;
  }

  /** Throws once the user has pressed Ctrl-C. */
  public void checkOpen() {
    if (closed) {
      throw LabException.stopping();
    }
  }

  /** A second caller waits for the first, or the JVM could exit in the middle of the removal. */
  @Override
  public void close() {
    synchronized (closing) {
      if (!closed) {
        synchronized (this) {
          closed = true;
        }
        // The nodes go on meanwhile, since a program that has a lease may be talking to them.
        Waiting.within(Waiting.TIMEOUT, () -> leases.get() == 0);
        removeAll();
      }
    }
  }

  private synchronized void removeAll() {
    processes.forEach(NodeProcess::retire);
    var stuck = new StringJoiner(" ");
    for (Volume volume : volumes) {
      try {
        volume.close();
      } catch (LabException e) {
        stuck.add(e.getMessage());
      }
    }
    if (stuck.length() > 0) {
      throw new LabException("Cannot remove " + root + ". " + stuck);
    }
    Io.run("delete " + root, () -> DataFiles.delete(root));
  }
}
