package dev.lockstep.client.producer;

import dev.lockstep.client.errors.WriteException;
import org.jspecify.annotations.Nullable;

/**
 * Gets the outcome of a record that was {@linkplain Producer#send(ProducerRecord, SendCallback)
 * sent}.
 */
@FunctionalInterface
public interface SendCallback {
  /** Called once for each record, with exactly one of the two. What it throws is only logged. */
  void completed(@Nullable Acknowledgement acknowledgement, @Nullable WriteException failure);
}
