package dev.lockstep.client.consumer;

import dev.lockstep.client.errors.LockstepException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Is told what consumers and table views do. Its methods run on any thread, and must not block. */
public interface ConsumerObserver {
  /** One consumer, of which any thread may ask. */
  interface Subject {
    /** Empty unless it is a group's member. */
    Optional<String> group();

    /** How many partitions it has a position in, with those that are paused. */
    int partitions();

    int pausedPartitions();

    /** The offsets from its positions to the ends that came with the last records it read. */
    long lag();
  }

  default void consumerOpened(Subject consumer) {}

  /** A poll is about to return these records, at least one, after this many nanoseconds. */
  default void polled(Subject consumer, List<ConsumerRecord> records, long nanos) {}

  default void pollFailed(Subject consumer, LockstepException failure, long nanos) {}

  /** A commit of offsets outside a transaction has ended. The failure is null if it is stored. */
  default void committed(Subject consumer, @Nullable LockstepException failure, long nanos) {}

  default void consumerClosed(Subject consumer) {}
}
