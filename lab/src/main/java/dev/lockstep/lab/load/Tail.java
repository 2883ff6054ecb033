package dev.lockstep.lab.load;

import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.system.Topic;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;

/** A consumer that follows a topic on a thread of its own, and checks what it reads. */
public final class Tail {
  private Tail() {}

  /** Tells the listener each sequence number as it arrives, and completes after the last. */
  public static CompletableFuture<Void> follow(
      Topic topic, Values values, long records, LongConsumer arrived) {
    var check = new ReadCheck(values, topic.partitions(), records);
    return CompletableFuture.runAsync(
        () -> {
          try (Topic.Reader reader = topic.reader()) {
            check.drain(
                reader,
                (partition, value) -> arrived.accept(check.accept(partition, value)),
                Waiting.PATIENCE);
          }
        },
        task -> new Thread(task, "tail").start());
  }
}
