package dev.lockstep.client.consumer;

import com.google.common.collect.Iterables;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GetOffsetResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.HedgedCall;
import dev.lockstep.client.routing.TopicRoutes;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;

/** Asks leaders for offsets, many partitions at a time. */
record OffsetLookup(ClusterClient cluster, Isolation isolation) {
  private static final int MAX_CALLS_AT_ONCE = 64;

  Map<TopicPartition, GetOffsetResponse> earliest(Collection<TopicPartition> partitions) {
    return find(partitions, GetOffsetRequest.newBuilder().setKind(OffsetKind.OFFSET_KIND_EARLIEST));
  }

  Map<TopicPartition, GetOffsetResponse> latest(Collection<TopicPartition> partitions) {
    return find(partitions, GetOffsetRequest.newBuilder().setKind(OffsetKind.OFFSET_KIND_LATEST));
  }

  Map<TopicPartition, GetOffsetResponse> at(Collection<TopicPartition> partitions, Instant time) {
    // No record is older than 1970.
    long timestampMs = time.isBefore(Instant.EPOCH) ? 0 : time.toEpochMilli();
    return find(
        partitions,
        GetOffsetRequest.newBuilder()
            .setKind(OffsetKind.OFFSET_KIND_TIME)
            .setTimestampMs(timestampMs));
  }

  private Map<TopicPartition, GetOffsetResponse> find(
      Collection<TopicPartition> partitions, GetOffsetRequest.Builder request) {
    var offsets = new LinkedHashMap<TopicPartition, GetOffsetResponse>();
    for (List<TopicPartition> some :
        Iterables.partition(new LinkedHashSet<>(partitions), MAX_CALLS_AT_ONCE)) {
      var calls = new LinkedHashMap<TopicPartition, HedgedCall<?, GetOffsetResponse>>();
      try {
        some.forEach(partition -> calls.put(partition, ask(partition, request)));
        calls.forEach((partition, call) -> offsets.put(partition, await(partition, call)));
      } finally {
        calls.values().forEach(HedgedCall::cancel);
      }
    }
    return Collections.unmodifiableMap(offsets);
  }

  /** Without a leader, the node that was asked is only waiting for one, and is not to blame. */
  private GetOffsetResponse await(TopicPartition partition, HedgedCall<?, GetOffsetResponse> call) {
    TopicRoutes routes = cluster.routes().lookUp(partition);
    try {
      return call.await();
    } catch (LockstepException e) {
      if (e.reason() != Reason.NODE_UNAVAILABLE || !routes.isLeaderless(partition.partition())) {
        throw e;
      }
      LockstepException cause = routes.explain(partition.partition(), null);
      throw ErrorTranslator.timedOut(
          cluster.timeout(), ErrorTranslator.cannot("read " + partition, cause));
    }
  }

  private HedgedCall<?, GetOffsetResponse> ask(
      TopicPartition partition, GetOffsetRequest.Builder request) {
    TopicRoutes routes = cluster.routes().lookUp(partition);
    request
        .setTopic(routes.name())
        .setTopicId(routes.id())
        .setPartition(partition.partition())
        .setIsolation(isolation.toWire());
    return cluster.ask(
        LogGrpc.getGetOffsetMethod(), request.build(), routes.leader(partition.partition()));
  }
}
