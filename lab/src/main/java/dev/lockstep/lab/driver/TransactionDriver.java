package dev.lockstep.lab.driver;

import dev.lockstep.lab.history.Invocation;

/** A system's own transactional producer. Each call blocks, and throws if it fails. */
public interface TransactionDriver extends AutoCloseable {
  void begin();

  /** Does not wait. */
  void send(String topic, int partition, byte[] value);

  /** Returns the record's offset. */
  long store(Invocation invocation);

  void commit();

  void abort();

  @Override
  void close();
}
