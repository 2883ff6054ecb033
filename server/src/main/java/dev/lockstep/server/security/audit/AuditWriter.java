package dev.lockstep.server.security.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.api.v1.AuditEvent;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.disk.SmallFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Queues lines, and makes them durable together. Changes that are under way are kept in a file of
 * their own, so that one whose outcome a crash has cut off is still recorded.
 */
final class AuditWriter {
  private static final Logger LOG = LoggerFactory.getLogger(AuditWriter.class);
  private static final int PENDING_FORMAT = 1;

  /** For each log, while its disk does not answer. */
  private static final long MAX_QUEUED_CHARS = 8 << 20;

  /** An operator must be able to act through a node whose disk hangs. */
  private static final Duration MAX_WAIT = Duration.ofSeconds(2);

  private final Path directory;
  private final SmallFile pendingFile;
  private final Runnable wake;
  private final Runnable onFailure;
  private final Queue changes;
  private final Queue access;
  private final Map<Object, String> pending = new LinkedHashMap<>();
  private boolean pendingChanged;
  private CompletableFuture<Boolean> nextFlush = new CompletableFuture<>();

  AuditWriter(
      Path directory, AuditFiles changes, AuditFiles access, Runnable wake, Runnable onFailure) {
    this.directory = directory;
    this.changes = new Queue(changes);
    this.access = new Queue(access);
    this.wake = wake;
    this.onFailure = onFailure;
    pendingFile = new SmallFile(directory.resolve("pending"), PENDING_FORMAT);
  }

  /** The changes that were under way when the node last stopped. */
  List<AuditEvent> interrupted() throws IOException {
    try {
      String lines = pendingFile.exists() ? new String(pendingFile.read(), UTF_8) : "";
      synchronized (this) {
        pendingChanged = !lines.isEmpty();
      }
      return lines.lines().flatMap(line -> AuditLines.parse(line).stream()).toList();
    } catch (DamageException e) {
      LOG.warn("The audit log may lack the changes that were under way: {}", e.getMessage());
      return List.of();
    }
  }

  synchronized void addPending(Object key, String line) {
    pending.put(key, line);
    pendingChanged = true;
  }

  /** Call once its outcome has been added. */
  synchronized void removePending(Object key) {
    pendingChanged |= pending.remove(key) != null;
  }

  synchronized void addChange(String line) {
    changes.add(line);
  }

  synchronized void addAccess(String line) {
    access.add(line);
  }

  /** Completes once all that was added is durable, has failed to be, or has taken too long. */
  CompletableFuture<Boolean> flushed() {
    CompletableFuture<Boolean> flush;
    synchronized (this) {
      flush = nextFlush;
    }
    wake.run();
    return Scheduler.completeOnTimeout(flush.copy(), false, MAX_WAIT)
        .whenComplete(
            (durable, failure) -> {
              if (!flush.isDone()) {
                onFailure.run();
              }
            });
  }

  /** For one thread at a time. Lines that could not be written stay queued. */
  void flush(LocalDate today) throws IOException {
    CompletableFuture<Boolean> done;
    List<String> changeLines;
    List<String> accessLines;
    boolean savePending;
    String underWay;
    synchronized (this) {
      done = nextFlush;
      nextFlush = new CompletableFuture<>();
      changeLines = List.copyOf(changes.lines);
      accessLines = List.copyOf(access.lines);
      savePending = pendingChanged;
      underWay = savePending ? String.join("\n", pending.values()) : "";
      pendingChanged = false;
    }
    try {
      if (savePending || !changeLines.isEmpty() || !accessLines.isEmpty()) {
        createDirectory();
      }
      // In this order, so that a change is always in one of the two.
      changes.write(changeLines, today);
      if (savePending) {
        pendingFile.write(Disk.REAL, underWay.getBytes(UTF_8));
      }
      access.write(accessLines, today);
      done.complete(true);
    } catch (IOException | RuntimeException e) {
      synchronized (this) {
        pendingChanged |= savePending;
      }
      onFailure.run();
      done.complete(false);
      throw e;
    }
  }

  private void createDirectory() throws IOException {
    if (!Files.isDirectory(directory)) {
      Files.createDirectory(directory);
      Disk.REAL.syncDirectory(directory.resolve(".."));
    }
  }

  /** The lines that wait for one log. */
  private final class Queue {
    private final AuditFiles files;
    private final List<String> lines = new ArrayList<>();
    private long chars;

    Queue(AuditFiles files) {
      this.files = files;
    }

    void add(String line) {
      if (chars > MAX_QUEUED_CHARS) {
        onFailure.run();
        return;
      }
      lines.add(line);
      chars += line.length();
    }

    void write(List<String> first, LocalDate today) throws IOException {
      if (first.isEmpty()) {
        return;
      }
      files.append(first, today);
      synchronized (AuditWriter.this) {
        lines.subList(0, first.size()).clear();
        chars -= first.stream().mapToLong(String::length).sum();
      }
    }
  }
}
