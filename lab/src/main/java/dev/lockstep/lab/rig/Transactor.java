package dev.lockstep.lab.rig;

import dev.lockstep.lab.history.Intent;

/** A system's own transactional producer. Each call blocks, and throws if it fails. */
public interface Transactor extends AutoCloseable {
  void begin();

  /** Returns the record's offset. */
  long store(Intent intent);

  void commit();

  void abort();

  @Override
  void close();
}
