package dev.lockstep.server.inspect;

import dev.lockstep.server.config.Pace;
import dev.lockstep.server.flow.Loop;
import dev.lockstep.server.flow.Throttle;
import dev.lockstep.server.journal.Journal;
import dev.lockstep.server.raft.Health;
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

  private final Health health;
  private final StateStore store;
  private final Journal journal;
  private final Duration interval;
  private final Throttle throttle;
  private final Queue<Long> suspects;
  private final Loop loop = new Loop("scrubber", Duration.ofMillis(500), this::scrubIfDue);
  private long nextPassNanos;

  public Scrubber(Health health, Journal journal, StateStore store, Pace pace) {
    this.health = health;
    this.store = store;
    this.journal = journal;
    interval = pace.scrubInterval();
    throttle = new Throttle(pace.scrubBytesPerSecond());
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
      var groups = new ArrayList<>(store.slots().keySet());
      // A node that restarts more often than it gets through must not always miss the same ones.
      Collections.shuffle(groups);
      for (long group : groups) {
        throttle.admit(VISIT_BYTES);
        scrub(group, throttle::admit);
      }
    }
  }

  private void scrub(long group, LongConsumer pace) {
    try {
      if (health.of(group).isEmpty()) {
        store.find(group).ifPresent(slot -> new ReadBack(slot, journal.entries()).all(pace));
        journal.readBack(group, pace);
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
