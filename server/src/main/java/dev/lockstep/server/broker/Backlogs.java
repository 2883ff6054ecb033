package dev.lockstep.server.broker;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.lockstep.server.runtime.concurrent.BacklogPacer;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.CompletableFuture;
import java.util.function.DoubleConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** Tells a backlog from the tail of a log, and has what a node's {@link BacklogReader}s share. */
final class Backlogs {
  /** Whoever reads newer records is at the tail, however many they are. */
  private static final Duration MIN_AGE = Duration.ofSeconds(3);

  private static final int MAX_UNARY_READERS = 4096;

  private record Place(long partitionId, long offset) {}

  private final BacklogPacer pacer;
  private final LongSupplier appendedBytes;
  private final InstantSource clock;
  private final DoubleConsumer onPause;

  /** A unary call has no stream or connection, so its reader is known by where it left off. */
  private final Cache<Place, BacklogReader> unary =
      CacheBuilder.newBuilder()
          .maximumSize(MAX_UNARY_READERS)
          .expireAfterWrite(Duration.ofMinutes(1))
          .build();

  /**
   * @param appendedBytes of all the node's replicas, so far
   * @param onPause given the seconds by which a reader is put off
   */
  Backlogs(
      BacklogPacer pacer, LongSupplier appendedBytes, InstantSource clock, DoubleConsumer onPause) {
    this.pacer = pacer;
    this.appendedBytes = appendedBytes;
    this.clock = clock;
    this.onPause = onPause;
  }

  BacklogPacer pacer() {
    return pacer;
  }

  long appendedBytes() {
    return appendedBytes.getAsLong();
  }

  DoubleConsumer onPause() {
    return onPause;
  }

  boolean goesOnAfter(Page page) {
    return page.nextOffset() < page.endOffset()
        && page.appendTimeMs().isPresent()
        && clock.millis() - page.appendTimeMs().getAsLong() > MIN_AGE.toMillis();
  }

  /** Begins a unary call's read once the pause after its previous page is over. */
  CompletableFuture<Page> inTurn(
      long partitionId, long offset, Supplier<CompletableFuture<Page>> read) {
    BacklogReader known = unary.asMap().remove(new Place(partitionId, offset));
    BacklogReader reader = known == null ? new BacklogReader(this) : known;
    Duration pause = reader.pause();
    return (pause.isZero() ? read.get() : Scheduler.after(pause).thenCompose(due -> read.get()))
        .thenApply(
            page -> {
              if (reader.note(partitionId, page)) {
                unary.put(new Place(partitionId, page.nextOffset()), reader);
              }
              return page;
            });
  }
}
