package dev.lockstep.client.consumer;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.HedgedCall;
import java.util.HashMap;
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

  /** Those partitions' offsets in the pages so far, by their beginnings. */
  private final Map<Position, FetchOffsetsResponse.Offset> offsets = new HashMap<>();

  OffsetFetch(ClusterClient cluster, String group) {
    this.cluster = cluster;
    request = FetchOffsetsRequest.newBuilder().setGroup(group).build();
  }

  /** The offsets found since the last call. One that a transaction may yet move is asked again. */
  Map<AssignedPartition, Position> advance(List<AssignedPartition> waiting) {
    HedgedCall<?, FetchOffsetsResponse> asked = call;
    if (asked == null) {
      askedFor = waiting;
      offsets.clear();
      askForPage("");
    }
    if (asked == null || !asked.result().isDone()) {
      return Map.of();
    }
    call = null;
    FetchOffsetsResponse page = asked.await();
    keepWanted(page);
    if (!page.getNextPageToken().isEmpty()) {
      // Only after the last page is a partition known to have no offset.
      askForPage(page.getNextPageToken());
      return Map.of();
    }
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

  private void askForPage(String token) {
    FetchOffsetsRequest ofPage = request.toBuilder().setPageToken(token).build();
    call = cluster.ask(GroupsGrpc.getFetchOffsetsMethod(), ofPage, null);
  }

  private void keepWanted(FetchOffsetsResponse page) {
    var byBeginning =
        Maps.uniqueIndex(
            page.getOffsetsList(),
            offset -> offset.getPosition().toBuilder().clearOffset().clearCursor().build());
    Set<Position> wanted = Set.copyOf(Lists.transform(askedFor, AssignedPartition::beginning));
    offsets.putAll(Maps.filterKeys(byBeginning, wanted::contains));
  }

  void cancel() {
    if (call != null) {
      call.cancel();
      call = null;
    }
  }
}
