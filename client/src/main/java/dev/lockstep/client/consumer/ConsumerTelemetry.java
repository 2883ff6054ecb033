package dev.lockstep.client.consumer;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.Observers;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/** Tells the observers of one consumer. */
final class ConsumerTelemetry implements ConsumerObserver.Subject {
  private final List<ConsumerObserver> observers;
  private final Optional<String> group;
  private final Supplier<Collection<FetchPosition>> positions;
  private final AtomicBoolean closed = new AtomicBoolean();

  ConsumerTelemetry(
      List<ConsumerObserver> observers,
      Optional<String> group,
      Supplier<Collection<FetchPosition>> positions) {
    this.observers = observers;
    this.group = group;
    this.positions = positions;
  }

  void opened() {
    Observers.tell(observers, observer -> observer.consumerOpened(this));
  }

  List<ConsumerRecord> poll(Supplier<List<ConsumerRecord>> poll) {
    if (observers.isEmpty()) {
      return poll.get();
    }
    long began = System.nanoTime();
    try {
      List<ConsumerRecord> records = poll.get();
      if (!records.isEmpty()) {
        long nanos = System.nanoTime() - began;
        List<ConsumerRecord> view = Collections.unmodifiableList(records);
        Observers.tell(observers, observer -> observer.polled(this, view, nanos));
      }
      return records;
    } catch (LockstepException e) {
      if (!isAskedFor(e)) {
        long nanos = System.nanoTime() - began;
        Observers.tell(observers, observer -> observer.pollFailed(this, e, nanos));
      }
      throw e;
    }
  }

  void committing(CompletableFuture<?> result) {
    if (observers.isEmpty()) {
      return;
    }
    long began = System.nanoTime();
    var unused =
        result.whenComplete(
            (answer, cause) -> {
              long nanos = System.nanoTime() - began;
              if (cause == null) {
                Observers.tell(observers, observer -> observer.committed(this, null, nanos));
              } else if (cause instanceof LockstepException known && !isAskedFor(known)) {
                Observers.tell(observers, observer -> observer.committed(this, known, nanos));
              }
            });
  }

  /** Closing ends a poll, and a later commit cancels an earlier. Neither is a fault. */
  private static boolean isAskedFor(LockstepException failure) {
    return failure.reason() == Reason.CLOSED;
  }

  void closed() {
    if (!closed.getAndSet(true)) {
      Observers.tell(observers, observer -> observer.consumerClosed(this));
    }
  }

  @Override
  public Optional<String> group() {
    return group;
  }

  @Override
  public int partitions() {
    return positions.get().size();
  }

  @Override
  public int pausedPartitions() {
    return (int) positions.get().stream().filter(position -> position.paused).count();
  }

  @Override
  public long lag() {
    return positions.get().stream().mapToLong(position -> position.lag).sum();
  }
}
