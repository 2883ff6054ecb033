package dev.lockstep.lab.rig;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Intent;

/** A producer that enters each record, and what becomes of it, in the history. */
public interface Pen extends AutoCloseable {
  /** May block while the client looks for the cluster. */
  Intent send(TopicPartition partition, String key, boolean tombstone);

  /** At once: what is still on its way is not sent again. */
  @Override
  void close();
}
