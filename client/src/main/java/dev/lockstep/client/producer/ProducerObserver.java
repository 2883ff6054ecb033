package dev.lockstep.client.producer;

import org.jspecify.annotations.Nullable;

/** Is told what producers do. Its methods run on any thread, and must not block. */
public interface ProducerObserver {
  /** A producer with a buffer, of which any thread may ask. */
  interface Subject {
    /** What its unacknowledged records take of {@link ProducerBuilder#bufferBytes}. */
    long bufferedBytes();
  }

  /** One record on its way. */
  interface Send {
    /** What to send: the caller's record, or a copy with more headers. */
    ProducerRecord record();

    /** Runs once, before the caller learns of the result. Exactly one argument is null. */
    void ended(@Nullable Acknowledgement acknowledgement, @Nullable Throwable failure);
  }

  default void producerOpened(Subject producer) {}

  /** Runs on the thread that sends or appends the record. Null leaves the record unobserved. */
  default @Nullable Send sending(ProducerRecord record) {
    return null;
  }

  default void producerClosed(Subject producer) {}
}
