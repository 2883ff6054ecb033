package dev.lockstep.server.coordinator;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;

/** A transactional producer made of plain calls, which a test can make in any order. */
record PlainTransactionalProducer(LocalCluster cluster, String id, long producerId) {
  static PlainTransactionalProducer claim(LocalCluster cluster, String id, int timeoutMs) {
    long producerId =
        cluster
            .log(cluster.anyRunning())
            .registerProducer(RegisterProducerRequest.getDefaultInstance())
            .getProducerId();
    return new PlainTransactionalProducer(cluster, id, producerId).claim(timeoutMs);
  }

  PlainTransactionalProducer claim(int timeoutMs) {
    var claim =
        ClaimTransactionalIdRequest.newBuilder()
            .setTransactionalId(id)
            .setProducerId(producerId)
            .setTimeoutMs(timeoutMs)
            .build();
    KeyedTopic.eventually()
        .ignoreExceptions()
        .until(() -> calls().claimTransactionalId(claim) != null);
    return this;
  }

  TransactionsGrpc.TransactionsBlockingStub calls() {
    return TransactionsGrpc.newBlockingStub(cluster.channel(cluster.anyRunning()))
        .withDeadlineAfter(LocalCluster.PATIENCE.toSeconds(), SECONDS);
  }

  void write(int epoch, String topic, long sequence, Record record) {
    var producer =
        ProducerSequence.newBuilder()
            .setProducerId(producerId)
            .setEpoch(epoch)
            .setSequence(sequence);
    cluster
        .log(cluster.anyRunning())
        .produce(
            PlainCalls.batch(topic)
                .addRecords(record)
                .setProducer(producer)
                .setTransactionalId(id)
                .build());
  }

  void commit(int epoch) {
    end(epoch, true);
  }

  void abort(int epoch) {
    end(epoch, false);
  }

  private void end(int epoch, boolean commit) {
    var transaction =
        Transaction.newBuilder().setTransactionalId(id).setProducerId(producerId).setEpoch(epoch);
    calls()
        .endTransaction(
            EndTransactionRequest.newBuilder()
                .setTransaction(transaction)
                .setCommit(commit)
                .build());
  }
}
