package dev.lockstep.server.membership;

import dev.lockstep.api.v1.DecommissionNodeRequest;
import dev.lockstep.api.v1.DecommissionNodeResponse;
import dev.lockstep.api.v1.EvictNodeRequest;
import dev.lockstep.api.v1.EvictNodeResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.SetStanding;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.cluster.ReplicationFactor;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Decommissions or evicts a node, at the controller. It sets a standing, and the moves follow. */
public record NodeRemoval(Cluster cluster) {
  public CompletableFuture<DecommissionNodeResponse> decommission(DecommissionNodeRequest request) {
    ClusterMetadata metadata = cluster.controller().metadataIfLeading();
    String member = memberNamed(request.getNode(), metadata);
    Standing standing = metadata.standingOf(member);
    if (request.getCancel() && standing != Standing.DRAINING) {
      return CompletableFuture.completedFuture(DecommissionNodeResponse.getDefaultInstance());
    }
    if (!request.getCancel()) {
      checkOthersSuffice(member, metadata);
    }
    Standing next = request.getCancel() ? Standing.ACTIVE : Standing.DRAINING;
    return cluster
        .controller()
        .propose(setStanding(member, standing, next))
        .thenApply(done -> DecommissionNodeResponse.getDefaultInstance());
  }

  private void checkOthersSuffice(String member, ClusterMetadata metadata) {
    long others = metadata.stayingMembers().stream().filter(id -> !id.equals(member)).count();
    if (others == 0) {
      throw new ApiException(Reason.REASON_NOT_ENOUGH_NODES, "That is the cluster's last node.");
    }
    for (TopicRecord topic : metadata.topics().values()) {
      boolean shrinksWithCluster =
          ReplicationFactor.isAutomatic(topic) && cluster.routing().allKnow(CommandLevels.V3);
      if (topic.getReplication() > others && !shrinksWithCluster) {
        throw new ApiException(
            Reason.REASON_NOT_ENOUGH_NODES,
            "Topic %s has %s replicas, and only %s nodes would be left. Add a node first, or lower the topic's replicas."
                .formatted(UserText.quote(topic.getName()), topic.getReplication(), others));
      }
    }
  }

  public CompletableFuture<EvictNodeResponse> evict(EvictNodeRequest request) {
    ClusterMetadata metadata = cluster.controller().metadataIfLeading();
    String member = memberNamed(request.getNode(), metadata);
    if (cluster.routing().isUp(member)) {
      throw new ApiException(
          Reason.REASON_INVALID_REQUEST,
          "Node %s is up, and would be taken back at once. Stop it first, or decommission it."
              .formatted(request.getNode()));
    }
    if (metadata.standingOf(member) == Standing.DRAINING) {
      throw new ApiException(
          Reason.REASON_INVALID_REQUEST,
          "Node %s is being decommissioned, and an evicted node is taken back. Cancel that first."
              .formatted(request.getNode()));
    }
    EvictNodeResponse cost = costOfEvicting(member, metadata);
    return request.getDryRun()
        ? CompletableFuture.completedFuture(cost)
        : cluster
            .controller()
            .propose(setStanding(member, metadata.standingOf(member), Standing.EVICTED))
            .thenApply(done -> cost);
  }

  private EvictNodeResponse costOfEvicting(String member, ClusterMetadata metadata) {
    Routing routing = cluster.routing();
    EvictNodeResponse.Builder cost = EvictNodeResponse.newBuilder();
    for (Partition partition : Partition.allOf(metadata)) {
      List<String> members = partition.members();
      if (members.contains(member)) {
        boolean spare =
            metadata.stayingMembers().stream()
                .anyMatch(id -> routing.isUp(id) && !members.contains(id));
        boolean led = routing.leaderOf(partition).isPresent();
        if (led && spare) {
          cost.setReplaced(cost.getReplaced() + 1);
        } else if (led && members.size() > MovePlanner.MIN_VOTERS_AFTER_EVICTION) {
          cost.setReduced(cost.getReduced() + 1);
        } else {
          cost.setUnchanged(cost.getUnchanged() + 1);
        }
      }
    }
    return cost.build();
  }

  static Operation.Builder setStanding(String member, Standing from, Standing to) {
    return Operation.newBuilder()
        .setSetStanding(
            SetStanding.newBuilder().setMember(member).setExpected(from).setStanding(to));
  }

  /** Its latest incarnation. */
  private String memberNamed(String name, ClusterMetadata metadata) {
    Set<String> ids = metadata.members().keySet();
    return ids.stream()
        .filter(id -> MemberIds.nameOf(id).equals(name))
        .min(
            Comparator.comparing((String id) -> metadata.standingOf(id) == Standing.REPLACED)
                .thenComparing(id -> !cluster.routing().isUp(id)))
        .orElseThrow(
            () ->
                new ApiException(
                    Reason.REASON_INVALID_REQUEST,
                    "There is no node %s. The nodes are %s."
                        .formatted(UserText.quote(name), RaftGroup.names(ids))));
  }
}
