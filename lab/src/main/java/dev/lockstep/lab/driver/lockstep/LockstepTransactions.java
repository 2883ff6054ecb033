package dev.lockstep.lab.driver.lockstep;

import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.lab.driver.TransactionDriver;
import dev.lockstep.lab.history.Invocation;

record LockstepTransactions(TransactionalProducer producer) implements TransactionDriver {
  @Override
  public void begin() {
    producer.begin();
  }

  @Override
  public void send(String topic, int partition, byte[] value) {
    producer.send(ProducerRecord.of(topic, null, value).withPartition(partition));
  }

  @Override
  public long store(Invocation invocation) {
    return producer.send(LockstepProducerDriver.recordOf(invocation)).join().offset();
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
