package dev.lockstep.server.replica.verification;

import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Throttle;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Queue;
import java.util.function.LongConsumer;

/** Reads back everything on this node, slowly, so that damage is found before a reader needs it. */
public final class Scrubber implements AutoCloseable {
  /** A start has more urgent work. */
  private static final Duration FIRST_PASS_AFTER = Duration.ofSeconds(5);

  /** Opening a replica's rows costs about as much as reading this, however few they are. */
  private static final int VISIT_BYTES = 16 << 10;

  private final ReplicaHealth health;
  private final StateStore store;
  private final Journal journal;
  private final Duration interval;
  private final Throttle throttle;
  private final Queue<Long> suspects;
  private final PeriodicTask loop =
      new PeriodicTask("scrubber", Duration.ofMillis(500), this::scrubIfDue);
  private long nextPassNanos;

  public Scrubber(
      ReplicaHealth health, Journal journal, StateStore store, BackgroundConfig background) {
    this.health = health;
    this.store = store;
    this.journal = journal;
    interval = background.scrubInterval();
    throttle = new Throttle(background.scrubBytesPerSecond());
    suspects = new ArrayDeque<>(journal.damagedGroups());
    nextPassNanos = System.nanoTime() + Math.min(FIRST_PASS_AFTER.toNanos(), interval.toNanos());
    loop.start();
  }

  private void scrubIfDue() {
    // Recovery has seen damage in their entries, so they are not made to wait.
    while (!suspects.isEmpty()) {
      scrub(suspects.remove(), bytes -> throttle.admit(0));
    }
    if (System.nanoTime() - nextPassNanos >= 0) {
      nextPassNanos = System.nanoTime() + interval.toNanos();
      var groups = new ArrayList<>(store.keyspaces().keySet());
      // A node that restarts more often than it gets through must not always miss the same ones.
      Collections.shuffle(groups);
      for (long group : groups) {
        throttle.admit(VISIT_BYTES);
        scrub(group, throttle::admit);
      }
    }
  }

  private void scrub(long group, LongConsumer admit) {
    try {
      if (health.of(group).isEmpty()) {
        store
            .find(group)
            .ifPresent(keyspace -> new RangeVerifier(keyspace, journal.entries()).all(admit));
        journal.readBack(group, admit);
      }
    } catch (DamagedStateException e) {
      health.report(group, e);
    } catch (StateClosedException e) {
      // It was deleted or replaced. If the node is stopping, the throttle ends the pass.
    }
  }

  @Override
  public void close() {
    throttle.close();
    loop.close();
  }
}
