package dev.lockstep.lab.rig;

import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.lab.history.Intent;

record LockstepTransactor(TransactionalProducer producer) implements Transactor {
  @Override
  public void begin() {
    producer.begin();
  }

  @Override
  public long store(Intent intent) {
    return producer.send(LockstepPen.recordOf(intent)).join().offset();
  }

  @Override
  public void commit() {
    producer.commit();
  }

  @Override
  public void abort() {
    producer.abort();
  }

  @Override
  public void close() {
    producer.close();
  }
}
