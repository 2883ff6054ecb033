package dev.lockstep.lab.host;

import java.util.concurrent.ConcurrentHashMap;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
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

/**
 * A scratch directory, with the processes and mounts that were made for it. Closing, also by
 * Ctrl-C, removes them all.
 */
public final class Workspace implements AutoCloseable {
  /** Below the ephemeral range, so that no outgoing connection takes a stopped node's port. */
  private static final int FIRST_PORT = 30_100;

  private static final int LAST_PORT = 32_700;

  private final Path root;
  private final Path logs;
  private final List<NodeProcess> processes = new ArrayList<>();
  private final List<Volume> volumes = new ArrayList<>();
  private final Set<Path> begunLogs = new HashSet<>();
  private final Set<Runnable> stops = ConcurrentHashMap.newKeySet();

  /** Apart from the monitor, which the threads that closing waits for may need. */
  private final Object closing = new Object();

  /** Two labs on one machine should not probe the same ports at the same time. */
  private int nextPort = ThreadLocalRandom.current().nextInt(FIRST_PORT, LAST_PORT);

  private volatile boolean closed;
  private int directories;

  /** The logs stay. */
  public Workspace(Path parent, Path logs) {
    try {
      this.logs = Files.createDirectories(logs);
      root =
          Files.createTempDirectory(Files.createDirectories(parent), "lockstep-lab-").toRealPath();
    } catch (IOException e) {
      throw new LabException("Cannot make the lab's directories", e);
    }
    Runtime.getRuntime().addShutdownHook(new Thread(this::closeAtExit));
  }

  private void closeAtExit() {
    synchronized (closing) {
      if (!closed) {
        System.err.println("Stopping the nodes and cleaning up...");
        close();
      }
    }
  }

  public Path root() {
    return root;
  }

  public synchronized Path newDirectory(String prefix) {
    checkOpen();
    try {
      return Files.createDirectory(root.resolve(prefix + "-" + ++directories));
    } catch (IOException e) {
      throw new LabException("Cannot make a directory", e);
    }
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

  /** For what writes here from within this process. Returns the means to withdraw it. */
  public synchronized Runnable stopBeforeDeleting(Runnable stop) {
    checkOpen();
    stops.add(stop);
    return () -> stops.remove(stop);
  }

  public synchronized int freePort() {
    for (int tried = 0; tried < LAST_PORT - FIRST_PORT; tried++) {
      nextPort = nextPort == LAST_PORT ? FIRST_PORT : nextPort + 1;
      try (var probe = new ServerSocket(nextPort, 1, InetAddress.getLoopbackAddress())) {
        return probe.getLocalPort();
      } catch (IOException inUse) {
        // Try the next.
      }
    }
    throw new LabException("No port from " + FIRST_PORT + " to " + LAST_PORT + " is free.");
  }

  /** Deletes a directory of this workspace. */
  public void delete(Path directory) {
    if (!directory.startsWith(root)) {
      throw new IllegalArgumentException(directory + " is not the lab's");
    }
    try {
      if (Files.exists(directory)) {
        MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
      }
    } catch (IOException e) {
      throw new LabException("Cannot delete " + directory, e);
    }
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

  @Override
  public void close() {
    synchronized (closing) {
      synchronized (this) {
        closed = true;
      }
      stops.forEach(Runnable::run);
      removeAll();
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
    volumes.clear();
    delete(root);
  }
}
