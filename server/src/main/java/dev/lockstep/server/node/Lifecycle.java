package dev.lockstep.server.node;

import com.google.common.base.Throwables;
import com.google.common.net.HostAndPort;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's open components, and whether it has been closed or has failed. */
final class Lifecycle {
  private static final Logger LOG = LoggerFactory.getLogger(Lifecycle.class);

  /** A part of starting a node. */
  interface Step {
    void run() throws IOException;
  }

  /** Opens a port. */
  interface Binder<T> {
    T bind() throws IOException;
  }

  private final NodeConfig config;
  private final CompletableFuture<Void> terminated = new CompletableFuture<>();

  /** The last one opened is closed first. */
  private final Deque<AutoCloseable> components = new ArrayDeque<>();

  private volatile boolean closed;

  Lifecycle(NodeConfig config) {
    this.config = config;
  }

  CompletableFuture<Void> terminated() {
    return terminated;
  }

  boolean isRunning() {
    return !closed && !terminated.isDone();
  }

  /** Runs the first step. If it fails, closes the node and throws what the operator should read. */
  synchronized void start(Step step) {
    try {
      step.run();
    } catch (IOException | RuntimeException e) {
      close();
      throw explain(e);
    }
  }

  /** Runs a later step, unless the node is closed. If it fails, so does the node. */
  synchronized void resume(Step step) {
    try {
      if (!closed) {
        step.run();
      }
    } catch (IOException | RuntimeException e) {
      fail(e);
    }
  }

  /** Only within a step. */
  <T extends AutoCloseable> T own(T component) {
    components.push(component);
    return component;
  }

  <T extends AutoCloseable> T bind(String option, HostAndPort address, Binder<T> binder) {
    try {
      return own(binder.bind());
    } catch (IOException e) {
      throw new StartupException(
          "Cannot listen on %s: %s. Free the port, or change %s."
              .formatted(address, Throwables.getRootCause(e).getMessage(), option),
          e);
    }
  }

  /** Has an open component closed before all that are open now. */
  void closeFirst(AutoCloseable component) {
    components.remove(component);
    components.push(component);
  }

  /** No replica can be trusted to go on, so the node stops and leaves its groups to the others. */
  void stop(RuntimeException cause) {
    if (terminated.completeExceptionally(cause)) {
      LOG.error("Node {} stops: {}", config.name(), cause.getMessage());
      Threads.start("shutdown", this::close);
    }
  }

  /** Stops the node for a failure to start. */
  void fail(Exception cause) {
    stop(explain(cause));
  }

  synchronized void close() {
    closed = true;
    closeComponents(/* afterFailure= */ terminated.isDone());
    terminated.complete(null);
  }

  /** After a failure, components are expected to fail again as they close. */
  synchronized void closeComponents(boolean afterFailure) {
    while (!components.isEmpty()) {
      try {
        components.pop().close();
      } catch (Exception e) {
        if (!afterFailure) {
          LOG.warn("Node {} did not close cleanly", config.name(), e);
        }
      }
    }
  }

  private RuntimeException explain(Exception e) {
    if (e instanceof StorageException) {
      return new StartupException(e.getMessage() + " Nothing was deleted.", e);
    }
    if (e instanceof RuntimeException unchecked) {
      return unchecked;
    }
    // These two have only a path for a message.
    String cause =
        e instanceof AccessDeniedException
            ? "no permission for " + e.getMessage()
            : e instanceof FileAlreadyExistsException
                ? e.getMessage() + " is not a directory"
                : e.getMessage();
    return new StartupException(
        "Cannot use the data directory " + config.dataDirectory() + ": " + cause, e);
  }
}
