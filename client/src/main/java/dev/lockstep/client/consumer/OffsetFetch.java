package dev.lockstep.client.consumer;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.HedgedCall;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds where a member's waiting partitions begin, without blocking those that it reads. */
final class OffsetFetch {
  private final ClusterClient cluster;
  private final FetchOffsetsRequest request;
  private @Nullable HedgedCall<?, FetchOffsetsResponse> call;

  /** An answer is good only for grants that were known before the question. */
  private List<AssignedPartition> askedFor = List.of();

  OffsetFetch(ClusterClient cluster, String group) {
    this.cluster = cluster;
    request = FetchOffsetsRequest.newBuilder().setGroup(group).build();
  }

  /** The offsets found since the last call. One that a transaction may yet move is asked again. */
  Map<AssignedPartition, Position> advance(List<AssignedPartition> waiting) {
    HedgedCall<?, FetchOffsetsResponse> asked = call;
    if (asked == null) {
      askedFor = waiting;
      call = cluster.ask(GroupsGrpc.getFetchOffsetsMethod(), request, null);
    }
    if (asked == null || !asked.result().isDone()) {
      return Map.of();
    }
    call = null;
    var offsets =
        Maps.uniqueIndex(
            asked.await().getOffsetsList(),
            offset -> offset.getPosition().toBuilder().clearOffset().clearCursor().build());
    var found = new LinkedHashMap<AssignedPartition, Position>();
    for (AssignedPartition assigned :
        Sets.intersection(new LinkedHashSet<>(askedFor), Set.copyOf(waiting))) {
      FetchOffsetsResponse.Offset offset = offsets.get(assigned.beginning());
      if (offset == null || !offset.getPending()) {
        found.put(assigned, offset == null ? assigned.beginning() : offset.getPosition());
      }
    }
    return found;
  }

  void cancel() {
    if (call != null) {
      call.cancel();
      call = null;
    }
  }
}
