package dev.lockstep.lab.driver;

import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;
import org.jspecify.annotations.Nullable;

/** A system's own Java producer. A send blocks while its buffer is full or it seeks the cluster. */
public interface ProducerDriver extends AutoCloseable {
  /** Called on the client's thread when a record is acknowledged or has failed. */
  interface Callback {
    void completed(@Nullable Throwable failure);
  }

  /** For the benchmark. The arrays may be reused once it returns. */
  void send(String topic, byte @Nullable [] key, byte[] value, Callback callback);

  /** The same without a key, to a given partition. */
  void send(String topic, int partition, byte[] value, Callback callback);

  /** For a history: the recorder gets the outcome. */
  void send(Invocation invocation, Recorder recorder);

  /** Waits for the outcome of everything sent. */
  void flush();

  /** At once: what is still on its way is not sent again. */
  @Override
  void close();
}
