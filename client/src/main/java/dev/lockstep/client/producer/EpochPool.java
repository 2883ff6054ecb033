package dev.lockstep.client.producer;

import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.client.routing.ClusterClient;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.LinkedBlockingDeque;

/**
 * Lends each conditional append an epoch of its own, in which it is sequence 0. So nothing has to
 * be counted for each partition, and an append is never taken for a retry of an earlier one with
 * the same bytes. An id serves one append at a time, since a later epoch fences the one before.
 */
final class EpochPool {
  /** Only as many ids arise as there are appends at once. Beyond this, they are not kept. */
  private static final int MAX_IDLE_IDS = 256;

  private final ClusterClient cluster;
  private final BlockingDeque<ProducerSequence> idle = new LinkedBlockingDeque<>(MAX_IDLE_IDS);

  EpochPool(ClusterClient cluster) {
    this.cluster = cluster;
  }

  ProducerSequence borrow() {
    ProducerSequence next = idle.pollFirst();
    return next == null ? register() : next;
  }

  /** The first epoch of a new id, which no partition can have forgotten. */
  ProducerSequence register() {
    var request = RegisterProducerRequest.getDefaultInstance();
    long id =
        cluster.ask(LogGrpc.getRegisterProducerMethod(), request, null).await().getProducerId();
    return ProducerSequence.newBuilder().setProducerId(id).build();
  }

  void giveBack(ProducerSequence used) {
    if (used.getEpoch() < Integer.MAX_VALUE) {
      var unused = idle.offerFirst(used.toBuilder().setEpoch(used.getEpoch() + 1).build());
    }
  }
}
