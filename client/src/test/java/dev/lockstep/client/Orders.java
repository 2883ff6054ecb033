package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import java.util.concurrent.CompletableFuture;

/** Shorthand for the topic that the tests write to. */
final class Orders {
  static final String ORDERS = "orders";

  private Orders() {}

  static ProducerRecord order(String value) {
    return ProducerRecord.of(ORDERS, null, value.getBytes(UTF_8));
  }

  static CompletableFuture<Acknowledgement> send(Producer producer, String value) {
    return producer.send(order(value).withPartition(0));
  }

  static long offsetOf(CompletableFuture<Acknowledgement> sent) {
    return sent.join().offset();
  }

  static WriteException assertFails(CompletableFuture<?> sent, Reason reason, Outcome outcome) {
    Throwable thrown = catchThrowable(() -> sent.get(20, SECONDS));
    assertThat(thrown).hasCauseInstanceOf(WriteException.class);
    var failure = (WriteException) thrown.getCause();
    assertThat(failure.reason()).as(failure.getMessage()).isEqualTo(reason);
    assertThat(failure.outcome()).as(failure.getMessage()).isEqualTo(outcome);
    return failure;
  }
}
